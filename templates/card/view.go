// Package card draws a tool call: a quiet line for a read, a notice for a light write, and for a held
// call the approval card that becomes its receipt. web/src/card makes the buttons work.
package card

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/a-h/templ"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/templates/ui"
	"github.com/countersign-dev/countersign/templates/value"
)

// MostOthers is how many calls a View's Others need hold. The card picks among them.
const MostOthers = 12

// View is a call and what is drawn around it. The viewer comes from the context.
type View struct {
	Call      *event.Call
	Tool      *tool.Tool // the call's definition; nil for an unknown tool
	Requester string
	Others    []*event.Call // the session's other calls to the same tool, oldest first
	Undo      *event.Call   // the latest call that undoes this one
	Reversed  bool          // a later call has already done what the undo would
	Progress  string
	// Unfolded shows a read's result at once, because no model will put it into words.
	Unfolded bool
}

// Status is the badge for how a call stands, what an operator recorded included.
func Status(c *event.Call) templ.Component { return status(c) }

// Title says in plain text what a call does, in the words of its tool and never of the model.
func Title(ctx context.Context, v View) string {
	var title strings.Builder
	for _, part := range v.title(ctx, v.arguments()) {
		title.WriteString(value.Visible(part))
	}
	return title.String()
}

var placeholder = regexp.MustCompile(`\{[^{}]+\}`)

// About says what a tool does: its description or, for a reader of another language than the English
// that descriptions are written in for models, its summary in that language with the blanks left open.
func About(ctx context.Context, t *tool.Tool) string {
	if language := ui.Language(ctx); language == ui.Chinese && t.Display.Summary[language] != "" {
		return placeholder.ReplaceAllString(t.Display.Summary[language], "…")
	}
	return t.Description
}

// title alternates the summary's own words with the values that fill it.
func (v View) title(ctx context.Context, arguments jsontext.Value) (parts []string) {
	const longest = 120
	language := ui.Language(ctx)
	summary := v.display().Summary.In(language)
	switch {
	case v.Tool == nil:
		return []string{ui.T(ctx, "card.unknown_tool")}
	case summary == "" || v.Call.Status == event.Invalid || arguments.Kind() != '{':
		return []string{v.Call.Tool}
	}
	written := 0
	for _, at := range placeholder.FindAllStringIndex(summary, -1) {
		path, text := summary[at[0]+1:at[1]-1], "—"
		if found := lookUp(arguments, path); found != nil {
			text = value.Clip(v.display().Field(path, path).Format(found, language), longest)
		}
		parts, written = append(parts, summary[written:at[0]], strings.ReplaceAll(text, "\n", " ")), at[1]
	}
	return append(parts, summary[written:])
}

// lookUp finds a member by its name or by a dotted path.
func lookUp(object jsontext.Value, path string) (found jsontext.Value) {
	for _, m := range tool.Members(object) {
		if m.Name == path {
			return m.Value
		}
		if rest, inside := strings.CutPrefix(path, m.Name+"."); inside && found == nil {
			found = lookUp(m.Value, rest)
		}
	}
	return found
}

func (v View) display() tool.Display {
	if v.Tool == nil {
		return tool.Display{}
	}
	return v.Tool.Display
}

func (v View) route() string { return "/calls/" + v.Call.ID }

func (v View) options() value.Options { return value.Options{Display: v.display(), Route: v.route()} }

// id names a part of the call's markup.
func (v View) id(part string) string { return "call-" + v.Call.ID + "-" + part }

func (v View) own(ctx context.Context) bool {
	return ui.User(ctx).Name == v.Requester && ui.User(ctx).Acts()
}

// quiet reports whether a call is a mere line: a read, or a slip that the model is told to correct.
func (v View) quiet() bool {
	return v.Call.Level == policy.L1 || v.Call.Status == event.Invalid || v.Call.Status == event.Proposed
}

// unfolded reports whether a result is what the person came for.
func (v View) unfolded() bool {
	c := v.Call
	if c.Status != event.OK || v.Tool == nil {
		return false
	}
	asked := c.Level == policy.L1 && (v.Unfolded || c.Proposal.By != "")
	return asked || v.Tool.Display.Chart != nil || v.Tool.View != nil || value.MayHoldImage(c.End.Result)
}

// undone reports whether the call's undo is known to have happened.
func (v View) undone() bool {
	return v.Undo != nil && (v.Undo.Status == event.OK || v.Undo.Settled != nil && *v.Undo.Settled.Happened)
}

// receiptHasResult reports whether a card that ended well shows its result, for want of a preview.
func (v View) receiptHasResult() bool {
	return v.Call.Card != nil && v.Tool != nil && len(v.Call.Preview()) == 0
}

// settles reports whether the viewer is shown the arguments and asked what became of the call.
func (v View) settles(ctx context.Context) bool {
	return !v.quiet() && v.Call.Unsettled() && ui.User(ctx).Operates()
}

// others lists the latest calls to the same tool that this one could be mistaken for.
func (v View) others(ctx context.Context) (shown []View) {
	const most = 3
	for _, o := range v.Others {
		if o.ID == v.Call.ID || o.Card == nil && o.Start == nil || !o.VisibleTo(ui.User(ctx), v.Requester) {
			continue
		}
		other := View{Call: o, Tool: v.Tool}
		if o.Definition != v.Call.Definition {
			other.Tool = &tool.Tool{} // it may have had other secrets, so only its name is shown
		}
		shown = append(shown, other)
	}
	return shown[max(len(shown)-most, 0):]
}

// raw is the call as one JSON object.
func (v View) raw() jsontext.Value {
	return tool.Object(slices.DeleteFunc([]tool.Member{
		{Name: "tool", Value: tool.String(v.Call.Tool)},
		{Name: "call_id", Value: tool.String(v.Call.ID)},
		{Name: "arguments", Value: v.arguments()},
		{Name: "preview", Value: v.Mask().Answer(v.Call.Preview())},
		{Name: "result", Value: v.Result()},
	}, func(m tool.Member) bool { return len(m.Value) == 0 }))
}

func lastBytes(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return "…" + strings.ToValidUTF8(text[len(text)-most:], "")
}
