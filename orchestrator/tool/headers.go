package tool

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/countersign-dev/countersign/orchestrator/policy"
)

// Headers are sent with every request to a backend. A value may hold {user.name}, {user.email},
// {user.role} and {user.groups} (joined by commas). Those are percent-encoded as UTF-8, so that
// no name can end the header or pass for two groups.
type Headers map[string]string

var userPlaceholder = regexp.MustCompile(`\{user\.[^{}]*\}`)

const groupsPlaceholder = "{user.groups}"

// Check refuses headers that could not be sent. Its error shows no value.
func (h Headers) Check() error {
	seen := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(h)) {
		switch {
		case !httpguts.ValidHeaderFieldName(name):
			return errors.New("a header's name has a space, colon or other special character; write it as Name: value")
		case !httpguts.ValidHeaderFieldValue(h[name]):
			return fmt.Errorf("header %s holds a line break or control character; remove it", name)
		case seen[strings.ToLower(name)]:
			return fmt.Errorf("header %s is given twice; remove one", name)
		}
		seen[strings.ToLower(name)] = true
		for _, found := range userPlaceholder.FindAllString(h[name], -1) {
			if found != groupsPlaceholder && bindable[strings.Trim(found, "{}")] == nil {
				return fmt.Errorf("header %s cannot hold %s; use {user.name}, {user.email}, {user.role} or {user.groups}", name, found)
			}
		}
	}
	return nil
}

// Set calls set, such as an http.Header's Set, with each header as it reads for u.
// It fails if the account lacks a value that a header needs; having no groups is fine.
func (h Headers) Set(u policy.User, set func(name, value string)) (err error) {
	for name, value := range h {
		if strings.Contains(value, "{user.") {
			value = userPlaceholder.ReplaceAllStringFunc(value, func(found string) string {
				text := identity(found, u)
				if text == "" && found != groupsPlaceholder {
					err = fmt.Errorf("%w: this tool needs %s, which the account lacks; ask an admin to set it", ErrNotSent, strings.Trim(found, "{}"))
				}
				return text
			})
		}
		set(name, value)
	}
	return err
}

// Shared returns the headers that name no user, for requests made on nobody's behalf.
func (h Headers) Shared() Headers {
	shared := maps.Clone(h)
	maps.DeleteFunc(shared, func(_, value string) bool { return userPlaceholder.MatchString(value) })
	return shared
}

func identity(placeholder string, u policy.User) string {
	if placeholder == groupsPlaceholder {
		groups := make([]string, len(u.Groups))
		for i, group := range u.Groups {
			groups[i] = url.PathEscape(group)
		}
		return strings.Join(groups, ",")
	}
	if read := bindable[strings.Trim(placeholder, "{}")]; read != nil {
		return url.PathEscape(read(u))
	}
	return ""
}
