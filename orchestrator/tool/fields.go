package tool

import (
	"bytes"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Masked stands in for a secret value.
const Masked = "••••••"

// HasSecrets reports whether Mask could change anything.
func (d Display) HasSecrets() bool {
	for _, f := range d.Fields {
		if f.Secret {
			return true
		}
	}
	return false
}

// Mask replaces the secret values in arguments, a preview or a result.
func (d Display) Mask(value jsontext.Value) jsontext.Value {
	if len(value) == 0 || !d.HasSecrets() {
		return value
	}
	masked := String(Masked)
	return d.rewrite(value, "", "", func(f Field, _ jsontext.Pointer, _ jsontext.Value) jsontext.Value {
		if f.Secret {
			return masked
		}
		return nil
	})
}

// Secrets lists the secret values as plain text, for finding them again in messages.
func (d Display) Secrets(value jsontext.Value) (secrets []string) {
	for _, secret := range d.pick(value, func(f Field) bool { return f.Secret }) {
		secrets = append(secrets, Plain(secret))
	}
	return secrets
}

// Revise checks an edit against the locked and secret values of the arguments that it replaces.
// An editor sees secrets masked, so it puts those back. It refuses a secret that is spelled out,
// right or wrong, so that edits cannot be used to guess one.
func (d Display) Revise(old, edit jsontext.Value) (jsontext.Value, error) {
	fixed := func(f Field) bool { return f.Locked || f.Secret }
	before, spelled := d.pick(old, fixed), map[jsontext.Pointer]bool{}
	edit = d.rewrite(edit, "", "", func(f Field, at jsontext.Pointer, value jsontext.Value) jsontext.Value {
		if !f.Secret {
			return nil
		}
		if spelled[at] = Plain(value) != Masked; spelled[at] {
			return nil
		}
		return before[at]
	})
	after := d.pick(edit, fixed)
	places := maps.Clone(before)
	maps.Copy(places, after)
	var problems Problems
	for _, at := range slices.Sorted(maps.Keys(places)) {
		if spelled[at] {
			problems = append(problems, Problem{Pointer: string(at), Message: "is secret and cannot be edited; send it as " + Masked, Keyword: "locked"})
		} else if !bytes.Equal(before[at], after[at]) {
			problems = append(problems, Problem{Pointer: string(at), Message: "cannot be edited", Keyword: "locked"})
		}
	}
	if problems != nil {
		return nil, problems
	}
	return edit, nil
}

func (d Display) pick(value jsontext.Value, wanted func(Field) bool) map[jsontext.Pointer]jsontext.Value {
	picked := map[jsontext.Pointer]jsontext.Value{}
	d.rewrite(value, "", "", func(f Field, at jsontext.Pointer, value jsontext.Value) jsontext.Value {
		if wanted(f) {
			picked[at] = value
		}
		return nil
	})
	return picked
}

// rewrite visits every member at any depth. Where visit returns a value, that replaces the member's.
func (d Display) rewrite(value jsontext.Value, path string, at jsontext.Pointer, visit func(Field, jsontext.Pointer, jsontext.Value) jsontext.Value) jsontext.Value {
	if len(d.Fields) == 0 {
		return value
	}
	switch value.Kind() {
	case '{':
		members := Members(value)
		for i, m := range members {
			inner, place := strings.TrimPrefix(path+"."+m.Name, "."), at.AppendToken(m.Name)
			if members[i].Value = visit(d.Field(inner, m.Name), place, m.Value); members[i].Value == nil {
				members[i].Value = d.rewrite(m.Value, inner, place, visit)
			}
		}
		return Object(members)
	case '[':
		items := Items(value)
		for i, item := range items {
			items[i] = d.rewrite(item, path, at.AppendToken(strconv.Itoa(i)), visit)
		}
		return JSON(items)
	}
	return value
}
