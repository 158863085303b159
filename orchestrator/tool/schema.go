package tool

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// Problem is one thing wrong with some arguments.
type Problem struct {
	Pointer string `json:"pointer"` // JSON Pointer to the value; empty for the whole object
	Message string `json:"message"` // in English
	// Keyword is the schema keyword that failed, or "locked", and Limit what it asks for. A page words them in its own language.
	Keyword string `json:"keyword,omitzero"`
	Limit   string `json:"limit,omitzero"`
}

// Problems is the error for arguments that parse but do not fit.
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = cmp.Or(strings.TrimPrefix(p.Pointer, "/"), "arguments") + ": " + p.Message
	}
	return strings.Join(lines, "; ")
}

const maxProblems = 20

// Schema is a compiled JSON Schema.
type Schema struct{ root *jsonschema.Schema }

// CompileSchema compiles a schema that refers to nothing outside itself.
func CompileSchema(text jsontext.Value) (Schema, error) {
	const location = "tool:///parameters" // a path, so that a reference to another file fails to load
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return Schema{}, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	compiler.AssertFormat()
	if err := compiler.AddResource(location, doc); err != nil {
		return Schema{}, err
	}
	root, err := compiler.Compile(location)
	return Schema{root}, err
}

// Validate returns Problems unless the arguments fit, or another error if finding out would take too long.
func (s Schema) Validate(args Arguments) error {
	if err := checkEffort(s.root, args); err != nil {
		return err
	}
	problems := miscased(nil, []*jsonschema.Schema{s.root}, args.Values, "")
	var invalid *jsonschema.ValidationError
	if len(problems) == 0 && errors.As(s.root.Validate(args.Values), &invalid) {
		problems = explain(nil, invalid)
	}
	if len(problems) == 0 {
		return nil
	}
	slices.SortStableFunc(problems, func(a, b Problem) int { return cmp.Compare(a.Pointer, b.Pointer) })
	return problems[:min(len(problems), maxProblems)]
}

var english = message.NewPrinter(language.English)

// bounds replaces the validator's wording ("got 0, want 0"), which people and models misread.
var bounds = map[string]string{
	"minimum": "must be at least %s", "exclusiveMinimum": "must be greater than %s",
	"maximum": "must be at most %s", "exclusiveMaximum": "must be less than %s",
	"minLength": "must have at least %s characters", "maxLength": "must have at most %s characters",
	"minItems": "must have at least %s items", "maxItems": "must have at most %s items",
}

func explain(problems Problems, e *jsonschema.ValidationError) Problems {
	if len(e.Causes) > 0 {
		for _, cause := range e.Causes {
			problems = explain(problems, cause)
		}
		return problems
	}
	var at jsontext.Pointer
	for _, name := range e.InstanceLocation {
		at = at.AppendToken(name)
	}
	each := func(names []string, keyword, says string) Problems {
		for _, name := range names {
			problems = append(problems, Problem{Pointer: string(at.AppendToken(name)), Message: says, Keyword: keyword})
		}
		return problems
	}
	switch k := e.ErrorKind.(type) {
	case *kind.Required:
		return each(k.Missing, "required", "is required")
	case *kind.AdditionalProperties:
		return each(k.Properties, "additionalProperties", "is not a parameter of this tool")
	}
	p := Problem{Pointer: string(at), Message: e.ErrorKind.LocalizedString(english), Limit: limitOf(e.ErrorKind)}
	if path := e.ErrorKind.KeywordPath(); len(path) > 0 {
		p.Keyword = path[0]
	}
	if wording := bounds[p.Keyword]; wording != "" {
		p.Message = fmt.Sprintf(wording, p.Limit)
	}
	return append(problems, p)
}

func limitOf(failed jsonschema.ErrorKind) string {
	switch k := failed.(type) {
	case *kind.Minimum:
		return decimal(k.Want)
	case *kind.Maximum:
		return decimal(k.Want)
	case *kind.ExclusiveMinimum:
		return decimal(k.Want)
	case *kind.ExclusiveMaximum:
		return decimal(k.Want)
	case *kind.MinLength:
		return strconv.Itoa(k.Want)
	case *kind.MaxLength:
		return strconv.Itoa(k.Want)
	case *kind.MinItems:
		return strconv.Itoa(k.Want)
	case *kind.MaxItems:
		return strconv.Itoa(k.Want)
	case *kind.Type:
		return strings.Join(k.Want, ", ")
	case *kind.Format:
		return k.Want
	}
	return ""
}

func decimal(r *big.Rat) string {
	digits, _ := r.FloatPrec()
	return r.FloatString(digits)
}
