package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/internal/document"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// spec is a document, with what has been learnt while making its tools.
type spec struct {
	root    *node
	version string
	config  Config
	apiKeys []*input

	targets         map[string]*node       // by reference
	converted       map[string]*definition // likewise
	usedCredentials map[string]bool
	advice          map[string]bool
}

func newSpec(root *node, c Config) (*spec, error) {
	s := &spec{
		root: root, config: c, targets: map[string]*node{}, converted: map[string]*definition{},
		usedCredentials: map[string]bool{}, advice: map[string]bool{},
	}
	if root.Is(document.Null) {
		return nil, errors.New("the document is empty; export it again, or check that spec names the right one")
	}
	s.version = cmp.Or(root.Get("openapi"), root.Get("swagger")).String()
	if major, _, _ := strings.Cut(s.version, "."); major != "2" && major != "3" {
		return nil, errors.New(`this is not an OpenAPI 2 or 3 document: it has no such "openapi" or "swagger" key; point spec at the JSON or YAML itself, not at a page that shows it`)
	}
	if len(root.Get("paths").Entries()) == 0 {
		return nil, errors.New(`the document has no operations under "paths"; check that spec names the right one`)
	}
	s.findAPIKeys()
	return s, nil
}

func (s *spec) swagger() bool { return strings.HasPrefix(s.version, "2") }

func (s *spec) advise(format string, args ...any) { s.advice[fmt.Sprintf(format, args...)] = true }

// operation is one method of one path.
type operation struct {
	*node
	item         *node // what the path's operations share
	method, path string
	name         string
}

func (o operation) route() string { return o.method + " " + o.path }

// aliases are the other names that include and exclude match.
func (o operation) aliases() []string {
	aliases := []string{o.route(), cmp.Or(o.Get("operationId").String(), o.name)}
	for _, tag := range o.Get("tags").Strings() {
		aliases = append(aliases, "tag:"+tag)
	}
	return aliases
}

var (
	methods   = []string{"GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "TRACE"}
	notInName = regexp.MustCompile(`[^\pL\pN_.-]+`)
)

// operations names each operation by its operationId or, if that is missing or shared, by its route.
func (s *spec) operations() (all []operation, notes []string) {
	uses := map[string]int{}
	for _, path := range s.root.Get("paths").Entries() {
		item, err := s.follow(path.Value)
		if err != nil {
			notes = append(notes, fmt.Sprintf("skipped %s: %v", path.Key, err))
		}
		for _, m := range item.Entries() {
			if method := strings.ToUpper(m.Key); slices.Contains(methods, method) && !strings.HasPrefix(path.Key, "x-") {
				name := strings.Join(strings.Fields(m.Value.Get("operationId").String()), "_")
				all = append(all, operation{m.Value, item, method, "/" + strings.TrimPrefix(path.Key, "/"), name})
				uses[name]++
			}
		}
	}
	for i, o := range all {
		if o.name == "" || uses[o.name] > 1 {
			route := strings.ToLower(o.method) + strings.ReplaceAll(o.path, "{", "by_")
			all[i].name = strings.TrimSuffix(notInName.ReplaceAllString(route, "_"), "_")
		}
	}
	return all, notes
}

func (s *spec) tools(source string) tool.Report {
	operations, notes := s.operations()
	report := tool.Report{Notes: notes}
	var names []string
	for _, o := range operations {
		names = append(append(names, o.name), o.aliases()...)
		t := tool.Tool{Name: source + "_" + o.name, Description: describe(o)}
		if summary := strings.TrimSpace(o.Get("summary").String()); summary != "" {
			t.Display.Summary = tool.Text{"": summary}
		}
		if !s.config.Apply(o.name, &t, o.aliases()...) {
			continue
		}
		if err := s.define(&t, o); err != nil {
			report.Notes = append(report.Notes, fmt.Sprintf("skipped %s (%s, line %d): %v", o.name, o.route(), o.Line, err))
			report.Err = cmp.Or(report.Err, err)
			continue
		}
		report.Tools = append(report.Tools, t)
	}
	if len(report.Tools) > 0 {
		report.Err = nil
	}
	for name := range s.config.Credentials {
		if !s.usedCredentials[name] {
			s.advise("credentials: %q names no parameter or API key scheme in use; correct it, or move it to headers", name)
		}
	}
	report.Notes = slices.Concat(report.Notes, slices.Sorted(maps.Keys(s.advice)), s.config.Unmatched(names))
	return report
}

const maxDescription = 1024 // the most that some providers accept

func describe(o operation) string {
	summary, details := strings.TrimSpace(o.Get("summary").String()), strings.TrimSpace(o.Get("description").String())
	if strings.HasPrefix(details, summary) {
		summary = ""
	}
	text := cmp.Or(strings.TrimSpace(summary+"\n"+details), o.route())
	if o.Get("deprecated").True() {
		text = "Deprecated. " + text
	}
	if runes := []rune(text); len(runes) > maxDescription {
		return string(runes[:maxDescription-1]) + "…"
	}
	return text
}

// server is the address that an operation's path is appended to.
func (s *spec) server(o operation) (string, error) {
	address := cmp.Or(s.config.BaseURL, s.declaredServer(o))
	if from, err := url.Parse(s.config.Spec); err == nil && s.config.Remote() && !absolute(address) {
		from.User = nil
		if resolved, err := from.Parse(cmp.Or(address, "/")); err == nil {
			address = resolved.String()
		}
	}
	if !absolute(address) {
		return "", errors.New("the document names no server; set base_url")
	}
	return strings.TrimRight(address, "/"), nil
}

func (s *spec) declaredServer(o operation) string {
	if host := s.root.Get("host").String(); s.swagger() && host != "" {
		scheme := "https"
		if schemes := s.root.Get("schemes").Strings(); len(schemes) == 0 && strings.HasPrefix(s.config.Spec, "http://") ||
			len(schemes) > 0 && !slices.Contains(schemes, scheme) {
			scheme = "http"
		}
		return scheme + "://" + host + s.root.Get("basePath").String()
	}
	servers := slices.Concat(o.Get("servers").List(), o.item.Get("servers").List(), s.root.Get("servers").List())
	if len(servers) == 0 {
		return s.root.Get("basePath").String()
	}
	address := servers[0].Get("url").String()
	for _, variable := range servers[0].Get("variables").Entries() {
		address = strings.ReplaceAll(address, "{"+variable.Key+"}", variable.Value.Get("default").String())
	}
	return address
}

const maxHops = 32

// follow returns what n refers to, or n if it is no reference.
func (s *spec) follow(n *node) (_ *node, err error) {
	for range maxHops {
		if n.Get("$ref") == nil {
			return n, nil
		}
		if n, err = s.lookUp(n.Get("$ref").String()); err != nil {
			return nil, err
		}
	}
	return nil, errors.New("its references go round in a circle; correct the document")
}

// lookUp never leaves the document, which could otherwise have this machine read any file or URL.
func (s *spec) lookUp(ref string) (*node, error) {
	if n := s.targets[ref]; n != nil {
		return n, nil
	}
	pointer, local := strings.CutPrefix(ref, "#/")
	if !local {
		return nil, fmt.Errorf("%q is outside the document; bundle the document into one file", ref)
	}
	if decoded, err := url.PathUnescape(pointer); err == nil {
		pointer = decoded
	}
	n := s.root
	for token := range jsontext.Pointer("/" + pointer).Tokens() {
		if i, err := strconv.Atoi(token); err == nil && i >= 0 && i < len(n.List()) {
			n = n.Items[i]
		} else {
			n = n.Get(token)
		}
	}
	if n == nil {
		return nil, fmt.Errorf("%q refers to nothing; correct the document", ref)
	}
	s.targets[ref] = n
	return n, nil
}
