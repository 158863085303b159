package value

import (
	"bytes"
	"slices"
)

// difference is one value on both sides of a change. A side is nil where the value is absent.
type difference struct {
	label         string
	before, after *node
}

func (c difference) changed() bool {
	return c.before == nil || c.after == nil || !bytes.Equal(c.before.raw, c.after.raw)
}

// compare pairs the members of two objects, at any depth. Either may be missing altogether.
func (d drawing) compare(pairs []difference, label string, before, after *node) []difference {
	hasMembers := func(n *node) bool { return n != nil && n.kind == '{' && len(n.children) > 0 }
	missing := func(n *node) bool { return n == nil || label == "" && (n.kind == 'n' || n.kind == '{') }
	objects := hasMembers(before) && (hasMembers(after) || missing(after)) || hasMembers(after) && missing(before)
	if !objects {
		return append(pairs, difference{label, before, after})
	}
	if label != "" {
		label += " › "
	}
	later := map[string]*node{}
	for _, m := range membersOf(after) {
		later[m.name] = m
	}
	for _, m := range membersOf(before) {
		pairs = d.compare(pairs, label+d.labelOrBlank(m), m, later[m.name])
		delete(later, m.name)
	}
	for _, m := range membersOf(after) {
		if later[m.name] != nil {
			pairs = d.compare(pairs, label+d.labelOrBlank(m), nil, m)
		}
	}
	return pairs
}

func (d drawing) labelOrBlank(n *node) string {
	if n.name == "" {
		return `""`
	}
	return d.label(n)
}

func membersOf(n *node) []*node {
	if n == nil {
		return nil
	}
	return n.children
}

// change is a preview with a before and an after.
type change struct {
	before, after *node
	others        []*node
}

func changeOf(preview *node) (c change, ok bool) {
	c.before, c.after = preview.member("before"), preview.member("after")
	c.others = slices.DeleteFunc(slices.Clone(preview.children), func(m *node) bool { return m == c.before || m == c.after })
	return c, c.before != nil && c.after != nil
}

// ofRows reports whether each side is a list or nothing.
func (c change) ofRows() bool {
	return (c.before.kind == '[' || c.before.kind == 'n') && (c.after.kind == '[' || c.after.kind == 'n')
}

// paired is a table of the rows before and then as many rows after.
func (c change) paired() (t table, ok bool) {
	if len(c.before.children) != len(c.after.children) {
		return t, false
	}
	return tableOf(slices.Concat(c.before.children, c.after.children))
}
