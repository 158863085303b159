package policy_test

import (
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

var ann = policy.User{Name: "ann", Role: policy.RoleUser, Groups: []string{"desk"}, Email: "ann@example.com"}

var desk = []policy.Rule{
	{Tool: "refund", When: "args.amount > 100000", Deny: "Too large."},
	{Name: "Large refunds", Tool: "refund", When: "args.amount > 1000", Approvers: []string{"finance"}, Quorum: 2, ExcludeRequester: true, Expires: 4 * time.Hour},
	{Tool: "refund", When: "args.amount <= 5", Level: "l2"},
	{Tool: "change_*", Approvers: []string{"requester"}, Grant: time.Hour},
	{Tool: "slow", Expires: time.Minute},
}

func compile(t rapid.TB, rules ...policy.Rule) *policy.Rules {
	t.Helper()
	compiled, err := policy.Compile(rules)
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

func subject(t rapid.TB, name string, level policy.Level, arguments string) policy.Subject {
	t.Helper()
	args, err := tool.ParseArguments([]byte(arguments))
	if err != nil {
		t.Fatal(err)
	}
	return policy.Subject{Tool: name, Level: level, Source: "shop", Arguments: args.Values, User: ann}
}

func TestTheFirstMatchDecides(t *testing.T) {
	const day = policy.DefaultExpiry
	rules := compile(t, desk...)
	for _, tt := range []struct {
		tool      string
		level     policy.Level
		arguments string
		want      policy.Verdict
	}{
		{"refund", "L3", `{"amount":200000}`, policy.Verdict{Level: "L3", Deny: "Too large.", Rule: "args.amount > 100000", Expires: day}},
		{"refund", "L3", `{"amount":1000.01}`, policy.Verdict{Level: "L3", Rule: "Large refunds", Expires: 4 * time.Hour,
			Hold: policy.Hold{Approvers: []string{"finance"}, Quorum: 2, ExcludeRequester: true}}},
		{"refund", "", `{"amount":1000}`, policy.Verdict{Level: "L3", Expires: day}},
		{"refund", "L3", `{"amount":4.5}`, policy.Verdict{Level: "L2", Rule: "args.amount <= 5", Expires: day}},
		{"change_a.b/c", "L1", `{}`, policy.Verdict{Level: "L3", Rule: "change_*", Expires: day,
			Hold: policy.Hold{Approvers: []string{"requester"}, GrantSeconds: 3600}}},
		{"slow", "L1", `{}`, policy.Verdict{Level: "L1", Rule: "slow", Expires: time.Minute}},
	} {
		got := rules.Judge(subject(t, tt.tool, tt.level, tt.arguments))
		if (got.RuleKey == "") != (got.Rule == "") {
			t.Errorf("%s %s: rule %q has key %q", tt.tool, tt.arguments, got.Rule, got.RuleKey)
		}
		if got.RuleKey = ""; !reflect.DeepEqual(got, tt.want) {
			t.Errorf("%s %s: got %+v, want %+v", tt.tool, tt.arguments, got, tt.want)
		}
	}
}

// outcome is "true", "false" or "denied".
func outcome(t rapid.TB, when, arguments string) string {
	t.Helper()
	verdict := compile(t, policy.Rule{When: when, Level: policy.L2}).Judge(subject(t, "refund", policy.L3, arguments))
	if verdict.Deny != "" {
		return "denied"
	}
	return fmt.Sprint(verdict.Level == policy.L2)
}

func TestConditions(t *testing.T) {
	const longID = `{"id":12345678901234567890,"n":5}`
	numbers := func(n int) string { return `{"l":[` + strings.Repeat("1,", n) + `1]}` }
	for _, tt := range [][3]string{
		{`user.name == "ann" && user.role == "user" && "desk" in user.groups && user.email.endsWith("@example.com")`, `{}`, "true"},
		{`tool.name == "refund" && tool.level == "L3" && tool.source == "shop"`, `{}`, "true"},
		{`args.n > 1`, `{}`, "denied"},
		{`args.n > 1`, `{"n":"5"}`, "denied"},
		{`args.n > 1`, `{"n":null}`, "denied"},
		{`args.n`, `{"n":1}`, "denied"},
		{`args.n == null`, `{"n":null}`, "true"},
		{`has(args.n) && args.n > 1`, `{}`, "false"},
		{`args.?n.orValue(0) > 1`, `{}`, "false"},
		{`"订单 1e99" != "" && args.n > -.5 && args.n < 2.5e3`, `{"n":0}`, "true"},
		{`args.n == 0.1`, `{"n":0.10}`, "true"},
		{`args.n == 1000 && args.n >= 1000.0 && args.n % 2 == 0`, `{"n":1.0e3}`, "true"},
		{`args.n > 1000`, `{"n":1000.00000000000000001}`, "denied"},
		{`args.n > 0`, `{"n":0.000000000000000000001e-308}`, "denied"},
		{`args.n > 0`, `{"n":999e308}`, "denied"},
		{`args.n == 9007199254740992`, `{"n":9007199254740993}`, "false"},
		{`args.n == 9007199254740993 && args.n > 0.5`, `{"n":9007199254740993.0}`, "true"},
		{`double(args.n) > 1.0`, `{"n":9007199254740993}`, "denied"},
		{`double(args.n) > 1000`, `{"n":"1000.50"}`, "true"},
		{`double(args.n) > 1000`, `{"n":"1000.00000000000000001"}`, "denied"},
		{`double(args.n) > 1000`, `{"n":"NaN"}`, "denied"},
		{`args.n == 5 && has(args.id) && size(args) == 2`, longID, "true"},
		{`args.id == 1`, longID, "denied"},
		{`1 != args.id`, longID, "denied"},
		{`args.id in [1, 2]`, longID, "denied"},
		{`args == {"id": 1, "n": 5}`, longID, "denied"},
		{`args.l == [1]`, `{"l":[1e30]}`, "denied"},
		{`args.l.exists(x, x.n > 5)`, `{"l":[{"n":1},{"n":1e30}]}`, "denied"},
		{`args.l.exists(x, x.n > 5)`, `{"l":[{"n":6,"id":1e30}]}`, "true"},
		{`args.price * args.count == 0.3 && args.price + 0.2 - 0.3 == 0`, `{"price":0.1,"count":3}`, "true"},
		{`args.part / args.whole > 0.5`, `{"part":2,"whole":3}`, "true"},
		{`args.part / args.whole > 0.5`, `{"part":2,"whole":0}`, "denied"},
		{`args.n + 1000 > 1000`, `{"n":1e-20}`, "denied"},
		{`args.n * 2 > 0`, `{"n":9223372036854775807}`, "denied"},
		{`(args.a + "b").lowerAscii() == "ab"`, `{"a":"A"}`, "true"},
		{`args.l.all(x, x > 0) && args.l.map(x, x * 2).size() > 0`, numbers(5000), "true"},
		{`args.l.all(x, args.l.all(y, x <= y))`, numbers(5000), "denied"},
	} {
		if got := outcome(t, tt[0], tt[1]); got != tt[2] {
			t.Errorf("%s with %.60s: %s, want %s", tt[0], tt[1], got, tt[2])
		}
	}
}

func TestAComparisonIsTrueOrDenied(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.SampledFrom([]string{"1000", "0.1", "37.25", "9007199254740992", "9223372036854775807"}).Draw(t, "limit")
		number := rapid.OneOf(
			rapid.StringMatching(`-?(0|1000|999|37|900719925474099[123]|922337203685477580[78])(\.(0{0,18}|9{0,18}|25)[0-9])?`),
			rapid.StringMatching(`[1-9][0-9]{0,20}(e-?[0-9]{1,2})?`),
		).Draw(t, "number")
		order := rapid.IntRange(-1, 1).Draw(t, "order")
		x, _ := new(big.Rat).SetString(number)
		y, _ := new(big.Rat).SetString(limit)
		got := outcome(t, "args.n "+[]string{"<", "==", ">"}[order+1]+limit, `{"n":`+number+`}`)
		short := len(number) <= 15 && !strings.Contains(number, "e")
		if got != fmt.Sprint(x.Cmp(y) == order) && (got != "denied" || short) {
			t.Fatalf("got %s", got)
		}
	})
}

func TestMistakesNameTheirRuleAndKey(t *testing.T) {
	self := []string{policy.Requester}
	for key, rules := range map[string][]policy.Rule{
		"":     {{Tool: "a"}, {Name: "n", Tool: "a", When: "true"}},
		"tool": {{}, {Level: "L2"}},
		"when": {
			{When: "args.a >", Deny: "no"}, {When: "amount > 1", Deny: "no"}, {When: "user.nmae == 'a'", Deny: "no"},
			{When: "user.name", Deny: "no"}, {When: "user.name == 1", Deny: "no"}, {When: "args.a.matches('(')", Deny: "no"},
			{When: "args.a > 9007199254740992.0", Deny: "no"}, {When: "args.b == '订单' ||\n args.a > -1000.00000000000000001", Deny: "no"},
		},
		"deny":              {{Tool: "a", Deny: "no", Quorum: 2}, {Tool: "a", Deny: "no", Level: "L3"}},
		"level":             {{Tool: "a", Level: "L1"}, {Tool: "a", Level: "L4"}, {Tool: "a", Level: "L2", ExcludeRequester: true}},
		"approvers":         {{Tool: "a", Approvers: []string{" "}}},
		"quorum":            {{Tool: "a", Quorum: -1}, {Tool: "a", Quorum: 2, Approvers: self}},
		"exclude_requester": {{Tool: "a", ExcludeRequester: true, Approvers: self}},
		"expires":           {{Tool: "a", Expires: 30}},
		"grant":             {{Tool: "a", Grant: -time.Hour}, {Tool: "a", Grant: time.Hour, Quorum: 2}, {Tool: "a", Grant: time.Hour, Level: "L2"}},
	} {
		for _, rule := range rules {
			rule.Line = 7
			_, err := policy.Compile([]policy.Rule{desk[0], rule})
			if e, ok := errors.AsType[*policy.RuleError](err); !ok || e.Index != 1 || e.Line != 7 || e.Key != key || e.Remedy == "" {
				t.Errorf("%#v: got %v, want a fault in %q", rule, err, key)
			}
		}
	}
}

func TestExplain(t *testing.T) {
	rules := compile(t, desk[3], desk[0], desk[1], desk[2])
	for arguments, want := range map[string][]string{
		`{"amount":2000}`: {"it is for change_*", "args.amount > 100000 is false", "args.amount > 1000 is true!"},
		`{}`:              {"it is for change_*", "args.amount > 100000 could not be evaluated: no such key: amount!"},
	} {
		call := subject(t, "refund", policy.L3, arguments)
		explained := rules.Explain(call)
		var got []string
		for _, step := range explained.Steps {
			got = append(got, step.Why+map[bool]string{true: "!"}[step.Decided])
		}
		if !slices.Equal(got, want) || !reflect.DeepEqual(explained.Verdict, rules.Judge(call)) {
			t.Errorf("%s: got %q and %+v", arguments, got, explained.Verdict)
		}
	}
}

func TestReview(t *testing.T) {
	rules := compile(t, append(slices.Clone(desk), policy.Rule{Tool: "change_address", Deny: "No."})...)
	users := []policy.User{ann, {Name: "auditor", Role: policy.RoleAuditor, Groups: []string{"finance"}}}
	for finance, want := range []string{"but 0 of", "but 1 of", "exactly 2", ""} {
		warnings := rules.Review([]string{"refund", "change_address"}, users)
		got := fmt.Sprint(warnings)
		if !strings.Contains(got, want) || strings.Contains(got, "rule 2, quorum") != (want != "") || strings.Contains(got, "rule 4") ||
			!strings.Contains(got, "rule 5, tool: no known tool") || !strings.Contains(got, "rule 6, tool: earlier rules") {
			t.Errorf("with %d in finance: %s", finance, got)
		}
		users = append(users, policy.User{Name: fmt.Sprint("f", finance), Role: policy.RoleUser, Groups: []string{"finance"}})
	}
	if got := rules.Groups(); !slices.Equal(got, []string{"finance"}) {
		t.Errorf("groups: %q", got)
	}
}

func TestKeysFollowContentAndOrder(t *testing.T) {
	moved, changed := desk[1], desk[1]
	moved.Line, changed.Quorum = 99, 3
	key := func(rules ...policy.Rule) string { return compile(t, rules...).Key() }
	if was := key(desk[0], desk[1]); was != key(desk[0], moved) || was == key(desk[0], changed) || was == key(desk[1], desk[0]) {
		t.Error("the key must change with content and order, and not with lines")
	}
	call := subject(t, "refund", policy.L3, `{"amount":2000}`)
	ruleKey := func(rules ...policy.Rule) string { return compile(t, rules...).Judge(call).RuleKey }
	if was := ruleKey(desk...); was != ruleKey(moved) || was == ruleKey(changed) {
		t.Error("a rule's key must change with that rule alone")
	}
}

func TestMatchAgreesWithARegexp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern := rapid.StringMatching(`[a单./*?\[]{0,6}`).Draw(t, "pattern")
		name := rapid.StringMatching(`[a单./*\[]{0,6}`).Draw(t, "name")
		expression := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern))
		if got := policy.Match(pattern, name); got != regexp.MustCompile("^"+expression+"$").MatchString(name) {
			t.Fatalf("got %t", got)
		}
	})
}

func BenchmarkJudge(b *testing.B) {
	rules, call := compile(b, desk...), subject(b, "refund", policy.L3, `{"order":"A1","amount":37.25}`)
	for b.Loop() {
		rules.Judge(call)
	}
}
