// Countersign serves a chat in which a language model works through tools, and risky calls wait for a person.
package main

import (
	"context"

	"github.com/countersign-dev/countersign/examples/shop"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/server/cli"
)

func main() {
	cli.Main(cli.Program{Demo: demo})
}

func demo(ctx context.Context, dataDir string) (cli.Demo, error) {
	desk, err := shop.Open(ctx, dataDir, shop.Options{})
	if err != nil {
		return cli.Demo{}, err
	}
	finance := []string{shop.Finance}
	return cli.Demo{
		Tools: desk.Tools(), Rules: desk.Rules(), SystemPrompt: shop.SystemPrompt, Close: desk.Close,
		People: []policy.User{
			{Name: "agent", Role: policy.RoleUser},
			{Name: "approver1", Role: policy.RoleOperator, Groups: finance},
			{Name: "approver2", Role: policy.RoleOperator, Groups: finance},
		},
	}, nil
}
