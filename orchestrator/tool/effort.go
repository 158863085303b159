package tool

import (
	"errors"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// The validator cannot be interrupted, and where alternatives lead to the same schemas its work
// doubles at each level. So its steps are counted first, in a walk that can give up.
const (
	freeSteps    = 200_000
	stepsPerByte = 4
)

var errTooLongToCheck = errors.New("these arguments would take too long to check against the tool's schema; nest them less deeply, or simplify the schema")

// effort is how many more times a schema may be applied to a value.
type effort int

func checkEffort(root *jsonschema.Schema, args Arguments) error {
	left := effort(freeSteps + stepsPerByte*len(args.JSON))
	if left.apply(root, args.Values, nil); left < 0 {
		return errTooLongToCheck
	}
	return nil
}

// apply takes the schemas that led to this one for the same value, since the validator stops at a circle.
func (e *effort) apply(s *jsonschema.Schema, value any, via []*jsonschema.Schema) {
	if s == nil || *e < 0 {
		return
	}
	if *e -= effort(1 + len(via)/8); slices.Contains(via, s) {
		return
	}
	if s.Not != nil {
		e.apply(s.Not, value, append(via, s))
	}
	for _, branch := range branches(s) {
		e.apply(branch, value, append(via, s))
	}
	switch v := value.(type) {
	case map[string]any:
		for name, member := range v {
			*e -= effort(len(s.PatternProperties))
			e.apply(s.PropertyNames, name, nil)
			e.apply(s.UnevaluatedProperties, member, nil)
			eachMemberSchema(s, name, func(inner *jsonschema.Schema) { e.apply(inner, member, nil) })
		}
	case []any:
		for i, item := range v {
			e.apply(s.Contains, item, nil)
			e.apply(s.UnevaluatedItems, item, nil)
			e.apply(itemSchema(s, i), item, nil)
		}
	}
}
