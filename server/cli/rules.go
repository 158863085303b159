package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

type rulesCommands struct {
	Explain rulesExplain `cmd:"" help:"Show what would happen to a call, and why. Nothing runs."`
}

type rulesExplain struct {
	Tool      string `arg:"" help:"The tool's name."`
	Arguments string `arg:"" optional:"" default:"{}" help:"Its arguments, as JSON."`
	User      string `help:"The account that asks. The default is a user in no group."`
}

func (c rulesExplain) Run(e *env) error {
	options, err := e.options()
	if err != nil {
		return err
	}
	registry, err := e.tools(options)
	if err != nil {
		return err
	}
	asking, switchedOff := anyone, func(*tool.Tool) bool { return false }
	if c.User != "" || e.installed(options) {
		accounts, _, err := e.store()
		if err == nil && c.User != "" {
			asking, err = accounts.User(e.ctx, c.User)
		}
		if err != nil {
			return noAccount(c.User, err)
		}
		switchedOff = accounts.SwitchedOff
	}
	t := registry.Tools().Get(c.Tool)
	if t == nil {
		return fmt.Errorf("there is no tool named %q; countersign check lists them", c.Tool)
	}
	if !t.OfferedTo(asking) {
		fmt.Fprintf(e.stdout, "Refused: %s is not offered to %s.\n", t.Name, asking.Name)
		return nil
	}
	args, err := t.Accept([]byte(c.Arguments), asking)
	if err != nil {
		return fmt.Errorf("the call would be invalid before any rule is tried: %w", err)
	}
	explained := options.RulesInForce().Explain(policy.Subject{Tool: t.Name, Level: t.Level, Source: t.Source, Arguments: args.Values, User: asking})
	for _, step := range explained.Steps {
		place := fmt.Sprintf("rule %d", step.Index+1)
		if step.Rule.Line > 0 {
			place += fmt.Sprintf(" (line %d)", step.Rule.Line)
		}
		fmt.Fprintf(e.stdout, "%s: %s\n", place, step.Why)
	}
	if explained.Verdict.Rule == "" {
		fmt.Fprintf(e.stdout, "No rule matches, so the tool's own level, %s, applies.\n", t.Level)
	}
	fmt.Fprintln(e.stdout, describe(explained.Verdict))
	if switchedOff(t) {
		fmt.Fprintln(e.stdout, "For now it is denied all the same: an admin has switched it off.")
	}
	return nil
}

func describe(v policy.Verdict) string {
	switch {
	case v.Deny != "":
		return "Denied: " + v.Deny
	case v.Level == policy.L1:
		return "Runs by itself (L1)."
	case v.Level == policy.L2:
		return "Runs with a notice (L2), unless the chat holds untrusted content."
	}
	who := cmp.Or(strings.Join(v.Hold.Approvers, " or "), "operators and admins")
	if v.Hold.ExcludeRequester {
		who += ", other than the requester"
	}
	return fmt.Sprintf("Waits (L3) for up to %v, until confirmed by %d of: %s.", v.Expires, v.Hold.Needs(), who)
}
