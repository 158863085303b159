package notify

import (
	"context"
	"fmt"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// target is one place with its own queue of notices.
type target struct {
	Config
	key    string // in the database; it outlasts any change but that of the address, and shows no secret
	name   string // in the log
	atOnce int
	send   func(context.Context, message) error
}

func targetsOf(configs []Config) (targets []target) {
	repeats := map[[2]string]int{}
	for i, c := range configs {
		add := func(kind, address string, atOnce int, send func(context.Context, message) error) {
			key := tool.Hash(tool.JSON([]any{kind, address, repeats[[2]string{kind, address}]}))
			repeats[[2]string{kind, address}]++
			targets = append(targets, target{Config: c, key: key, name: fmt.Sprintf("notify[%d].%s", i, kind), atOnce: atOnce, send: send})
		}
		for kind, address := range c.addresses() {
			p := presets[kind]
			add(kind, address, p.atOnce, func(ctx context.Context, m message) error { return p.post(ctx, address, c.Secret, m) })
		}
		if c.Email != nil {
			// A queue each, or one refused address would hold up the mail to all.
			for _, to := range c.Email.To {
				add("email", to, 1, func(ctx context.Context, m message) error { return c.Email.send(ctx, to, m) })
			}
		}
	}
	return targets
}
