package value

import (
	"bytes"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// node is a JSON value, read as far as its limits allowed.
type node struct {
	kind     jsontext.Kind
	raw      jsontext.Value // part of the source; empty for a list or an object that was cut short
	name     string         // its member name, or its index
	path     string         // dotted member names, as tool.Display.Field takes them
	parent   *node
	children []*node
	omitted  int // items that were counted and not kept
}

// limits bound the work that a value can cause.
type limits struct {
	nodes int // values in all
	items int // of one list
	text  int // bytes of one string
	total int // bytes of all strings
}

const unlimited = 1 << 30

var (
	glance     = limits{nodes: 600, items: 20, text: 2 << 10, total: 32 << 10}
	review     = limits{nodes: 3000, items: 100, text: 16 << 10, total: 128 << 10}
	page       = limits{nodes: 100_000, items: unlimited, text: unlimited, total: unlimited}
	everything = limits{nodes: unlimited, items: unlimited, text: unlimited, total: unlimited}
)

// countedBytes is how far into a value the items beyond a limit are still counted.
const countedBytes = 256 << 10

type reader struct {
	source  jsontext.Value
	decoder *jsontext.Decoder
	left    limits
	stopped bool // the rest of the source is unread
	partial bool // something is left out
}

// read parses the start of a value. Path is where the value lies among a tool's fields.
func read(source jsontext.Value, path string, within limits) (root *node, partial bool) {
	r := reader{source: source, decoder: jsontext.NewDecoder(bytes.NewBuffer(source), jsontext.AllowDuplicateNames(true)), left: within}
	root = &node{path: path}
	r.fill(root)
	return root, r.partial || r.stopped
}

func (r *reader) fill(n *node) {
	r.left.nodes--
	if n.kind = r.decoder.PeekKind(); !n.nested() {
		raw, err := r.decoder.ReadValue()
		if r.stopped = err != nil; !r.stopped {
			end := int(r.decoder.InputOffset())
			n.raw = r.source[end-len(raw) : end]
		}
		r.left.total -= min(len(raw), r.left.text)
		r.partial = r.partial || len(raw) > r.left.text && n.name != imageData
		return
	}
	_, _ = r.decoder.ReadToken() // it has just been peeked at
	start := r.decoder.InputOffset() - 1
	for next := r.decoder.PeekKind(); next != '}' && next != ']'; next = r.decoder.PeekKind() {
		if r.stopped = next == 0 || r.left.nodes <= 0 || r.left.total <= 0; !r.stopped {
			r.child(n)
		}
		if r.stopped {
			return
		}
	}
	_, _ = r.decoder.ReadToken()
	n.raw = r.source[start:r.decoder.InputOffset()]
}

func (r *reader) child(n *node) {
	if n.kind == '[' && len(n.children) == r.left.items {
		n.omitted++
		r.partial, r.stopped = true, r.decoder.InputOffset() > countedBytes || r.decoder.SkipValue() != nil
		return
	}
	child := &node{parent: n, path: n.path}
	if n.kind == '[' {
		child.name = strconv.Itoa(len(n.children))
	} else {
		name, _ := r.decoder.ReadToken()
		child.name = name.String()
		child.path = Path(n.path, child.name)
		r.left.total -= len(child.name)
	}
	n.children = append(n.children, child)
	r.fill(child)
}

// Path adds a member's name to a path among a tool's fields.
func Path(path, name string) string {
	if path == "" {
		return name
	}
	return path + "." + name
}

func (n *node) nested() bool { return n.kind == '{' || n.kind == '[' }

// member finds a child by name. A nil node has none.
func (n *node) member(name string) *node {
	if n != nil {
		for _, child := range n.children {
			if child.name == name {
				return child
			}
		}
	}
	return nil
}

func (n *node) pointer() jsontext.Pointer {
	if n.parent == nil {
		return ""
	}
	return n.parent.pointer().AppendToken(n.name)
}

// find reads all of a value and returns the part at a pointer, or nil.
func find(source jsontext.Value, at jsontext.Pointer) *node {
	n, _ := read(source, "", everything)
	for token := range at.Tokens() {
		n = n.member(token)
	}
	return n
}

// table is a list of records. A cell is nil where a record lacks the column.
type table struct {
	columns []*node // the first cell of each
	rows    [][]*node
}

// tableOf arranges a list of objects, unless they have so little in common that most cells would be blank.
func tableOf(records []*node) (t table, ok bool) {
	places, cells := map[string]int{}, 0
	for _, record := range records {
		if record.kind != '{' || record.isImage() {
			return table{}, false
		}
		for _, cell := range record.children {
			if _, known := places[cell.name]; !known {
				places[cell.name] = len(t.columns)
				t.columns = append(t.columns, cell)
			}
		}
		cells += len(record.children)
	}
	const sparsest = 8
	if cells == 0 || len(t.columns)*len(records) > sparsest*cells {
		return table{}, false
	}
	for _, record := range records {
		row := make([]*node, len(t.columns))
		for _, cell := range record.children {
			row[places[cell.name]] = cell
		}
		t.rows = append(t.rows, row)
	}
	return t, true
}

// inRecord reports whether a value lies inside an item of some list.
func (n *node) inRecord() bool {
	return n.parent != nil && (n.parent.kind == '[' || n.parent.inRecord())
}
