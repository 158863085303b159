package openapi

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/countersign-dev/countersign/internal/document"
	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/orchestrator/tool/httptool"
)

// define gives a tool its parameters and its request.
func (s *spec) define(t *tool.Tool, o operation) error {
	// Models and forms do best with references written out. Where that is too long, each is written once.
	err := newConverter(s, false).define(t, o)
	if errors.Is(err, errTooLarge) {
		err = newConverter(s, true).define(t, o)
	}
	return err
}

func (c *converter) define(t *tool.Tool, o operation) error {
	all, err := c.inputs(o)
	if err != nil {
		return err
	}
	definitions := c.definitions()
	if c.err != nil {
		return c.err
	}
	r := &request{inputs: all}
	c.withhold(r)
	r.nameArguments()
	if err := r.checkBound(t.Access.Bind); err != nil {
		return err
	}
	server, err := c.server(o)
	if err != nil {
		return err
	}
	path, _, _ := strings.Cut(o.path, "#") // some documents tell operations on one path apart by a fragment
	if r.endpoint, err = httptool.NewEndpoint(o.method, server+path, c.config.Headers); err != nil {
		return err
	}
	for _, in := range r.fixed {
		r.endpoint.Hide(*in.fixed)
	}
	for _, in := range r.list {
		if in.schema.Get("format").String() == "password" {
			tool.Settings{Fields: map[string]tool.Field{in.argument: {Secret: true}}}.Apply(t)
		}
	}
	t.Parameters, t.Target = r.schema(definitions).JSON(), r.endpoint.Target()
	t.Check, t.Run = r.check, r.run
	for _, in := range slices.Concat(r.list, r.fixed) {
		in.schema = nil // only the text is needed from here on
	}
	return nil
}

// nameArguments keeps each input's own name, and puts its place in front where that is taken.
func (all *inputs) nameArguments() {
	taken := map[string]bool{}
	for _, in := range all.list {
		for in.argument = in.name; taken[strings.ToLower(in.argument)]; {
			in.argument = string(in.in) + "_" + in.argument
		}
		taken[strings.ToLower(in.argument)] = true
	}
}

// checkBound refuses a binding that would leave the model another way to set the value.
func (all *inputs) checkBound(bind map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(bind)) {
		if !slices.ContainsFunc(all.list, func(in *input) bool { return in.argument == name }) {
			return fmt.Errorf("bind names %q, which is not one of its arguments; correct the name, or narrow the glob under tools", name)
		}
		for _, in := range all.list {
			nested := slices.ContainsFunc(in.schema.Get("properties").Entries(), func(m document.Member) bool { return strings.EqualFold(m.Key, name) })
			if bind[in.argument] == "" && (strings.EqualFold(in.name, name) || in.in == inBody && nested) {
				return fmt.Errorf("bind names %q, which the model could still set through %q; make this operation an HTTP tool", name, in.argument)
			}
		}
	}
	return nil
}

func (all *inputs) schema(definitions *node) *node {
	properties, required := object(), array()
	for _, in := range all.list {
		properties.Members = append(properties.Members, document.Member{Key: in.argument, Value: in.schema})
		if in.required {
			required.Items = append(required.Items, text(in.argument))
		}
	}
	schema := object("type", text("object"), "properties", properties, "additionalProperties", document.Scalar("false", 0), "$defs", definitions)
	if all.extra != nil {
		set(schema, "additionalProperties", all.extra)
	}
	if len(required.Items) > 0 {
		set(schema, "required", required)
	}
	return schema
}

func text(s string) *node { return &node{Kind: document.String, Text: s} }

func array(items ...*node) *node { return &node{Kind: document.List, Items: items} }

// object makes a map of alternating keys and values, leaving out nil ones.
func object(pairs ...any) *node {
	n := &node{Kind: document.Map}
	for pair := range slices.Chunk(pairs, 2) {
		set(n, pair[0].(string), pair[1].(*node))
	}
	return n
}

// set changes a map made by object. A nil value removes the key.
func set(n *node, key string, value *node) {
	switch i := slices.IndexFunc(n.Members, func(m document.Member) bool { return m.Key == key }); {
	case i >= 0 && value == nil:
		n.Members = slices.Delete(n.Members, i, i+1)
	case i >= 0:
		n.Members[i].Value = value
	case value != nil:
		n.Members = append(n.Members, document.Member{Key: key, Value: value})
	}
}
