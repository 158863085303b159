package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/countersign-dev/countersign/internal/document"
)

// Other MCP clients write ${env:NAME}.
var variable = regexp.MustCompile(`\$\$\{|\$\{(?:(?:env:)?([A-Za-z_]\w*)(:-[^{}]*)?\})?`)

// expand replaces the variables in one parsed value, so that what they hold is never read as YAML.
func (l *loader) expand(text string) (expanded string, err error) {
	expanded = variable.ReplaceAllStringFunc(text, func(found string) string {
		parts := variable.FindStringSubmatch(found)
		name, fallback := parts[1], parts[2]
		value, set := os.LookupEnv(name)
		switch {
		case found == "$${":
			return "${"
		case name == "":
			err = errors.New("${ starts no variable here; write ${NAME} or ${NAME:-default}, or $${ for the characters ${")
		case !set && fallback == "":
			err = fmt.Errorf("the environment variable %s is not set; set it, or write ${%[1]s:-default}, or $${%[1]s} if it is not a variable", name)
		}
		l.variables[value] = name
		return cmp.Or(value, strings.TrimPrefix(fallback, ":-"))
	})
	return expanded, err
}

// expandTree expands every value in a copy of free-form data, such as a schema.
func (l *loader) expandTree(n *document.Node, path string) *document.Node {
	text, err := l.expand(n.Text)
	if err != nil {
		l.failAt(n.Line, path, err)
	}
	if n.Bare && text != n.Text && text != "" {
		return document.Scalar(text, n.Line)
	}
	expanded := &document.Node{Kind: n.Kind, Text: text}
	for i, item := range n.Items {
		expanded.Items = append(expanded.Items, l.expandTree(item, l.mark(index(path, i), item.Line)))
	}
	for _, m := range n.Members {
		m.Value = l.expandTree(m.Value, l.mark(join(path, m.Key), m.Line))
		expanded.Members = append(expanded.Members, m)
	}
	return expanded
}
