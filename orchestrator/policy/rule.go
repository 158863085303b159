package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Rule changes what the calls that it matches need. The first rule that matches a call decides.
type Rule struct {
	Name             string        `yaml:"name,omitempty" json:"name,omitzero" jsonschema_description:"How the approval card words this rule. The default is its condition, or else its tool pattern."`
	Tool             string        `yaml:"tool,omitempty" json:"tool,omitzero" jsonschema_description:"The tools that the rule is for: a name, in which * stands for any text and ? for one character."`
	When             string        `yaml:"when,omitempty" json:"when,omitzero" jsonschema_description:"A CEL condition over args, user and tool. A call is denied if it cannot be evaluated."`
	Deny             string        `yaml:"deny,omitempty" json:"deny,omitzero" jsonschema_description:"Refuses the call, with this reason."`
	Level            Level         `yaml:"level,omitempty" json:"level,omitzero" jsonschema:"enum=L2,enum=L3" jsonschema_description:"L2 runs the call with a notice; L3 makes it wait for a person."`
	Approvers        []string      `yaml:"approvers,omitempty" json:"approvers,omitempty" jsonschema_description:"The groups that may decide, or requester. The default is any operator or admin. Means L3."`
	Quorum           int           `yaml:"quorum,omitempty" json:"quorum,omitzero" jsonschema:"minimum=1" jsonschema_description:"How many different people must confirm. Means L3."`
	ExcludeRequester bool          `yaml:"exclude_requester,omitempty" json:"exclude_requester,omitzero" jsonschema_description:"Bars the person who asked from deciding. Means L3."`
	Expires          time.Duration `yaml:"expires,omitempty" json:"expires,omitzero" jsonschema:"type=string" jsonschema_description:"How long the call waits, such as 30m or 4h. The default is 24h."`
	Grant            time.Duration `yaml:"grant,omitempty" json:"grant,omitzero" jsonschema:"type=string" jsonschema_description:"Lets an approver waive this rule in one chat for this long, such as 1h."`
	// Line is where the rule starts in its file, if it has one.
	Line int `yaml:"-" json:"-"`
}

// RuleError is a mistake in a rule.
type RuleError struct {
	Index   int    // the rule's place in the list, from 0
	Line    int    // Rule.Line
	Key     string // the key at fault; empty for the rule as a whole
	Problem string
	Remedy  string
}

func (e *RuleError) Error() string {
	return fmt.Sprintf("%s: %s; %s", strings.TrimSuffix(fmt.Sprintf("rule %d, %s", e.Index+1, e.Key), ", "), e.Problem, e.Remedy)
}

func mistake(key, problem, remedy string) *RuleError {
	return &RuleError{Key: key, Problem: problem, Remedy: remedy}
}

// String words the rule for people.
func (r Rule) String() string {
	return cmp.Or(r.Name, strings.Join(strings.Fields(r.When), " "), r.Tool)
}

func (r Rule) matchesTool(name string) bool { return r.Tool == "" || Match(r.Tool, name) }

func (r Rule) namesPeople() bool { return len(r.Approvers) > 0 || r.Quorum != 0 || r.ExcludeRequester }

func (r Rule) hold() Hold {
	return Hold{Approvers: r.Approvers, Quorum: r.Quorum, ExcludeRequester: r.ExcludeRequester, GrantSeconds: int64(r.Grant / time.Second)}
}

// check finds what is missing or contradictory.
func (r Rule) check() *RuleError {
	acts := r.Level != "" || r.namesPeople() || r.Expires != 0 || r.Grant != 0
	switch {
	case r.Tool == "" && r.When == "":
		return mistake("tool", "the rule names no tool", `name one, or write tool: "*" for all`)
	case r.Deny == "" && !acts:
		return mistake("", "the rule does nothing", "add deny, level, approvers, quorum, exclude_requester, expires or grant")
	case r.Deny != "" && acts:
		return mistake("deny", "a denied call never runs or waits, so the other settings cannot apply", "keep only name, tool and when beside deny")
	case r.Level == L1:
		return mistake("level", "no rule can lower a tool to L1", "use L2, or set the level where the tool is declared")
	case r.Level == L2 && r.namesPeople():
		return mistake("level", "L2 runs without approval, but approvers, quorum and exclude_requester mean L3", "remove one or the other")
	case r.Expires != 0 && r.Expires < time.Second:
		return mistake("expires", "it is shorter than a second", "write a duration such as 30m or 4h")
	case r.Grant != 0 && r.Grant < time.Second:
		return mistake("grant", "it is shorter than a second", "write a duration such as 1h")
	case r.Grant != 0 && r.Level == L2:
		return mistake("grant", "an L2 call does not ask, so there is nothing to waive", "remove grant or level")
	}
	return r.checkPeople()
}

func (r Rule) checkPeople() *RuleError {
	switch {
	case slices.ContainsFunc(r.Approvers, func(name string) bool { return strings.TrimSpace(name) == "" }):
		return mistake("approvers", "a name is empty", "list groups, or requester")
	case r.Quorum < 0:
		return mistake("quorum", "it is negative", "write how many people must confirm")
	case r.ExcludeRequester && slices.Contains(r.Approvers, Requester):
		return mistake("exclude_requester", "the requester is both an approver and excluded", "remove one or the other")
	case r.Quorum > 1 && slices.Equal(r.Approvers, []string{Requester}):
		return mistake("quorum", "the requester is only one person", "add a group to approvers, or remove quorum")
	case r.Quorum > 1 && r.Grant != 0:
		return mistake("grant", "one person could waive what several must confirm", "remove grant or quorum")
	}
	return nil
}
