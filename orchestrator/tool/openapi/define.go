package openapi

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/internal/document"
	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/orchestrator/tool/httptool"
)

// define gives a tool its parameters and its request.
func (s *spec) define(t *tool.Tool, o operation) error {
	c := &converter{spec: s, share: true}
	all, err := c.inputs(o)
	// Models and forms do best with references written out, unless that is too long.
	if err == nil && len(c.refs) > 0 && c.cost+s.writtenOut(c.refs, "") <= inlineBudget {
		c = &converter{spec: s}
		all, err = c.inputs(o)
	}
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
	c.markSecrets(t, r.list)
	t.Parameters, t.Target = r.schema(definitions), r.endpoint.Target()
	t.Check, t.Run = r.check, r.run
	for _, in := range slices.Concat(r.list, r.fixed) {
		in.schema = nil // only the text is needed from here on
	}
	return nil
}

func (c *converter) markSecrets(t *tool.Tool, offered []*input) {
	for _, in := range offered {
		if isPassword(in.schema) || slices.Contains(c.secrets, in.name) {
			c.secrets = append(c.secrets, in.argument)
		}
	}
	fields := map[string]tool.Field{}
	for _, path := range c.secrets {
		fields[path] = tool.Field{Secret: true}
	}
	tool.Settings{Fields: fields}.Apply(t)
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

func (all *inputs) schema(definitions []tool.Member) jsontext.Value {
	properties, required := object(), array()
	for _, in := range all.list {
		properties.Members = append(properties.Members, document.Member{Key: in.argument, Value: in.schema})
		if in.required {
			required.Items = append(required.Items, text(in.argument))
		}
	}
	schema := object("type", text("object"), "properties", properties, "additionalProperties", document.Scalar("false", 0))
	if all.extra != nil {
		set(schema, "additionalProperties", all.extra)
	}
	if len(required.Items) > 0 {
		set(schema, "required", required)
	}
	if len(definitions) == 0 {
		return schema.JSON()
	}
	return tool.Object(append(tool.Members(schema.JSON()), tool.Member{Name: "$defs", Value: tool.Object(definitions)}))
}
