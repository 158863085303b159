package auth

import (
	"cmp"
	"slices"
	"strings"

	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/server/config"
)

// claims is what a provider says of somebody.
type claims map[string]any

// get finds a claim by its name, which may be a URL, or else by a path such as realm_access.roles.
func (c claims) get(name string) any {
	if value, ok := c[name]; ok {
		return value
	}
	outer, rest, _ := strings.Cut(name, ".")
	if inner, ok := c[outer].(map[string]any); ok {
		return claims(inner).get(rest)
	}
	return nil
}

func (c claims) text(name string) string {
	text, _ := c.get(name).(string)
	return strings.TrimSpace(text)
}

func nameClaim(o *config.OIDC) string   { return cmp.Or(o.NameClaim, "preferred_username") }
func groupsClaim(o *config.OIDC) string { return cmp.Or(o.GroupsClaim, "groups") }

func (c claims) complete(o *config.OIDC) bool {
	return c.get(nameClaim(o)) != nil && c.get(groupsClaim(o)) != nil && c.get("email") != nil
}

// precedence picks the role of somebody in several groups.
var precedence = []policy.Role{policy.RoleAdmin, policy.RoleOperator, policy.RoleAuditor, policy.RoleUser}

// user has no role unless the configuration gives one to a group of c's, or to everybody.
func (c claims) user(o *config.OIDC) policy.User {
	u := policy.User{Groups: c.groups(groupsClaim(o)), Role: o.DefaultRole}
	if verified := c.get("email_verified"); verified != false && verified != "false" {
		u.Email = c.text("email")
	}
	u.Name = cmp.Or(c.text(nameClaim(o)), u.Email, c.text("sub"))
	for _, role := range precedence {
		if slices.ContainsFunc(u.Groups, func(group string) bool { return o.Roles[group] == role }) {
			u.Role = role
			break
		}
	}
	return u
}

// groups reads a list, or the lone text that some providers send for one group.
func (c claims) groups(claim string) (groups []string) {
	listed, ok := c.get(claim).([]any)
	if !ok {
		listed = []any{c.get(claim)}
	}
	for _, item := range listed {
		if group, _ := item.(string); group != "" && group != policy.Requester {
			groups = append(groups, group)
		}
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}
