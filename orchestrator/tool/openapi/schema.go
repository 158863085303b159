package openapi

import (
	"bytes"
	"cmp"
	"errors"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/countersign-dev/countersign/internal/document"
)

// Roughly how many bytes one operation's schema may have, with references written out and with each written once.
const (
	inlineBudget = 32 << 10
	sharedBudget = 96 << 10
)

var errTooLarge = errors.New("its schema is too large to offer to a model; make it an HTTP tool with the parameters that you need")

// converter turns one operation's schemas into JSON Schema 2020-12 that stands alone.
type converter struct {
	*spec
	share    bool     // a reference is written out only the first time
	open     []string // the references that may not be written out now
	deferred []string // the references that $defs must hold
	budget   int
	err      error
}

func newConverter(s *spec, share bool) *converter {
	if share {
		return &converter{spec: s, share: true, budget: sharedBudget}
	}
	return &converter{spec: s, budget: inlineBudget}
}

func (c *converter) spend(size int) bool {
	if c.budget -= size; c.budget < 0 {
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
			schema.Members[i].Value = c.convert(object("anyOf", m.Value))
		case slices.Contains(holdsSchema, m.Key):
			schema.Members[i].Value = c.convert(m.Value)
		case slices.Contains(holdsSchemas, m.Key):
			parts := array()
			for _, part := range m.Value.Items {
				parts.Items = append(parts.Items, c.convert(part))
			}
			schema.Members[i].Value = parts
		case slices.Contains(holdsNamed, m.Key):
			schema.Members[i].Value = c.convertNamed(schema, m.Value)
		default:
			c.spend(len(m.Key) + len(m.Value.JSON()))
		}
	}
	if !c.share {
		c.open = c.open[:depth]
	}
	c.modernize(schema)
	// The tool's definition must not change when a document is merely saved in another order.
	slices.SortFunc(schema.Members, func(a, b document.Member) int { return slices.Index(keywords, a.Key) - slices.Index(keywords, b.Key) })
	return schema
}

// convertNamed leaves out what only the server writes.
func (c *converter) convertNamed(parent, named *node) *node {
	converted := &node{Kind: document.Map, Members: make([]document.Member, 0, len(named.Members))}
	for _, m := range named.Members {
		if !c.readOnly(m.Value, 0) && c.spend(len(m.Key)) {
			converted.Members = append(converted.Members, document.Member{Key: m.Key, Value: c.convert(m.Value)})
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
	case !slices.Contains(c.open, ref):
		c.open = append(c.open, ref)
		c.gather(into, target)
	case into.Get("$ref") != nil:
		merge(into, "allOf", array(object("$ref", text(ref))))
	default:
		if !slices.Contains(c.deferred, ref) {
			c.deferred = append(c.deferred, ref)
		}
		set(into, "$ref", text("#/$defs/"+definitionName(ref, slices.Index(c.deferred, ref))))
	}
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

// definitions converts the schemas that were left as references. It is nil if there are none.
func (c *converter) definitions() (all *node) {
	for i := 0; i < len(c.deferred); i++ { // converting one may defer more
		ref := c.deferred[i]
		target, _ := c.lookUp(ref)
		c.open = append(c.open, c.deferred...)
		all = cmp.Or(all, object())
		set(all, definitionName(ref, i), c.convert(target))
	}
	return all
}

func definitionName(ref string, i int) string {
	plain := func(r rune) rune {
		if r < utf8.RuneSelf && (r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r)) {
			return r
		}
		return -1
	}
	return strings.Map(plain, path.Base(ref)) + "_" + strconv.Itoa(i+1)
}
