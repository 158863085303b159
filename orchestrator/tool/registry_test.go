package tool_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// changing is a source whose list the test changes.
type changing struct {
	report func(tool.Report)
	closed int
}

func (c *changing) Open(_ context.Context, report func(tool.Report)) { c.report = report }

func (c *changing) Close() error {
	c.closed++
	return nil
}

func (c *changing) lists(err error, names ...string) {
	report := tool.Report{Err: err}
	for _, name := range names {
		report.Tools = append(report.Tools, tool.Tool{Name: name, Run: echo})
	}
	c.report(report)
}

func listed(set *tool.Set) string {
	var names []string
	for _, t := range set.All() {
		names = append(names, t.Source+"."+t.Name)
	}
	return strings.Join(names, " ")
}

func TestAddTakesAllOrNothing(t *testing.T) {
	var registry tool.Registry
	if err := registry.Add("go", tool.Tool{Name: "a", Run: echo}); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"a", "b", "has space", tool.WithdrawCall, tool.SearchTools} {
		err := registry.Add("more", tool.Tool{Name: "b", Run: echo}, tool.Tool{Name: name, Run: echo})
		if got := listed(registry.Tools()); err == nil || got != "go.a" {
			t.Errorf("adding %q: %v, leaving %s", name, err, got)
		}
	}
}

func TestASourceCannotTakeAnothersName(t *testing.T) {
	var registry tool.Registry
	var early, late changing
	registry.Open(t.Context(), "z", &early)
	registry.Open(t.Context(), "a", &late)
	early.lists(nil, "refund", "old")
	before := registry.Tools()
	late.lists(nil, "refund", "bad name", "own")
	down := errors.New("down")
	early.lists(down, "refund", "new")
	if got := listed(registry.Tools()); got != "a.own z.refund z.new" || registry.Tools().Get("old") != nil {
		t.Errorf("the registry holds %s", got)
	}
	if got := listed(before); got != "z.refund z.old" {
		t.Errorf("an earlier set changed to %s", got)
	}
	if health := registry.Health(); !errors.Is(health[0].Err, down) || len(health[1].Notes) != 2 {
		t.Errorf("health: %+v", health)
	}
	if err := errors.Join(registry.Close(), registry.Close()); err != nil || early.closed != 1 || late.closed != 1 {
		t.Errorf("closed %d and %d times: %v", early.closed, late.closed, err)
	}
}

func TestOfferedTo(t *testing.T) {
	limited := tool.Tool{Access: tool.Access{Groups: []string{"finance"}}}
	for role, want := range map[policy.Role]bool{policy.RoleUser: true, policy.RoleAdmin: true, policy.RoleAuditor: false, "": false} {
		if limited.OfferedTo(policy.User{Role: role, Groups: []string{"finance"}}) != want || limited.OfferedTo(policy.User{Role: role}) {
			t.Errorf("wrong for the role %q", role)
		}
	}
}

func TestAFaultySchemaLateInAHugeSourceAcceptsNothing(t *testing.T) {
	var registry tool.Registry
	var source changing
	registry.Open(t.Context(), "huge", &source)
	faulty := []byte(`{"type":"text"}`)
	source.report(tool.Report{Tools: []tool.Tool{
		{Name: "early", Run: echo, Parameters: faulty},
		{Name: "long", Run: echo, Parameters: []byte(`{"required":["a"],"description":"` + strings.Repeat("x", 1<<20) + `"}`)},
		{Name: "late", Run: echo, Parameters: faulty},
	}})
	if got := listed(registry.Tools()); got != "huge.long huge.late" {
		t.Fatal(got)
	}
	for _, registered := range registry.Tools().All() {
		if _, err := registered.Accept([]byte(`{}`), policy.User{}); err == nil {
			t.Errorf("%s accepted arguments that do not fit", registered.Name)
		}
		if err := registered.Verify(); (err != nil) != (registered.Name == "late") {
			t.Errorf("%s: %v", registered.Name, err)
		}
	}
}

func TestACompiledToolGivenOtherParametersIsCompiledAgain(t *testing.T) {
	first, _ := tool.Compile(tool.Tool{Name: "a", Run: echo})
	changed := *first
	changed.Parameters = []byte(`{"required":["order"]}`)
	second, _ := tool.Compile(changed)
	if _, err := second.Accept([]byte(`{}`), policy.User{}); err == nil {
		t.Error("the earlier schema was used")
	}
}
