// Package httptool makes a tool of one HTTP request, and sends such requests for other sources:
// reads over pooled connections, writes at most once.
package httptool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// Config describes a tool that is one HTTP request.
type Config struct {
	Name          string         `yaml:"name" jsonschema:"required" jsonschema_description:"The name that the model, the rules and the record use."`
	Method        string         `yaml:"method" jsonschema_description:"GET, POST, PUT, PATCH or DELETE. The default is POST."`
	URL           string         `yaml:"url" jsonschema:"required" jsonschema_description:"{name} stands for an argument. The other arguments go into the query (GET, DELETE) or a JSON body."`
	Headers       tool.Headers   `yaml:"headers" jsonschema_description:"Sent with each request. A value may hold {user.name}, {user.email}, {user.role} or {user.groups}."`
	Parameters    jsontext.Value `yaml:"parameters" jsonschema_description:"The JSON Schema of the arguments."`
	Preview       *Preview       `yaml:"preview" jsonschema_description:"A request that gets the same arguments and changes nothing. The card shows its answer."`
	tool.Settings `yaml:",inline"`
}

// Preview is the request that says what a call would do.
type Preview struct {
	Method  string       `yaml:"method" jsonschema_description:"The default is POST."`
	URL     string       `yaml:"url" jsonschema:"required" jsonschema_description:"{name} stands for an argument."`
	Headers tool.Headers `yaml:"headers" jsonschema_description:"Added to the tool's headers, which a preview gets only on the tool's own host and port."`
}

// New makes the tool. An error starts with the key at fault.
func New(c Config) (tool.Tool, error) {
	endpoint, err := NewEndpoint(c.Method, c.URL, c.Headers)
	if err != nil {
		return tool.Tool{}, err
	}
	t := tool.Tool{Name: c.Name, Parameters: c.Parameters, Target: endpoint.Target(), Run: endpoint.run, Check: endpoint.check}
	c.Apply(&t)
	if err := declare(&t, endpoint.Arguments()); err != nil {
		return tool.Tool{}, fmt.Errorf("url: %w", err)
	}
	if c.Preview != nil {
		if err := addPreview(&t, *c.Preview, endpoint); err != nil {
			return tool.Tool{}, fmt.Errorf("preview: %w", err)
		}
	}
	return t, nil
}

func addPreview(t *tool.Tool, c Preview, write *Endpoint) error {
	headers := tool.Headers{}
	if to, err := url.Parse(c.URL); err == nil && SameOrigin(&write.base, to) {
		for name, value := range write.headers {
			headers[http.CanonicalHeaderKey(name)] = value
		}
	}
	for name, value := range c.Headers {
		headers[http.CanonicalHeaderKey(name)] = value
	}
	preview, err := NewEndpoint(c.Method, c.URL, headers)
	if err != nil {
		return err
	}
	if preview.Target() == write.Target() && len(c.Headers) == 0 {
		return errors.New("it is the tool's own request, which would then run before approval; name one that changes nothing")
	}
	t.Target += "\n" + preview.Target()
	t.Check = func(args tool.Arguments) error { return cmp.Or(write.check(args), preview.check(args)) }
	t.Preview = func(ctx context.Context, call tool.Call) (jsontext.Value, error) {
		call.Level = tool.L1 // it must not use up the write's idempotency key
		return preview.run(ctx, call)
	}
	return declare(t, preview.Arguments())
}

// declare makes sure that the model is told of the arguments that a URL needs.
func declare(t *tool.Tool, names []string) error {
	if len(t.Parameters) == 0 && len(names) > 0 {
		var properties []tool.Member
		for _, name := range names {
			properties = append(properties, tool.Member{Name: name, Value: jsontext.Value(`{"type":"string"}`)})
		}
		t.Parameters = fmt.Appendf(nil, `{"type":"object","required":%s,"properties":%s}`, tool.JSON(names), tool.Object(properties))
	}
	var schema struct {
		Properties map[string]jsontext.Value `json:"properties"`
	}
	_ = json.Unmarshal(t.Parameters, &schema) // tool.Compile reports a faulty schema
	for _, name := range names {
		if len(schema.Properties) > 0 && schema.Properties[name] == nil && t.Access.Bind[name] == "" {
			return fmt.Errorf("{%s} is not among the parameters (%s); declare it or correct its spelling",
				name, strings.Join(slices.Sorted(maps.Keys(schema.Properties)), ", "))
		}
	}
	return nil
}

func (e *Endpoint) hasBody() bool { return e.method != http.MethodGet && e.method != http.MethodDelete }

func (e *Endpoint) check(args tool.Arguments) error {
	for _, p := range e.query {
		for name := range args.Values {
			// Many servers take a query's names in any letter case.
			if strings.EqualFold(name, p.name) && !slices.Contains(e.arguments, name) {
				return Refuse(name, "is set by the tool itself; leave it out")
			}
		}
	}
	return e.Check(args.Values)
}

func (e *Endpoint) run(ctx context.Context, call tool.Call) (jsontext.Value, error) {
	request := Request{Values: call.Arguments.Values}
	rest := func() []tool.Member {
		return slices.DeleteFunc(tool.Members(call.Arguments.JSON), func(m tool.Member) bool { return slices.Contains(e.arguments, m.Name) })
	}
	switch {
	case !e.hasBody():
		for _, m := range rest() {
			request.Query.Add(m.Name, m.Value)
		}
	case len(e.arguments) > 0:
		request.Body = tool.Object(rest())
	default:
		request.Body = call.Arguments.JSON
	}
	return e.Send(ctx, call, request)
}
