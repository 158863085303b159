// Package demo wires the shop into the command line, with people to ask and to approve.
package demo

import (
	"context"

	"github.com/countersign-dev/countersign/examples/shop"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/server/cli"
)

// Shop returns a cli.Program's Demo.
func Shop(options shop.Options) func(ctx context.Context, dataDir string) (cli.Demo, error) {
	return func(ctx context.Context, dataDir string) (cli.Demo, error) {
		desk, err := shop.Open(ctx, dataDir, options)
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
				{Name: "approver3", Role: policy.RoleOperator, Groups: finance}, // so that an approver's own request can get two confirms
			},
		}, nil
	}
}
