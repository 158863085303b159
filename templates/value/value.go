// Package value draws JSON for people: records as tables, objects as labelled fields, previews as
// before and after. It masks nothing, so give it values whose secrets are already masked.
package value

import (
	"bytes"
	"cmp"
	"context"
	"net/url"

	"github.com/a-h/templ"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/templates/ui"
)

// Options says how to draw a value.
type Options struct {
	Display tool.Display
	// Route is the call's, under which its whole result, its CSV and its images are served. Without
	// one, none of them is offered.
	Route string
	// Whole lifts the limits that keep a value small enough for a chat.
	Whole bool
}

// drawing is one value being drawn for one viewer.
type drawing struct {
	display  tool.Display
	language string
	files    string // the route of CSV files and images
	text     int    // the most bytes of one string
}

func (o Options) drawing(ctx context.Context, within limits) drawing {
	return drawing{display: o.Display, language: ui.Language(ctx), text: within.text}
}

func (o Options) limits(inline limits) limits {
	if o.Whole {
		return page
	}
	return inline
}

func (d drawing) field(n *node) tool.Field { return d.display.Field(n.path, "") }

func (d drawing) label(n *node) string {
	return cmp.Or(d.field(n).Label.In(d.language), Clip(n.name, d.text))
}

func (d drawing) wording(n *node) string {
	if len(n.raw) > d.text {
		return tool.Plain(n.raw[:d.text]) + "…" // a string that is cut off unquotes as far as it goes
	}
	return d.field(n).Format(n.raw, d.language)
}

func (d drawing) fileURL(ctx context.Context, name string, n *node) string {
	return ui.URL(ctx, d.files+name+"?at="+url.QueryEscape(string(n.pointer())))
}

// alignment lines amounts up on the right.
func (d drawing) alignment(column *node) string {
	if d.field(column).Currency != "" {
		return "number"
	}
	return ""
}

// maxCustom is the largest result, in bytes, that a tool's own component draws in a chat.
const maxCustom = 256 << 10

// custom runs a tool's own component. If that fails or panics, the standard view is drawn.
func custom(ctx context.Context, view func(jsontext.Value) tool.Component, result jsontext.Value, o Options) (drawn templ.Component) {
	if view == nil || len(result) > maxCustom && !o.Whole {
		return nil
	}
	defer func() { _ = recover() }()
	var markup bytes.Buffer
	if view(result).Render(ctx, &markup) != nil {
		return nil
	}
	return templ.Raw(markup.String())
}
