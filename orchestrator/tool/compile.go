package tool

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/policy"
)

// The names of the orchestrator's own tools, which no other tool may take.
const (
	WithdrawCall = "withdraw_call"
	SearchTools  = "search_tools"
)

const maxNameBytes = 256

type compiled struct {
	schema      func() (Schema, error)
	schemaText  jsontext.Value // what schema is compiled from
	offered     jsontext.Value
	definition  jsontext.Value
	fingerprint string
	keywords    func() map[string]float64
}

// Compile checks a tool and fills in its defaults. The result must not be changed.
func Compile(t Tool) (*Tool, error) {
	prepared, err := prepare(t)
	if err == nil {
		err = prepared.Verify()
	}
	if err != nil {
		return nil, err
	}
	return prepared, nil
}

// prepare is Compile without its costly part: the schema is compiled when it is first needed.
func prepare(t Tool) (*Tool, error) {
	if err := t.compile(); err != nil {
		return nil, fmt.Errorf("tool %q: %w", t.Name, err)
	}
	return &t, nil
}

// Verify reports a faulty schema, with which no arguments are accepted. Only the tools of a very
// large source are registered before this is known.
func (t *Tool) Verify() error {
	if _, err := t.schema(); err != nil {
		return fmt.Errorf("tool %q: its parameters are not a usable JSON Schema: %w", t.Name, err)
	}
	return nil
}

func (t *Tool) compile() (err error) {
	if t.Name == "" || len(t.Name) > maxNameBytes || strings.ContainsFunc(t.Name, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) }) {
		return fmt.Errorf("a name has 1 to %d bytes, with no spaces or invisible characters", maxNameBytes)
	}
	if t.Run == nil {
		return errors.New("it has no Run function")
	}
	if err := t.Level.UnmarshalText([]byte(cmp.Or(t.Level, L3))); err != nil {
		return err
	}
	if t.Cache > 0 && t.Level != L1 {
		return errors.New("only an L1 tool can be cached; remove cache")
	}
	for name, f := range t.Display.Fields {
		if _, ok := f.Money(); !ok && f.Currency != "" { // else 2500 cents would read 2500
			return fmt.Errorf("the currency of %s, %q, is not an ISO 4217 code; use one such as CNY or USD", name, f.Currency)
		}
	}
	t.Timeout = cmp.Or(t.Timeout, DefaultTimeout)
	if t.Parameters = t.Parameters.Clone(); len(t.Parameters) == 0 {
		t.Parameters = jsontext.Value(`{"type":"object","properties":{}}`)
	}
	if err := t.Parameters.Compact(); err != nil || t.Parameters.Kind() != '{' {
		return errors.New("its parameters are not a JSON Schema object")
	}
	if text := t.Parameters; !bytes.Equal(text, t.schemaText) {
		t.schemaText, t.schema = text, sync.OnceValues(func() (Schema, error) { return CompileSchema(text) })
	}
	if t.offered, err = t.withoutBound(); err != nil {
		return err
	}
	t.definition, err = json.Marshal(struct {
		Tool     *Tool  `json:",embed"`
		Target   string `json:"target_hash"`
		Previews bool   `json:"previews,omitzero"`
	}{t, Hash([]byte(t.Target)), t.Preview != nil}, json.Deterministic(true))
	t.fingerprint = Hash(t.definition)
	t.indexKeywords()
	return err
}

// Hash names content by 128 bits of its SHA-256.
func Hash(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:16])
}

// Definition is the tool's JSON form.
func (t *Tool) Definition() jsontext.Value { return t.definition }

// Fingerprint is the Hash of the tool's Definition.
func (t *Tool) Fingerprint() string { return t.fingerprint }

// Offered is the schema that a model gets: Parameters without the bound arguments.
func (t *Tool) Offered() jsontext.Value { return t.offered }

// Recall reads a kept Definition. The tool describes past calls and cannot run.
func Recall(definition jsontext.Value) (t *Tool, err error) {
	t = &Tool{compiled: compiled{definition: definition, fingerprint: Hash(definition)}}
	if err := json.Unmarshal(definition, t); err != nil {
		return nil, err
	}
	t.offered, err = t.withoutBound()
	return t, err
}

// Accept turns the text of some arguments into the one form that is shown, judged and run.
// When they parse but do not fit, it returns them beside the error.
func (t *Tool) Accept(text []byte, asking policy.User) (Arguments, error) {
	args, err := ParseArguments(text)
	if err == nil && len(t.Access.Bind) > 0 {
		args, err = t.bind(args, asking)
	}
	if err == nil {
		err = t.validate(args)
	}
	if err == nil && t.Check != nil {
		err = t.check(args)
	}
	return args, err
}

func (t *Tool) validate(args Arguments) error {
	schema, err := t.schema()
	if err != nil {
		return errors.New("this tool's schema is faulty, so it cannot be used; ask an admin to run countersign check")
	}
	return schema.Validate(args)
}

func (t *Tool) check(args Arguments) (err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("the tool failed while checking them")
		}
	}()
	return t.Check(args)
}

var bindable = map[string]func(policy.User) string{
	"user.name":  func(u policy.User) string { return u.Name },
	"user.email": func(u policy.User) string { return u.Email },
	"user.role":  func(u policy.User) string { return string(u.Role) },
}

func (t *Tool) bind(args Arguments, asking policy.User) (Arguments, error) {
	members := Members(args.JSON)
	for _, name := range slices.Sorted(maps.Keys(t.Access.Bind)) {
		value := bindable[t.Access.Bind[name]](asking)
		if value == "" {
			return args, fmt.Errorf("this tool needs %s, which the account lacks; ask an admin to set it", t.Access.Bind[name])
		}
		members = slices.DeleteFunc(members, func(m Member) bool { return strings.EqualFold(m.Name, name) })
		members = append(members, Member{name, String(value)})
	}
	return ParseArguments(Object(members))
}

func (t *Tool) withoutBound() (jsontext.Value, error) {
	if len(t.Access.Bind) == 0 {
		return t.Parameters, nil
	}
	for name, source := range t.Access.Bind {
		if bindable[source] == nil {
			return nil, fmt.Errorf("%s cannot be bound to %q; use user.name, user.email or user.role", name, source)
		}
	}
	bound := func(name string) bool { return t.Access.Bind[name] != "" }
	members := Members(t.Parameters)
	for i, m := range members {
		var required []string
		switch {
		case m.Name == "properties":
			members[i].Value = Object(slices.DeleteFunc(Members(m.Value), func(p Member) bool { return bound(p.Name) }))
		case m.Name == "required" && json.Unmarshal(m.Value, &required) == nil:
			members[i].Value = JSON(slices.DeleteFunc(required, bound))
		}
	}
	return Object(members), nil
}
