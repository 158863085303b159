package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/countersign-dev/countersign/internal/document"
)

// place is the part of a request that an input goes into.
type place string

const (
	inPath   place = "path"
	inQuery  place = "query"
	inHeader place = "header"
	inCookie place = "cookie"
	inForm   place = "formData" // a field of a form
	inJSON   place = "json"     // a member of a JSON body
	inBody   place = "body"     // the whole body
)

// input is one value that an operation takes.
type input struct {
	name     string // as the server knows it
	argument string // as the model knows it
	in       place
	required bool
	schema   *node
	style    style
	fixed    *string // from the configuration
}

func (in *input) same(other *input) bool {
	return in.in == other.in && (in.name == other.name || in.in == inHeader && strings.EqualFold(in.name, other.name))
}

// inputs is everything that an operation takes.
type inputs struct {
	list      []*input
	mediaType string // of the body; empty if there is none
	extra     *node  // the schema of further members of a JSON body, if it takes any
}

var pathVariable = regexp.MustCompile(`\{([^{}/]+)\}`)

// parameters lists an operation's parameters. The path decides which are path parameters, since
// documents leave them out or misname them.
func (s *spec) parameters(o operation) (list []*node, err error) {
	for _, p := range slices.Concat(o.item.Get("parameters").List(), o.Get("parameters").List()) {
		if p, err = s.follow(p); err != nil {
			return nil, err
		}
		name, in := p.Get("name").String(), p.Get("in").String()
		list = slices.DeleteFunc(list, func(q *node) bool { return q.Get("name").String() == name && q.Get("in").String() == in })
		if place(in) != inPath || strings.Contains(o.path, "{"+name+"}") {
			list = append(list, p)
		}
	}
	var undeclared []*node
	for _, match := range pathVariable.FindAllStringSubmatch(o.path, -1) {
		if !slices.ContainsFunc(slices.Concat(undeclared, list), func(p *node) bool {
			return p.Get("name").String() == match[1] && place(p.Get("in").String()) == inPath
		}) {
			undeclared = append(undeclared, object("name", text(match[1]), "in", text(string(inPath)), "type", array(text("string"), text("integer"))))
		}
	}
	return append(undeclared, list...), nil
}

func (c *converter) inputs(o operation) (all inputs, err error) {
	parameters, err := c.parameters(o)
	if err != nil {
		return all, err
	}
	body, err := c.follow(o.Get("requestBody"))
	if err != nil {
		return all, err
	}
	consumes := cmp.Or(o.Get("consumes"), c.root.Get("consumes")).Strings()
	for _, p := range parameters {
		switch in := place(p.Get("in").String()); in {
		case inBody:
			body = object("required", p.Get("required"), "content", object(cmp.Or(bestMediaType(consumes), jsonType), p))
			continue
		case inForm:
			if all.mediaType = formType; slices.Contains(consumes, multipartType) && !slices.Contains(consumes, formType) {
				all.mediaType = multipartType
			}
		case inPath, inQuery, inHeader, inCookie:
		default:
			return all, fmt.Errorf("a parameter is in %q, which OpenAPI does not have; correct the document", in)
		}
		in, err := c.parameter(p)
		if err != nil {
			return all, err
		}
		all.list = append(all.list, in)
	}
	if len(body.Get("content").Entries()) > 0 {
		if err := c.addBody(&all, body); err != nil {
			return all, err
		}
	}
	return all, cmp.Or(c.err, all.dropFiles())
}

func (c *converter) parameter(p *node) (_ *input, err error) {
	in := &input{name: p.Get("name").String(), in: place(p.Get("in").String())}
	in.required = in.in == inPath || p.Get("required").True()
	schema := cmp.Or(p.Get("schema"), p) // in 2.0 a parameter is its own schema
	in.style, err = c.styleOf(p)
	if content := p.Get("content").Entries(); len(content) > 0 {
		schema, in.style = content[0].Value.Get("schema"), style{json: true}
	}
	c.at.path = in.name
	defer func() { c.at.path = "" }()
	if in.schema = c.convert(schema); p.Get("description").Is(document.String) && in.schema.Is(document.Map) {
		set(in.schema, "description", p.Get("description"))
	}
	if in.name == "" {
		err = errors.New("a parameter has no name; correct the document")
	}
	return in, err
}

const (
	jsonType      = "application/json"
	formType      = "application/x-www-form-urlencoded"
	multipartType = "multipart/form-data"
)

// The media types that can be sent, best first.
var sendable = []*regexp.Regexp{
	regexp.MustCompile(`(?i)^application/json`), regexp.MustCompile(`(?i)[/+]json\b|^(\*|application)/\*`),
	regexp.MustCompile("^" + formType), regexp.MustCompile("^" + multipartType), regexp.MustCompile(`^text/(plain|markdown|csv)`),
}

// bestMediaType returns the first one when none can be sent.
func bestMediaType(offered []string) string {
	for _, pattern := range sendable {
		if i := slices.IndexFunc(offered, pattern.MatchString); i >= 0 {
			return offered[i]
		}
	}
	return cmp.Or(offered...)
}

// addBody makes an argument of each of the body's properties where that is unambiguous, and else one named body.
func (c *converter) addBody(all *inputs, body *node) error {
	var offered []string
	for _, m := range body.Get("content").Members {
		offered = append(offered, m.Key)
	}
	all.mediaType = bestMediaType(offered)
	if !slices.ContainsFunc(sendable, func(pattern *regexp.Regexp) bool { return pattern.MatchString(all.mediaType) }) {
		return fmt.Errorf("its body is %s, and only JSON, forms and plain text can be sent", all.mediaType)
	}
	content := body.Get("content", all.mediaType)
	schema, in := c.convert(content.Get("schema")), inJSON
	if strings.Contains(all.mediaType, "*") {
		all.mediaType = jsonType
	}
	switch {
	case all.isForm() && len(schema.Get("properties").Entries()) == 0:
		return errors.New("its form lists no fields; correct the document")
	case all.isForm():
		in = inForm
	case !all.isJSON() || !all.flattens(schema):
		all.list = append(all.list, &input{name: "body", in: inBody, required: body.Get("required").True(), schema: schema})
		return nil
	default:
		all.extra = schema.Get("additionalProperties")
	}
	required := schema.Get("required").Strings()
	for _, m := range schema.Get("properties").Entries() {
		field := &input{name: m.Key, in: in, required: slices.Contains(required, m.Key), schema: m.Value}
		if encoding := content.Get("encoding", m.Key); cmp.Or(encoding.Get("style"), encoding.Get("explode")) != nil {
			var err error
			if field.style, err = c.styleOf(encoding); err != nil {
				return err
			}
		}
		all.list = append(all.list, field)
	}
	return nil
}

func (all *inputs) isForm() bool {
	return strings.HasPrefix(all.mediaType, formType) || strings.HasPrefix(all.mediaType, multipartType)
}

func (all *inputs) isJSON() bool { return strings.Contains(strings.ToLower(all.mediaType), "json") }

// flattens reports whether the body is no more than a list of properties, none named like a parameter.
func (all *inputs) flattens(schema *node) bool {
	for _, m := range schema.Entries() {
		if !slices.Contains([]string{"type", "properties", "required", "additionalProperties", "title", "description", "default"}, m.Key) {
			return false
		}
	}
	properties := schema.Get("properties").Entries()
	return len(properties) > 0 && !slices.ContainsFunc(properties, func(m document.Member) bool {
		return slices.ContainsFunc(all.list, func(in *input) bool { return strings.EqualFold(in.name, m.Key) })
	})
}

// dropFiles leaves out optional uploads, and fails if the operation is nothing without one.
func (all *inputs) dropFiles() (err error) {
	needed, files := false, len(all.list)
	all.list = slices.DeleteFunc(all.list, func(in *input) bool {
		schema := cmp.Or(in.schema.Get("items"), in.schema)
		file := schema.Get("format").String() == "binary" || in.in == inForm && schema.Get("contentMediaType") != nil
		needed = needed || file && in.required
		return file
	})
	if needed || files > len(all.list) && !slices.ContainsFunc(all.list, func(in *input) bool { return in.in == inForm || in.in == inJSON }) {
		return errors.New("it uploads a file, which a model cannot supply")
	}
	return nil
}
