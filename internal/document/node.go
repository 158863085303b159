// Package document reads a YAML or JSON file that a person wrote into a tree that keeps what
// ordinary decoding loses: the order of keys, the digits of numbers and the line of everything.
package document

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Kind is a type of value.
type Kind int

// The kinds.
const (
	Null Kind = iota
	Bool
	Number
	String
	List
	Map
)

// Node is one value. Its methods take a nil Node for an absent one.
type Node struct {
	Kind    Kind
	Line    int
	Text    string // a scalar as it was written, without its quotes
	Bare    bool   // the scalar had no quotes, so its text decides its kind
	Items   []*Node
	Members []Member

	index map[string]*Node // of a long map
}

// Member is one entry of a map.
type Member struct {
	Key   string
	Line  int
	Value *Node
}

const indexFrom = 16

// Get follows keys through maps. It returns nil if one is missing.
func (n *Node) Get(keys ...string) *Node {
	for _, key := range keys {
		if n != nil && n.index != nil {
			n = n.index[key]
		} else if i := slices.IndexFunc(n.Entries(), func(m Member) bool { return m.Key == key }); i >= 0 {
			n = n.Members[i].Value
		} else {
			return nil
		}
	}
	return n
}

func (n *Node) add(m Member) error {
	if n.Get(m.Key) != nil {
		first := n.Members[slices.IndexFunc(n.Members, func(o Member) bool { return o.Key == m.Key })]
		return errorAt(m.Line, "the key %q is already on line %d; merge the two or remove one", m.Key, first.Line)
	}
	if len(n.Members) == indexFrom {
		n.index = map[string]*Node{}
		for _, earlier := range n.Members {
			n.index[earlier.Key] = earlier.Value
		}
	}
	if n.Members = append(n.Members, m); n.index != nil {
		n.index[m.Key] = m.Value
	}
	return nil
}

// Is reports whether the node is there and of that kind.
func (n *Node) Is(kind Kind) bool { return n != nil && n.Kind == kind }

// Entries lists the members of a map.
func (n *Node) Entries() []Member {
	if n == nil {
		return nil
	}
	return n.Members
}

// List lists the items of a list.
func (n *Node) List() []*Node {
	if n == nil {
		return nil
	}
	return n.Items
}

// String is the text of a scalar. It is empty for null and for anything else.
func (n *Node) String() string {
	if n == nil || n.Kind == Null {
		return ""
	}
	return n.Text
}

// Strings is the text of each item of a list.
func (n *Node) Strings() (texts []string) {
	for _, item := range n.List() {
		texts = append(texts, item.String())
	}
	return texts
}

// Bool reads true, yes and on, or their opposites.
func (n *Node) Bool() (value, ok bool) {
	switch strings.ToLower(n.String()) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	}
	return false, false
}

// True reports whether the node reads as true.
func (n *Node) True() bool {
	value, _ := n.Bool()
	return value
}

// A number with leading zeros or a plus sign stays text: it is a postcode or a telephone number more often than not.
var number = regexp.MustCompile(`^(-?)(0|[1-9](?:_?[0-9])*)?(?:\.([0-9]*))?([eE][-+]?[0-9]+)?$`)

// Scalar is the node for text that has no quotes around it.
func Scalar(text string, line int) *Node {
	n := &Node{Kind: String, Line: line, Text: text, Bare: true}
	switch text {
	case "", "~", "null", "Null", "NULL":
		n.Kind = Null
	case "true", "True", "TRUE", "false", "False", "FALSE":
		n.Kind = Bool
	default:
		if parts := number.FindStringSubmatch(text); parts != nil && parts[2]+parts[3] != "" {
			n.Kind = Number
		}
	}
	return n
}

// JSON writes the node as compact JSON.
func (n *Node) JSON() jsontext.Value { return n.appendJSON(nil) }

func (n *Node) appendJSON(text []byte) []byte {
	switch {
	case n.Is(Map):
		text = append(text, '{')
		for _, m := range n.Members {
			text, _ = jsontext.AppendQuote(text, m.Key)
			text = append(m.Value.appendJSON(append(text, ':')), ',')
		}
		return append(bytes.TrimSuffix(text, []byte(",")), '}')
	case n.Is(List):
		text = append(text, '[')
		for _, item := range n.Items {
			text = append(item.appendJSON(text), ',')
		}
		return append(bytes.TrimSuffix(text, []byte(",")), ']')
	case n.Is(String):
		text, _ = jsontext.AppendQuote(text, n.Text)
		return text
	case n.Is(Bool):
		return append(text, strings.ToLower(n.Text)...)
	case n.Is(Number):
		parts := number.FindStringSubmatch(n.Text)
		whole := cmp.Or(strings.ReplaceAll(parts[2], "_", ""), "0")
		return append(text, parts[1]+strings.TrimSuffix(whole+"."+parts[3], ".")+parts[4]...)
	}
	return append(text, "null"...)
}
