// Package policy says what a call needs before it may run, and who may give it.
package policy

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Level is how risky a call is. Levels compare in order; the empty level counts as L3.
type Level string

// The levels.
const (
	L1 Level = "L1" // a read: runs by itself
	L2 Level = "L2" // a light write: runs with a notice
	L3 Level = "L3" // waits for a person
)

// UnmarshalText accepts a level in either letter case.
func (l *Level) UnmarshalText(text []byte) error {
	level := Level(strings.ToUpper(string(text)))
	if !slices.Contains([]Level{"", L1, L2, L3}, level) {
		return fmt.Errorf("%q is not a level; use L1 (read), L2 (light write) or L3 (needs approval)", text)
	}
	*l = level
	return nil
}

// Role is what an account is for.
type Role string

// The roles. An account with no role is disabled.
const (
	RoleUser     Role = "user"
	RoleOperator Role = "operator"
	RoleAdmin    Role = "admin"
	RoleAuditor  Role = "auditor"
)

// Roles lists every role.
var Roles = []Role{RoleUser, RoleOperator, RoleAdmin, RoleAuditor}

// User is an account as it stands now.
type User struct {
	Name   string   `json:"name"`
	Role   Role     `json:"role"`
	Groups []string `json:"groups,omitempty"`
	Email  string   `json:"email,omitzero"`
}

// Operates reports whether u decides calls by default and settles unknown outcomes.
func (u User) Operates() bool { return u.Role == RoleOperator || u.Role == RoleAdmin }

// Audits reports whether u may read the record of every call.
func (u User) Audits() bool { return u.Role == RoleAuditor || u.Role == RoleAdmin }

// Acts reports whether u may chat and vote at all. An auditor only reads.
func (u User) Acts() bool { return u.Role == RoleUser || u.Operates() }

// InAny reports whether u belongs to one of groups.
func (u User) InAny(groups []string) bool {
	return slices.ContainsFunc(u.Groups, func(g string) bool { return slices.Contains(groups, g) })
}

// Requester stands in Hold.Approvers for the person whose chat made the call.
const Requester = "requester"

// DefaultExpiry is how long a call waits when no rule says otherwise.
const DefaultExpiry = 24 * time.Hour

// Hold says who must confirm a call.
type Hold struct {
	Approvers        []string `json:"approvers,omitempty"` // groups or Requester; none means any operator or admin
	Quorum           int      `json:"quorum,omitzero"`
	ExcludeRequester bool     `json:"exclude_requester,omitzero"`
	GrantSeconds     int64    `json:"grant_seconds,omitzero"` // how long an approver may waive the rule for
}

// Needs is the number of different people who must confirm.
func (h Hold) Needs() int { return max(h.Quorum, 1) }

// Equal reports whether both ask the same of the same people.
func (h Hold) Equal(o Hold) bool {
	return slices.Equal(h.Approvers, o.Approvers) && h.Needs() == o.Needs() &&
		h.ExcludeRequester == o.ExcludeRequester && h.GrantSeconds == o.GrantSeconds
}

// Bar is why someone may not decide a call.
type Bar string

// The bars.
const (
	NotOperator Bar = "not_operator"
	NotApprover Bar = "not_approver"
	OwnRequest  Bar = "own_request"
)

// Bars says why u may not decide a call of requester's, or nothing if u may.
func (h Hold) Bars(u User, requester string) Bar {
	own := u.Name == requester
	switch {
	case own && h.ExcludeRequester:
		return OwnRequest
	case len(h.Approvers) == 0 && u.Operates():
		return ""
	case len(h.Approvers) == 0:
		return NotOperator
	case u.Acts() && slices.ContainsFunc(h.Approvers, func(name string) bool {
		return name == Requester && own || name != Requester && slices.Contains(u.Groups, name)
	}):
		return ""
	}
	return NotApprover
}

// Subject is a call as rules see it. Numbers in Arguments are encoding/json.Number.
type Subject struct {
	Tool      string
	Level     Level // the tool's own
	Source    string
	Arguments map[string]any
	User      User
}

// Verdict is what the rules make of a call.
type Verdict struct {
	Level   Level
	Deny    string // why it may not run at all
	Rule    string // the rule that decided, as people read it; empty for the tool's own level
	RuleKey string // changes whenever the rule does, so that a grant cannot outlive its rule
	Hold    Hold
	Expires time.Duration
}

// Judge gives verdicts. It must be quick and give the same verdict for the same subject.
type Judge interface {
	Judge(Subject) Verdict
}

// OwnLevel is the Judge that goes by each tool's own level.
type OwnLevel struct{}

// Judge implements Judge.
func (OwnLevel) Judge(s Subject) Verdict { return Verdict{Level: s.Level, Expires: DefaultExpiry} }
