package openapi

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/countersign-dev/countersign/internal/document"
)

// Roughly how many bytes one operation's schema may have, with references written out and at all.
const (
	inlineBudget = 40 << 10
	schemaBudget = 96 << 10
)

var errTooLarge = errors.New("its schema is too large to offer to a model; make it an HTTP tool with the parameters that you need")

// converter turns the schemas of one operation or one definition into JSON Schema 2020-12.
type converter struct {
	*spec
	share bool     // references in members and items are left to $defs
	open  []string // the references that are being written out
	at    position

	refs    []string // each use of a reference that $defs must hold
	secrets []string // the dotted paths of passwords
	cost    int
	err     error
}

// position is the value whose schema is being converted.
type position struct {
	nested bool
	path   string
	since  int // from this index on, the open references apply to this very value
}

func (c *converter) spend(size int) bool {
	if c.cost += size; c.cost > schemaBudget {
		c.err = cmp.Or(c.err, errTooLarge)
	}
	return c.err == nil
}

var (
	annotations = strings.Fields("title description default format readOnly nullable x-nullable discriminator contentMediaType")
	assertions  = strings.Fields(`enum const multipleOf minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength
		pattern minItems maxItems uniqueItems minProperties maxProperties required dependentRequired`)
	holdsSchema  = strings.Fields("items additionalProperties propertyNames contains not if then else")
	holdsSchemas = strings.Fields("allOf anyOf oneOf prefixItems")
	holdsNamed   = strings.Fields("properties patternProperties dependentSchemas")
	sameValue    = strings.Fields("allOf anyOf oneOf not if then else dependentSchemas")
	keywords     = slices.Concat([]string{"type"}, annotations, assertions, holdsSchema, holdsSchemas, holdsNamed)
)

// convert returns a new schema, and changes nothing of the document's.
func (c *converter) convert(n *node) *node {
	if n.Is(document.Bool) {
		return n
	}
	schema, depth := object(), len(c.open)
	c.gather(schema, n)
	for i, m := range schema.Members {
		switch {
		case slices.Contains(holdsSchema, m.Key) && m.Value.Is(document.List):
			schema.Members[i].Value = c.convertUnder(m.Key, "", object("anyOf", m.Value))
		case slices.Contains(holdsSchema, m.Key):
			schema.Members[i].Value = c.convertUnder(m.Key, "", m.Value)
		case slices.Contains(holdsSchemas, m.Key):
			parts := array()
			for _, part := range m.Value.Items {
				parts.Items = append(parts.Items, c.convertUnder(m.Key, "", part))
			}
			schema.Members[i].Value = parts
		case slices.Contains(holdsNamed, m.Key):
			schema.Members[i].Value = c.convertNamed(schema, m)
		default:
			c.spend(len(m.Key) + len(m.Value.JSON()))
		}
	}
	c.open = c.open[:depth]
	c.modernize(schema)
	if c.at.path != "" && isPassword(schema) {
		c.secrets = append(c.secrets, c.at.path)
	}
	// The tool's definition must not change when a document is merely saved in another order.
	slices.SortFunc(schema.Members, func(a, b document.Member) int { return slices.Index(keywords, a.Key) - slices.Index(keywords, b.Key) })
	return schema
}

func isPassword(schema *node) bool { return schema.Get("format").String() == "password" }

// convertUnder converts a schema that a keyword holds, perhaps by a name.
func (c *converter) convertUnder(keyword, name string, n *node) *node {
	if outer := c.at; !slices.Contains(sameValue, keyword) {
		defer func() { c.at = outer }()
		c.at = position{nested: true, path: outer.path, since: len(c.open)}
		if keyword == "properties" {
			c.at.path = strings.TrimPrefix(outer.path+"."+name, ".")
		}
	}
	return c.convert(n)
}

// convertNamed leaves out what only the server writes.
func (c *converter) convertNamed(parent *node, holder document.Member) *node {
	named := holder.Value
	converted := &node{Kind: document.Map, Members: make([]document.Member, 0, len(named.Members))}
	for _, m := range named.Members {
		if !c.readOnly(m.Value, 0) && c.spend(len(m.Key)) {
			converted.Members = append(converted.Members, document.Member{Key: m.Key, Value: c.convertUnder(holder.Key, m.Key, m.Value)})
		} else if required := parent.Get("required"); required != nil {
			required.Items = slices.DeleteFunc(required.Items, func(name *node) bool { return name.Text == m.Key })
		}
	}
	return converted
}

func (c *converter) readOnly(n *node, depth int) bool {
	if n.Get("readOnly") != nil || depth > maxHops || !c.spend(1) {
		return n.Get("readOnly").True()
	}
	var target *node
	if ref := n.Get("$ref"); ref != nil {
		target, _ = c.lookUp(ref.String()) // gather reports a faulty reference
	}
	return target != nil && c.readOnly(target, depth+1) ||
		slices.ContainsFunc(n.Get("allOf").List(), func(part *node) bool { return c.readOnly(part, depth+1) })
}

// gather merges a schema's keywords into one level, with those of its $ref and its allOf.
func (c *converter) gather(into, n *node) {
	if !c.spend(4) {
		return
	}
	ref := n.Get("$ref")
	// Before 3.1, what stands beside a $ref asserts nothing.
	asserts := ref == nil || !c.swagger() && !strings.HasPrefix(c.version, "3.0")
	for _, m := range n.Entries() {
		if m.Key != "allOf" && slices.Contains(keywords, m.Key) && (asserts || slices.Contains(annotations, m.Key)) {
			merge(into, m.Key, m.Value)
		}
	}
	if ref != nil {
		c.gatherRef(into, ref.String())
	}
	for _, part := range n.Get("allOf").List() {
		c.gather(into, part)
	}
}

func (c *converter) gatherRef(into *node, ref string) {
	target, err := c.lookUp(ref)
	switch {
	case err != nil:
		c.err = cmp.Or(c.err, err)
	case slices.Contains(c.open[c.at.since:], ref):
		// It applies already, as when a parent lists the children that extend it. A validator refuses such a circle.
	case !slices.Contains(c.open, ref) && (!c.share || !c.at.nested || isBrief(target)):
		c.open = append(c.open, ref)
		c.gather(into, target)
	case into.Get("$ref") != nil:
		merge(into, "allOf", array(object("$ref", text(ref))))
	default:
		name := c.definitionName(ref)
		c.spend(len(name))
		c.refs = append(c.refs, ref)
		set(into, "$ref", text("#/$defs/"+name))
	}
}

// isBrief reports whether a schema holds no other, and no long list of choices.
func isBrief(n *node) bool {
	const fewChoices = 16
	return len(n.Get("enum").List()) <= fewChoices && !slices.ContainsFunc(n.Entries(), func(m document.Member) bool {
		return m.Key == "$ref" || slices.Contains(holdsSchema, m.Key) || slices.Contains(holdsSchemas, m.Key) || slices.Contains(holdsNamed, m.Key)
	})
}

// merge adds a keyword to a schema that may have it already. It changes nothing of the document's.
func merge(into *node, key string, value *node) {
	earlier := into.Get(key)
	switch {
	case value.Is(document.Null) && key != "const":
	case key == "required" || key == "allOf":
		items := slices.Clone(earlier.List())
		for _, item := range value.Items {
			if key == "allOf" {
				items = append(items, item)
			} else if !slices.ContainsFunc(items, func(name *node) bool { return name.Text == item.Text }) {
				items = append(items, text(item.Text))
			}
		}
		set(into, key, array(items...))
	case earlier == nil:
		set(into, key, value)
	case slices.Contains(holdsNamed, key):
		both := &node{Kind: document.Map, Members: slices.Clone(earlier.Members)}
		for _, m := range value.Members {
			if other := earlier.Get(m.Key); other != nil {
				m.Value = object("allOf", array(m.Value, other))
			}
			set(both, m.Key, m.Value)
		}
		set(into, key, both)
	case !slices.Contains(annotations, key) && key != "additionalProperties" && !bytes.Equal(earlier.JSON(), value.JSON()):
		merge(into, "allOf", array(object(key, value)))
	}
}
