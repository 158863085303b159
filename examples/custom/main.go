// Custom is Countersign with a tool of its own. It has every command that countersign has.
package main

import (
	"context"

	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/server/cli"
)

type credit struct {
	Customer string `json:"customer" jsonschema_description:"The customer's id."`
	Points   int    `json:"points" jsonschema:"minimum=1,maximum=10000"`
}

var grantPoints = tool.Func[credit, credit]{
	Name:        "grant_points",
	Description: "Give a customer loyalty points.",
	Level:       tool.L3,
	Display:     tool.Display{Summary: tool.Text{"en": "Give {points} points to {customer}"}},
	Examples:    []tool.Example{{Phrase: "give {points} points to {customer}", Starter: "Give 50 points to C-7"}},
	Run: func(_ context.Context, _ tool.Call, in credit) (credit, error) {
		// Write to your system here. The Call says who asked, and its ID is an idempotency key.
		return in, nil
	},
}

func main() {
	cli.Main(cli.Program{Tools: []tool.Definer{grantPoints}})
}
