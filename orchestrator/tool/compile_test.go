package tool_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

var ann = policy.User{Name: "ann", Role: policy.RoleUser, Email: "ann@example.com"}

func echo(_ context.Context, call tool.Call) (jsontext.Value, error) { return call.Arguments.JSON, nil }

func compile(t rapid.TB, definer tool.Definer) *tool.Tool {
	t.Helper()
	defined, err := definer.Define()
	if err != nil {
		t.Fatal(err)
	}
	if defined.Name = "test"; defined.Run == nil {
		defined.Run = echo
	}
	compiled, err := tool.Compile(defined)
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

// faults lists where a tool finds fault with arguments, as "pointer keyword limit".
func faults(t *testing.T, in *tool.Tool, arguments string) string {
	t.Helper()
	_, err := in.Accept([]byte(arguments), ann)
	problems, ok := errors.AsType[tool.Problems](err)
	if err != nil && !ok {
		t.Fatalf("%s: %v", arguments, err)
	}
	var found []string
	for _, p := range problems {
		found = append(found, strings.TrimSpace(p.Pointer+" "+p.Keyword+" "+p.Limit))
	}
	return strings.Join(found, "; ")
}

func TestValidation(t *testing.T) {
	const amount = `{"properties":{"amount":{"maximum":1000.5}}}`
	for _, tt := range [][3]string{
		{amount, `{"amount":1000.50,"other":1}`, ""},
		{amount, `{"amount":1000.50000000000000000001}`, "/amount maximum 1000.5"},
		{`{"required":["a/b"],"additionalProperties":false}`, `{"z":1}`, "/a~1b required; /z additionalProperties"},
		{`{"properties":{"n":{"type":"integer"},"d":{"format":"date"}}}`, `{"n":"1","d":"soon"}`, "/d format date; /n type integer"},
		{`{"properties":{"id":{"const":9007199254740993}}}`, `{"id":9007199254740992}`, "/id const"},
		// Letter case, wherever the key is declared.
		{amount, `{"amount":1,"Amount":9999}`, "/Amount"},
		{`{"properties":{"sku":{}}}`, `{"ſ\u212Au":1}`, "/ſ\u212Au"},
		{`{"properties":{"a":{},"A":{}}}`, `{"a":1,"A":2}`, ""},
		{`{"properties":{"l":{"items":` + amount + `}}}`, `{"l":[{},{"AMOUNT":1}]}`, "/l/1/AMOUNT"},
		{`{"properties":{"l":{"prefixItems":[` + amount + `]}}}`, `{"l":[{"AMOUNT":1},{"AMOUNT":1}]}`, "/l/0/AMOUNT"},
		{`{"$ref":"#/$defs/a","$defs":{"a":{"anyOf":[` + amount + `]}}}`, `{"Amount":1}`, "/Amount"},
		{`{"additionalProperties":` + amount + `}`, `{"x":{"Amount":1}}`, "/x/Amount"},
		{`{"patternProperties":{"^x":` + amount + `}}`, `{"x":{"Amount":1},"y":{"Amount":1}}`, "/x/Amount"},
		{`{"properties":{"next":{"$ref":"#"}}}`, `{"next":{"next":{"Next":{}}}}`, "/next/next/Next"},
		{`{"required":["amount"]}`, `{"amount":1,"Amount":9999}`, "/Amount"},
	} {
		if got := faults(t, compile(t, tool.Tool{Parameters: jsontext.Value(tt[0])}), tt[1]); got != tt[2] {
			t.Errorf("%s with %s: got %q, want %q", tt[0], tt[1], got, tt[2])
		}
	}
}

func TestFaultyToolsAreRefused(t *testing.T) {
	file := filepath.Join(t.TempDir(), "schema.json")
	if err := os.WriteFile(file, []byte(`{}`), 0o600); err != nil {
		t.Fatal(err)
	}
	for want, faulty := range map[string]tool.Tool{
		"a name has":         {Run: echo},
		"invisible":          {Name: "a\u202eb", Run: echo},
		"no Run":             {Name: "a"},
		"not a level":        {Name: "a", Run: echo, Level: "L4"},
		"only an L1":         {Name: "a", Run: echo, Cache: time.Minute},
		"Schema object":      {Name: "a", Run: echo, Parameters: jsontext.Value(`[]`)},
		"not a usable":       {Name: "a", Run: echo, Parameters: jsontext.Value(`{"type":"text"}`)},
		"usable JSON Schema": {Name: "a", Run: echo, Parameters: tool.JSON(map[string]string{"$ref": "file://" + filepath.ToSlash(file)})},
		"cannot be bound":    {Name: "a", Run: echo, Access: tool.Access{Bind: map[string]string{"a": "user.age"}}},
	} {
		if _, err := tool.Compile(faulty); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if got := compile(t, tool.Tool{}); got.Level != tool.L3 || got.Timeout != tool.DefaultTimeout {
		t.Errorf("the defaults are %s and %s", got.Level, got.Timeout)
	}
}

var bound = tool.Tool{
	Parameters: jsontext.Value(`{"properties":{"owner":{"type":"string"},"n":{"maximum":9007199254740993}},"required":["owner","n"]}`),
	Access:     tool.Access{Bind: map[string]string{"owner": "user.email"}},
}

func TestBoundArgumentsComeFromTheAccount(t *testing.T) {
	in := compile(t, bound)
	if got := string(in.Offered()); got != `{"properties":{"n":{"maximum":9007199254740993}},"required":["n"]}` {
		t.Errorf("offered %s", got)
	}
	args, err := in.Accept([]byte(`{"owner":"eve","OWNER":"eve","n":0.10}`), ann)
	if err != nil || string(args.JSON) != `{"n":0.10,"owner":"ann@example.com"}` || args.Values["owner"] != ann.Email {
		t.Errorf("got %s, %v", args.JSON, err)
	}
	if _, err := in.Accept([]byte(`{"owner":"eve","n":1}`), policy.User{Name: "bob"}); err == nil {
		t.Error("an account with no email was accepted")
	}
}

func TestAPanickingCheckRefuses(t *testing.T) {
	in := compile(t, tool.Tool{Check: func(tool.Arguments) error { panic("oops") }})
	if _, err := in.Accept([]byte(`{}`), ann); err == nil {
		t.Error("the arguments were accepted")
	}
}

func TestRecallGivesBackTheDefinition(t *testing.T) {
	full := bound
	full.Target, full.Preview, full.Idempotent = "https://example.com/?key=hush", echo, true
	full.Display = tool.Display{Summary: tool.Text{"zh": "退款", "en": "Refund"}, Fields: map[string]tool.Field{"n": {Currency: "CNY", Secret: true}}}
	full.Examples = []tool.Example{{Phrase: "refund", Arguments: jsontext.Value(`{"n":0.10}`)}}
	full.Undo = &tool.Undo{Tool: "back", Arguments: map[string]string{"n": "/arguments/n"}}
	original := compile(t, full)
	recalled, err := tool.Recall(original.Definition())
	if err != nil {
		t.Fatal(err)
	}
	if string(tool.JSON(recalled)) != string(tool.JSON(original)) || recalled.Fingerprint() != original.Fingerprint() ||
		string(recalled.Offered()) != string(original.Offered()) || recalled.Run != nil {
		t.Errorf("%s came back as %s", original.Definition(), tool.JSON(recalled))
	}
	if strings.Contains(string(original.Definition()), "hush") || compile(t, full).Fingerprint() != original.Fingerprint() {
		t.Errorf("the definition holds the target, or is unstable: %s", original.Definition())
	}
	for what, change := range map[string]func(*tool.Tool){
		"target":  func(t *tool.Tool) { t.Target += "2" },
		"level":   func(t *tool.Tool) { t.Level = tool.L2 },
		"preview": func(t *tool.Tool) { t.Preview = nil },
		"display": func(t *tool.Tool) { t.Display.Summary = nil },
	} {
		changed := full
		if change(&changed); compile(t, changed).Fingerprint() == original.Fingerprint() {
			t.Errorf("the fingerprint ignores the %s", what)
		}
	}
}

func TestAnUnknownCurrencyIsRefused(t *testing.T) {
	display := tool.Display{Fields: map[string]tool.Field{"cents": {Currency: "RMB", Minor: true}}}
	if _, err := tool.Compile(tool.Tool{Name: "refund", Run: echo, Display: display}); err == nil || !strings.Contains(err.Error(), "CNY") {
		t.Errorf("got %v", err)
	}
}
