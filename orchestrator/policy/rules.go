package policy

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

// Rules is a compiled list of rules, safe for concurrent use. A nil *Rules is empty.
type Rules struct {
	list []compiledRule
	key  string
}

type compiledRule struct {
	Rule
	condition *condition // nil if the rule has none
	key       string
}

// Compile checks rules and prepares their conditions. Its error is a *RuleError.
func Compile(rules []Rule) (*Rules, error) {
	compiled := &Rules{}
	for i, rule := range rules {
		c, fault := compileRule(rule)
		if fault != nil {
			fault.Index, fault.Line = i, rule.Line
			return nil, fault
		}
		compiled.list, compiled.key = append(compiled.list, c), digest(compiled.key+c.key)
	}
	return compiled, nil
}

func compileRule(r Rule) (c compiledRule, fault *RuleError) {
	r.Tool, r.When, r.Approvers = strings.TrimSpace(r.Tool), strings.TrimSpace(r.When), slices.Clone(r.Approvers)
	if r.Level.UnmarshalText([]byte(r.Level)) != nil {
		return c, mistake("level", fmt.Sprintf("%q is not a level", r.Level), "use L2 or L3")
	}
	if fault = r.check(); fault == nil && r.When != "" {
		c.condition, fault = compileCondition(r.When)
	}
	if r.namesPeople() {
		r.Level = L3
	}
	c.Rule = r
	c.key = digest(fmt.Sprintf("%q %q %q %q %q %q %d %t %d %d",
		r.Name, r.Tool, r.When, r.Deny, r.Level, r.Approvers, r.Quorum, r.ExcludeRequester, r.Expires, r.Grant))
	return c, fault
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

func (rs *Rules) all() []compiledRule {
	if rs == nil {
		return nil
	}
	return rs.list
}

// Key changes when any rule does, or their order. It is empty when there are no rules.
func (rs *Rules) Key() string {
	if rs == nil {
		return ""
	}
	return rs.key
}

// List returns the rules in their order.
func (rs *Rules) List() (rules []Rule) {
	for _, r := range rs.all() {
		rules = append(rules, r.Rule)
	}
	return rules
}

// Groups lists, sorted, the groups that the rules name as approvers.
func (rs *Rules) Groups() (groups []string) {
	for _, r := range rs.all() {
		groups = append(groups, r.Approvers...)
	}
	slices.Sort(groups)
	return slices.DeleteFunc(slices.Compact(groups), func(name string) bool { return name == Requester })
}

// Judge implements Judge.
func (rs *Rules) Judge(s Subject) Verdict { return rs.judge(s, nil) }

// Explanation is a verdict and how it was reached.
type Explanation struct {
	Steps   []Step // every rule up to the one that decided
	Verdict Verdict
}

// Step is one rule tried against a call.
type Step struct {
	Index   int // the rule's place in the list, from 0
	Rule    Rule
	Decided bool
	Why     string
}

// Explain is Judge with its working shown.
func (rs *Rules) Explain(s Subject) (e Explanation) {
	e.Verdict = rs.judge(s, &e.Steps)
	return e
}

func (rs *Rules) judge(s Subject, steps *[]Step) Verdict {
	s.Level = cmp.Or(s.Level, L3)
	var variables map[string]any
	for i := range rs.all() {
		r := &rs.list[i]
		var err error
		named := r.matchesTool(s.Tool)
		matched := named
		if named && r.condition != nil {
			if variables == nil {
				variables = variablesOf(s)
			}
			matched, err = r.condition.holds(variables)
		}
		if steps != nil {
			*steps = append(*steps, Step{i, r.Rule, matched || err != nil, r.why(named, matched, err)})
		}
		if err != nil {
			// Passing on to the next rule would let a call dodge this one by breaking it.
			deny := fmt.Sprintf("The rule “%s” could not be checked (%v), so the call is denied.", r, err)
			return Verdict{Level: s.Level, Deny: deny, Rule: r.String(), RuleKey: r.key}
		}
		if matched {
			return Verdict{
				Level: cmp.Or(r.Level, s.Level), Deny: r.Deny, Rule: r.String(), RuleKey: r.key,
				Hold: r.hold(), Expires: cmp.Or(r.Expires, DefaultExpiry),
			}
		}
	}
	return OwnLevel{}.Judge(s)
}

func (r Rule) why(named, matched bool, err error) string {
	switch {
	case !named:
		return "it is for " + r.Tool
	case err != nil:
		return fmt.Sprintf("%s could not be evaluated: %v", r.When, err)
	case r.When == "":
		return "the tool matches " + r.Tool
	}
	return fmt.Sprintf("%s is %t", r.When, matched)
}
