package httptool

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// Endpoint is where a tool's requests go: a method, a URL in which {name} stands for a value, and headers.
type Endpoint struct {
	method    string
	target    string
	base      url.URL // without path and query
	path      template
	query     []pair
	arguments []string
	headers   tool.Headers
	secrets   []string
}

// A template alternates between escaped text, at even positions, and the names of values.
type template []string

// A pair is one name=value of a URL's own query.
type pair struct {
	name string
	text template
}

var (
	methods     = []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}
	placeholder = regexp.MustCompile(`\{[^{}/]+\}`)
)

// NewEndpoint checks and prepares an endpoint. An error starts with the key at fault and shows no secret.
func NewEndpoint(method, address string, headers tool.Headers) (*Endpoint, error) {
	e := &Endpoint{method: strings.ToUpper(cmp.Or(method, http.MethodPost)), headers: headers}
	if !slices.Contains(methods, e.method) {
		return nil, fmt.Errorf("method: %q is not supported; use one of %s", method, strings.Join(methods, ", "))
	}
	if err := headers.Check(); err != nil {
		return nil, fmt.Errorf("headers: %w", err)
	}
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, errors.New("url: this is not an http:// or https:// address with a fixed host; write one such as https://shop.example/orders/{order_id}, with a literal % as %25")
	}
	if u.Fragment != "" {
		return nil, errors.New("url: what follows # would never be sent; remove it, or write # as %23")
	}
	e.target = e.method + " " + address
	e.base = url.URL{Scheme: u.Scheme, User: u.User, Host: u.Host}
	e.path = e.parse(cmp.Or(u.RawPath, u.EscapedPath()))
	for text := range strings.FieldsFuncSeq(u.RawQuery, func(r rune) bool { return r == '&' }) {
		name, _, _ := strings.Cut(text, "=")
		name, _ = url.QueryUnescape(name)
		e.query = append(e.query, pair{name, e.parse(text)})
	}
	e.secrets = credentials(u, headers)
	return e, nil
}

var unsafeInURL = regexp.MustCompile("[^!-~]|[\"<>\\\\^`{|}]")

func (e *Endpoint) parse(text string) (t template) {
	names := placeholder.FindAllString(text, -1)
	for i, literal := range placeholder.Split(text, -1) {
		t = append(t, unsafeInURL.ReplaceAllStringFunc(literal, escape))
		if i < len(names) {
			name := strings.Trim(names[i], "{}")
			if t = append(t, name); !slices.Contains(e.arguments, name) {
				e.arguments = append(e.arguments, name)
			}
		}
	}
	return t
}

// Target is the method and URL, for tool.Tool.Target. It may hold secrets.
func (e *Endpoint) Target() string { return e.target }

// Arguments lists the names that the URL holds.
func (e *Endpoint) Arguments() []string { return e.arguments }

// Check refuses values that would send the request to another path.
func (e *Endpoint) Check(values map[string]any) error {
	for i := 1; i < len(e.path); i += 2 {
		if text, ok := escaped(values[e.path[i]]); !ok || text == "" || text == "." || text == ".." {
			return Refuse(e.path[i], `is part of the URL's path, so it must be text or a number, and not empty, "." or ".."`)
		}
	}
	for _, name := range e.arguments {
		if _, ok := escaped(values[name]); !ok && values[name] != nil {
			return Refuse(name, "is part of the URL, so it must be text or a number")
		}
	}
	return nil
}

// Refuse is a tool.Tool.Check's error about one argument.
func Refuse(name, message string) error {
	return tool.Problems{{Pointer: string(jsontext.Pointer("").AppendToken(name)), Message: message}}
}

func (e *Endpoint) url(r Request) *url.URL {
	u := e.base
	u.RawPath, _ = e.path.fill(r.Values)
	u.Path, _ = url.PathUnescape(u.RawPath)
	var query Query
	for _, p := range e.query {
		if text, whole := p.text.fill(r.Values); whole {
			query = append(query, text)
		}
	}
	u.RawQuery = append(query, r.Query...).String()
	return &u
}

func (t template) fill(values map[string]any) (filled string, whole bool) {
	for i, text := range t {
		if i%2 == 1 {
			if text, whole = escaped(values[text]); !whole {
				return "", false
			}
		}
		filled += text
	}
	return filled, true
}

func escaped(value any) (text string, ok bool) {
	switch v := value.(type) {
	case string, json.Number, bool:
		return escape(fmt.Sprint(v)), true
	case []string:
		return joinEscaped(v, ","), true
	}
	return "", false
}

// escape leaves only unreserved characters, which mean the same in a path, a query and a form.
func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

func joinEscaped(texts []string, separator string) string {
	parts := make([]string, len(texts))
	for i, text := range texts {
		parts[i] = escape(text)
	}
	return strings.Join(parts, separator)
}

// Query is a query string or a form body: escaped name=value pairs, in order.
type Query []string

// Add appends a value: nothing for null, a pair for each item of a list, and JSON for an object.
func (q *Query) Add(name string, value jsontext.Value) {
	items := []jsontext.Value{value}
	if value.Kind() == '[' {
		items = tool.Items(value)
	}
	for _, item := range items {
		if item.Kind() != 'n' {
			q.Join(name, "", tool.Plain(item))
		}
	}
}

// Join appends one pair that holds every text, with a separator between them.
func (q *Query) Join(name, separator string, texts ...string) {
	*q = append(*q, escape(name)+"="+joinEscaped(texts, unsafeInURL.ReplaceAllStringFunc(separator, escape)))
}

func (q Query) String() string { return strings.Join(q, "&") }
