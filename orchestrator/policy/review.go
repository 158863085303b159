package policy

import (
	"fmt"
	"slices"
)

// Warning is a rule that is valid but will not work with today's tools or accounts.
type Warning struct {
	Index   int    // the rule's place in the list, from 0
	Line    int    // Rule.Line
	Key     string // the key to look at
	Message string // the cause and the remedy
}

func (w Warning) String() string { return fmt.Sprintf("rule %d, %s: %s", w.Index+1, w.Key, w.Message) }

// Review finds rules that name none of tools, are never reached, or need more approvers than users has.
func (rs *Rules) Review(tools []string, users []User) (warnings []Warning) {
	open := slices.Clone(tools) // the tools that no rule so far decides unconditionally
	for i, r := range rs.all() {
		warn := func(key, message string) { warnings = append(warnings, Warning{i, r.Line, key, message}) }
		switch {
		case r.Tool != "" && !slices.ContainsFunc(tools, r.matchesTool):
			warn("tool", fmt.Sprintf("no known tool matches %q; check its spelling against the list of tools", r.Tool))
		case len(tools) > 0 && !slices.ContainsFunc(open, r.matchesTool):
			warn("tool", "earlier rules decide every call that this one could match; move it above them")
		}
		if r.condition == nil {
			open = slices.DeleteFunc(open, r.matchesTool)
		}
		if message := shortage(r.hold(), users); r.namesPeople() && message != "" {
			key := "approvers"
			if r.Quorum > 1 {
				key = "quorum"
			}
			warn(key, message)
		}
	}
	return warnings
}

// shortage says why users could not meet a hold, for some requester or for any.
func shortage(h Hold, users []User) string {
	anyone := Hold{Approvers: h.Approvers}
	eligible, acting := 0, 0
	for _, u := range users {
		if anyone.Bars(u, "") == "" {
			eligible++
		}
		if u.Acts() {
			acting++
		}
	}
	if slices.Contains(h.Approvers, Requester) && (eligible < acting || eligible == 0) {
		eligible++
	}
	remedy := "add accounts to the approving groups"
	if len(h.Approvers) == 0 {
		remedy = "add operators"
	}
	switch {
	case eligible < h.Needs():
		return fmt.Sprintf("%d must confirm, but %d of today's accounts may; %s", h.Needs(), eligible, remedy)
	case eligible == h.Needs() && h.ExcludeRequester:
		return fmt.Sprintf("exactly %d may confirm, so a call that an approver asks for can never be approved; %s", eligible, remedy)
	}
	return ""
}
