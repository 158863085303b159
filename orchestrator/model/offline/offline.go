// Package offline is a stand-in for a language model that needs no network and knows no particular tool.
//
// It matches the newest message against the tools' example phrases, or reads it as
// `/tool name=value name="a b"`, and afterwards says how each call ended.
//
// In an example's Arguments, {"$tool": "get_order", "member": "refundable"} stands for a value that
// must be looked up. The planner first calls that L1 tool, with those of the example's arguments
// that it takes, and then uses that member of its result.
package offline

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode"

	"github.com/countersign-dev/countersign/orchestrator/model"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// New returns the planner. It keeps no state: each reply follows from the history.
func New() model.Model { return planner{} }

type planner struct{}

// Stream implements model.Model.
func (planner) Stream(ctx context.Context, request model.Request, emit func(model.Part)) (model.Reply, error) {
	if err := ctx.Err(); err != nil {
		return model.Reply{}, err
	}
	history := request.Messages
	asked, replied := newest(history, model.User), newest(history, model.Assistant)
	var message string
	if asked >= 0 {
		message, _, _ = strings.Cut(history[asked].Text, model.PageContext)
		message = strings.TrimSpace(message)
	}
	wishes, unclear := understand(message, request.Tools)
	r := reply{voice: voice{languageOf(message, wishes), request.Tools}}
	var made []model.Call
	if replied >= 0 {
		made = history[replied].Calls
	}
	outcomes := outcomesOf(made, history[replied+1:])
	if asked > replied || replied < 0 {
		// A success from before the message has its receipt, and would be taken for the answer.
		r.report(slices.DeleteFunc(outcomes, func(o outcome) bool { return o.late && o.Status == "ok" }))
		r.begin(wishes, unclear)
	} else {
		r.follow(wishes, outcomes, made)
	}
	if len(r.lines) == 0 && len(r.calls) == 0 {
		r.lines = append(r.lines, r.help())
	}
	if len(r.lines) > 0 {
		emit(model.Part{Text: strings.Join(r.lines, "\n\n")})
	}
	return model.Reply{Calls: r.calls}, nil
}

func newest(history []model.Message, role model.Role) int {
	for i, m := range slices.Backward(history) {
		if m.Role == role {
			return i
		}
	}
	return -1
}

// languageOf trusts the matched example first, since an English request may hold a Chinese name.
func languageOf(message string, wishes []wish) string {
	switch {
	case len(wishes) > 0 && wishes[0].language != "":
		return wishes[0].language
	case strings.ContainsFunc(message, isHan):
		return "zh"
	}
	return "en"
}

func isHan(r rune) bool { return unicode.Is(unicode.Han, r) }

func named(tools []*tool.Tool, name string) *tool.Tool {
	if i := slices.IndexFunc(tools, func(t *tool.Tool) bool { return t.Name == name }); i >= 0 {
		return tools[i]
	}
	return nil
}

type reply struct {
	voice
	lines []string
	calls []model.Call
}

func (r *reply) call(c model.Call) {
	if !slices.ContainsFunc(r.calls, same(c)) {
		r.calls = append(r.calls, c)
	}
}

func same(c model.Call) func(model.Call) bool {
	key := func(c model.Call) string {
		args, err := tool.ParseArguments([]byte(c.Arguments))
		if err != nil {
			return c.Arguments
		}
		return args.Key()
	}
	return func(other model.Call) bool { return c.Tool == other.Tool && key(c) == key(other) }
}

func (r *reply) report(outcomes []outcome) {
	for _, o := range outcomes {
		r.lines = append(r.lines, r.account(o))
	}
}

// begin answers a new message.
func (r *reply) begin(wishes []wish, unclear []string) {
	if len(wishes) == 0 {
		r.lines = append(r.lines, r.help())
		return
	}
	for _, part := range unclear {
		r.lines = append(r.lines, r.say("unclear", escape(part)))
	}
	for _, w := range wishes {
		lookups := w.lookups(r.tools)
		for _, l := range lookups {
			r.call(l.call)
		}
		if len(lookups) == 0 {
			r.call(w.call())
		}
	}
}

// follow makes the calls whose lookups have just come back, and reports every other outcome.
// A lookup comes back once, so nothing is ever asked for twice.
func (r *reply) follow(wishes []wish, outcomes []outcome, made []model.Call) {
	rest := slices.Clone(outcomes)
	for _, w := range wishes {
		lookups := w.lookups(r.tools)
		var found []string
		for _, l := range lookups {
			answers := func(o outcome) bool { return !o.late && o.Status == "ok" && same(l.call)(o.call) }
			if i := slices.IndexFunc(outcomes, answers); i >= 0 {
				value := member(outcomes[i].Result, l.member)
				w.arguments[l.argument].Value = value
				field := named(r.tools, l.call.Tool).Display.Field(l.member, l.member)
				found = append(found, cmp.Or(field.Label.In(r.language), l.member)+" "+r.format(field, value))
				rest = slices.DeleteFunc(rest, answers)
			}
		}
		switch {
		case len(found) == 0 || len(found) < len(lookups) || slices.ContainsFunc(made, same(w.call())):
		case w.misfits():
			r.lines = append(r.lines, r.say("lacking", escape(w.tool.Name), escape(strings.Join(found, ", "))))
		default:
			r.call(w.call())
		}
	}
	r.report(rest)
}
