package tool

import (
	"context"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"github.com/invopop/jsonschema"

	"github.com/countersign-dev/countersign/orchestrator/policy"
)

// Definer is a Tool or a Func.
type Definer interface {
	Define() (Tool, error)
}

// Define implements Definer.
func (t Tool) Define() (Tool, error) { return t, nil }

// Func is a tool written as a typed function. The struct In supplies the schema: a field is
// required unless it is tagged omitempty or omitzero. The other fields are as in Tool.
type Func[In, Out any] struct {
	Name        string
	Description string
	Level       policy.Level
	Display     Display
	Examples    []Example
	Undo        *Undo
	Access      Access
	Idempotent  bool
	Timeout     time.Duration
	Cache       time.Duration

	Run     func(ctx context.Context, call Call, in In) (Out, error)
	Preview func(ctx context.Context, call Call, in In) (Change, error)
	View    func(out Out) Component
}

// Define implements Definer.
func (f Func[In, Out]) Define() (Tool, error) {
	parameters, err := reflectSchema(reflect.TypeFor[In]())
	if err != nil {
		return Tool{}, fmt.Errorf("tool %q: %w", f.Name, err)
	}
	t := Tool{
		Name: f.Name, Description: f.Description, Level: f.Level, Parameters: parameters,
		Display: f.Display, Examples: f.Examples, Undo: f.Undo, Access: f.Access,
		Idempotent: f.Idempotent, Timeout: f.Timeout, Cache: f.Cache,
		Run: typed(f.Run), Preview: typed(f.Preview), Check: fits[In],
	}
	if f.View != nil {
		t.View = func(result jsontext.Value) Component {
			var out Out
			if json.Unmarshal(result, &out, jsonv1.DefaultOptionsV1(), keepDigits) != nil {
				return nil
			}
			return f.View(out)
		}
	}
	return t, nil
}

// fits refuses what the schema allows and the Go type cannot hold, such as 300 for an int8.
func fits[In any](args Arguments) error {
	_, err := decode[In](args)
	if misfit, ok := errors.AsType[*json.SemanticError](err); ok {
		return Problems{{Pointer: string(misfit.JSONPointer), Message: fmt.Sprintf("cannot be read as %v", misfit.GoType)}}
	}
	return err
}

func decode[In any](args Arguments) (in In, err error) {
	err = json.Unmarshal(args.JSON, &in, jsonv1.FormatDurationAsNano(true), keepDigits)
	return in, err
}

func typed[In, Out any](run func(context.Context, Call, In) (Out, error)) Handler {
	if run == nil {
		return nil
	}
	return func(ctx context.Context, call Call) (jsontext.Value, error) {
		in, err := decode[In](call.Arguments)
		if err != nil {
			return nil, err
		}
		out, err := run(ctx, call, in)
		if err != nil {
			return nil, err
		}
		// Struct tags mean what they do in encoding/json, but a nil list reads better as [] than as null.
		result, err := json.Marshal(out, jsonv1.DefaultOptionsV1(), json.FormatNilSliceAsNull(false), jsontext.EscapeForHTML(false), keepDigits)
		if err != nil {
			return nil, fmt.Errorf("%w: the tool ran, but its result is not JSON: %w", ErrUnknown, err)
		}
		return result, nil
	}
}

func reflectSchema(in reflect.Type) (_ jsontext.Value, err error) {
	defer func() {
		if cause := recover(); cause != nil { // the reflector's only way to refuse a type
			err = fmt.Errorf("its arguments have no schema (%v); tag that field json:\"-\"", cause)
		}
	}()
	if in.Kind() != reflect.Struct {
		return nil, fmt.Errorf("its arguments are a %v; make them a struct", in)
	}
	// Inlining a recursive type overflows the stack, so such a type keeps its references.
	inline := !recursive(in, nil)
	reflector := jsonschema.Reflector{Anonymous: true, DoNotReference: inline, Mapper: numberSchema, Namer: definitionName}
	schema := reflector.ReflectFromType(in)
	if !inline && in.Name() != "" {
		root := *schema.Definitions[definitionName(in)]
		root.Definitions = schema.Definitions
		schema = &root
	}
	schema.Version = ""
	return schema.MarshalJSON()
}

func numberSchema(t reflect.Type) *jsonschema.Schema {
	if t == reflect.TypeFor[stdjson.Number]() {
		return &jsonschema.Schema{Type: "number"}
	}
	return nil
}

// definitionName is safe in a $ref, and differs between packages and between uses of a generic type.
func definitionName(t reflect.Type) string {
	if t.Name() == "" {
		return ""
	}
	name, _, _ := strings.Cut(t.Name(), "[")
	return name + "_" + Hash([]byte(t.PkgPath() + "." + t.Name()))[:6]
}

func recursive(t reflect.Type, within []reflect.Type) bool {
	if slices.Contains(within, t) {
		return true
	}
	within = append(within, t)
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return recursive(t.Elem(), within)
	case reflect.Struct:
		for field := range t.Fields() {
			if (field.IsExported() || field.Anonymous) && field.Tag.Get("json") != "-" && recursive(field.Type, within) {
				return true
			}
		}
	}
	return false
}
