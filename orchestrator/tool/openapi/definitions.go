package openapi

import (
	"cmp"
	"path"
	"regexp"
	"strings"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// definition is a schema that references lead to, converted once for all operations.
type definition struct {
	tool.Member // as it stands in $defs
	*converter
	whole int // its cost with every reference written out; 0 until known
}

func (s *spec) definition(ref string) *definition {
	if s.converted[ref] == nil {
		c := &converter{spec: s, share: true}
		schema := c.convert(object("$ref", text(ref)))
		s.converted[ref] = &definition{Member: tool.Member{Name: s.definitionName(ref), Value: schema.JSON()}, converter: c}
	}
	return s.converted[ref]
}

// writtenOut is the cost of some references written out, other than those of a definition to itself.
// A circle of several definitions counts as over inlineBudget.
func (s *spec) writtenOut(refs []string, self string) (cost int) {
	for _, ref := range refs {
		if ref == self {
			continue
		}
		d := s.definition(ref)
		if d.whole == 0 {
			d.whole = inlineBudget + 1
			d.whole = d.cost + s.writtenOut(d.refs, ref)
		}
		if cost += d.whole; cost > inlineBudget {
			break
		}
	}
	return cost
}

// definitions lists all that the converted schemas lead to. A model gets a tool's schema by itself,
// so each operation needs a copy.
func (c *converter) definitions() (all []tool.Member) {
	listed := map[string]bool{}
	for i := 0; i < len(c.refs) && c.err == nil; i++ {
		if ref := c.refs[i]; !listed[ref] {
			d := c.definition(ref)
			listed[ref], all = true, append(all, d.Member)
			c.refs, c.secrets, c.err = append(c.refs, d.refs...), append(c.secrets, d.secrets...), cmp.Or(c.err, d.err)
			c.spend(d.cost)
		}
	}
	return all
}

var notInDefinitionName = regexp.MustCompile(`[^\w.-]+`)

// definitionName is the schema's own where that is safe in a $ref and sure to be unique.
func (s *spec) definitionName(ref string) string {
	home := "#/components/schemas/"
	if s.swagger() {
		home = "#/definitions/"
	}
	name := notInDefinitionName.ReplaceAllString(path.Base(ref), "")
	if own, atHome := strings.CutPrefix(ref, home); atHome && own == name {
		return name
	}
	return name + "_" + tool.Hash([]byte(ref))[:10]
}
