package document

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
)

func readYAML(text []byte, budget int) (*Node, error) {
	root := &Node{Line: 1}
	r := yamlReader{budget: budget, anchors: map[*yaml.Node]anchor{}}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			return root, nil
		} else if err != nil {
			return nil, syntaxError(err, text)
		}
		for _, content := range doc.Content {
			n, err := r.value(content, 0)
			switch {
			case err != nil:
				return nil, err
			case root.Kind == Null:
				root = n
			case n.Kind != Null:
				return nil, errorAt(doc.Line, "a second document starts here; remove the --- line")
			}
		}
	}
}

// lookalikes are mistakes that a parser's own message does not name, and that are hard to see.
var lookalikes = []struct {
	pattern *regexp.Regexp
	message string
}{
	{regexp.MustCompile(`^ *\t\s*[\w-]`), "this line is indented with a tab; indent with spaces"},
	{regexp.MustCompile("^\\s*```"), "this is a Markdown fence; remove the ``` lines"},
	{regexp.MustCompile(`^\s*/[/*]`), "JSON has no comments; remove this line"},
	{regexp.MustCompile(`^[\s-]*(\w+:)?[\x{A0}\x{3000}]`), "this line has a no-break or full-width space; type an ordinary one"},
	{regexp.MustCompile(`^[\s-]*\w+：`), "this line has a full-width colon; type : and a space"},
	{regexp.MustCompile(`[{\[,] *(\w+: +)?[^"'\s]*\$\{`), `within { } or [ ] a variable needs quotes; write "${NAME}"`},
}

func syntaxError(err error, text []byte) error {
	fault, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return err
	}
	line, message := fault.Mark.Line, fault.Message
	// A parser often stumbles a line or two after the mistake.
	lines := bytes.Split(text, []byte{'\n'})
	for i := min(line, len(lines)); i > max(line-3, 0); i-- {
		for _, l := range lookalikes {
			if l.pattern.Match(lines[i-1]) {
				return errorAt(i, "%s", l.message)
			}
		}
	}
	remedy := "check the indentation, and put quotes around a value that holds any of { } [ ] , : # or starts with * or @"
	switch {
	case strings.Contains(message, "anchor"):
		message, remedy = "* refers to an anchor that is not defined above", `define it first, or quote the value, as in "*"`
	case strings.Contains(message, "hexadecimal") || strings.Contains(message, "escape"):
		remedy = "put text that holds a backslash in 'single quotes'"
	case strings.Contains(fault.ContextMsg, "quoted scalar"):
		line, remedy = fault.ContextMark.Line, "close the quote that opens here"
	case strings.Contains(fault.ContextMsg, "simple key"):
		line, remedy = fault.ContextMark.Line, "write key: value, with an ASCII colon and a space"
	case strings.Contains(fault.ContextMsg, "flow") && fault.ContextMark.Line < line:
		return errorAt(line, "this is not valid YAML or JSON (%s); check the commas and quotes, and close the bracket that opens on line %d", message, fault.ContextMark.Line)
	}
	return errorAt(line, "this is not valid YAML or JSON (%s); %s", message, remedy)
}

type yamlReader struct {
	budget  int // what is left of the size that the document may have with its aliases written out
	anchors map[*yaml.Node]anchor
}

type anchor struct {
	node *Node
	size int
}

func (r *yamlReader) value(y *yaml.Node, depth int) (*Node, error) {
	if depth > maxDepth {
		return nil, tooDeep(y.Line)
	}
	if y.Kind == yaml.AliasNode {
		target := r.anchors[y.Alias]
		if r.budget -= target.size; target.node == nil || r.budget < 0 {
			return nil, errorAt(y.Line, "this alias makes the document endless or far too large; use fewer aliases within aliases")
		}
		return target.node, nil
	}
	if y.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(y.Tag, "!!") {
		return nil, errorAt(y.Line, "tags that start with ! are not supported; remove it, or put quotes around the value")
	}
	before := r.budget
	r.budget -= len(y.Value) + 4
	n, err := r.content(y, depth)
	if y.Anchor != "" {
		r.anchors[y] = anchor{n, before - r.budget}
	}
	return n, err
}

func (r *yamlReader) content(y *yaml.Node, depth int) (*Node, error) {
	if y.Kind == yaml.ScalarNode {
		if y.Style != 0 && y.ShortTag() == "!!str" {
			return &Node{Kind: String, Line: y.Line, Text: y.Value}, nil
		}
		return Scalar(y.Value, y.Line), nil
	}
	items := make([]*Node, len(y.Content))
	for i, item := range y.Content {
		var err error
		if items[i], err = r.value(item, depth+1); err != nil {
			return nil, err
		}
	}
	if y.Kind == yaml.SequenceNode {
		return &Node{Kind: List, Line: y.Line, Items: items}, nil
	}
	return mapping(y.Line, items)
}

// mapping pairs keys with values. The map's own keys override those that << merges in.
func mapping(line int, items []*Node) (*Node, error) {
	n := &Node{Kind: Map, Line: line}
	var merged []*Node
	for i := 0; i < len(items); i += 2 {
		key, value := items[i], items[i+1]
		switch {
		case key.Kind == Map || key.Kind == List:
			return nil, errorAt(key.Line, "a key must be text; put quotes around a value that starts with { or [")
		case key.Bare && key.Text == "<<" && value.Kind == List:
			merged = append(merged, value.Items...)
		case key.Bare && key.Text == "<<":
			merged = append(merged, value)
		default:
			if err := n.add(Member{key.Text, key.Line, value}); err != nil {
				return nil, err
			}
		}
	}
	for _, source := range merged {
		if source.Kind != Map {
			return nil, errorAt(line, "<< takes a map or a list of maps; give it an alias of one")
		}
		for _, m := range source.Members {
			if n.Get(m.Key) == nil {
				_ = n.add(m) // it fails only on a repeated key
			}
		}
	}
	return n, nil
}
