package tool

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/countersign-dev/countersign/orchestrator/policy"
)

// Settings are what a configuration may say about a tool of any source. What is left out stays as
// the source has it.
type Settings struct {
	Level       policy.Level      `yaml:"level" jsonschema_description:"L1 runs by itself, L2 runs with a notice, L3 waits for a person. The default is L3."`
	Description string            `yaml:"description" jsonschema_description:"Tells the model what the tool does and when to use it."`
	Summary     Text              `yaml:"summary" jsonschema_description:"The card's title. {name} stands for an argument."`
	Fields      map[string]Field  `yaml:"fields" jsonschema_description:"How values read, by name or dotted path."`
	Chart       *Chart            `yaml:"chart" jsonschema_description:"Draws a result that is a list of records."`
	Undo        *Undo             `yaml:"undo" jsonschema_description:"The call that reverses this one."`
	Examples    []Example         `yaml:"examples" jsonschema_description:"Ways to ask for the tool, for starters and the offline planner."`
	Groups      []string          `yaml:"groups" jsonschema_description:"Only members of these groups are offered the tool."`
	Bind        map[string]string `yaml:"bind" jsonschema_description:"Arguments filled from the account, out of the model's reach: user.name, user.email or user.role."`
	Untrusted   *bool             `yaml:"untrusted" jsonschema_description:"Outsiders can write to the results. After one, the chat's L2 calls need confirming."`
	Idempotent  *bool             `yaml:"idempotent" jsonschema_description:"The receiver drops repeats of one Idempotency-Key, so a lost attempt may be retried."`
	Timeout     time.Duration     `yaml:"timeout" jsonschema_description:"How long a call may take. The default is 30s."`
	Cache       time.Duration     `yaml:"cache" jsonschema_description:"How long an L1 result is reused for the same user and arguments."`
}

// Apply lays the settings over a tool. It changes no map that the tool shares with another.
func (s Settings) Apply(t *Tool) {
	t.Level = cmp.Or(s.Level, t.Level)
	t.Description = cmp.Or(s.Description, t.Description)
	t.Display.Chart = cmp.Or(s.Chart, t.Display.Chart)
	t.Undo = cmp.Or(s.Undo, t.Undo)
	t.Access.Untrusted = *cmp.Or(s.Untrusted, &t.Access.Untrusted)
	t.Idempotent = *cmp.Or(s.Idempotent, &t.Idempotent)
	t.Timeout = cmp.Or(s.Timeout, t.Timeout)
	t.Cache = cmp.Or(s.Cache, t.Cache)
	t.Examples = slices.Concat(t.Examples, s.Examples)
	if len(s.Summary) > 0 {
		t.Display.Summary = s.Summary
	}
	if len(s.Groups) > 0 {
		t.Access.Groups = s.Groups
	}
	t.Access.Bind = overlay(t.Access.Bind, s.Bind, func(_, over string) string { return over })
	t.Display.Fields = overlay(t.Display.Fields, s.Fields, Field.with)
}

func overlay[V any](base, over map[string]V, merge func(base, over V) V) map[string]V {
	if len(over) == 0 {
		return base
	}
	merged := make(map[string]V, len(base)+len(over))
	maps.Copy(merged, base)
	for key, value := range over {
		merged[key] = merge(base[key], value)
	}
	return merged
}

// with keeps what over leaves out, so that relabelling a value cannot unlock or unmask it.
func (f Field) with(over Field) Field {
	second := func(_, over string) string { return over }
	return Field{
		Label:     overlay(f.Label, over.Label, second),
		Help:      overlay(f.Help, over.Help, second),
		Choices:   overlay(f.Choices, over.Choices, func(base, over Text) Text { return overlay(base, over, second) }),
		Currency:  cmp.Or(over.Currency, f.Currency),
		Minor:     f.Minor || over.Minor,
		Multiline: f.Multiline || over.Multiline,
		Locked:    f.Locked || over.Locked,
		Secret:    f.Secret || over.Secret,
	}
}

// SourceSettings are the keys that every source's configuration has. Inline them with `yaml:",inline"`.
// Their globs match the source's own tool names, without the source's prefix.
type SourceSettings struct {
	Levels    map[string]policy.Level `yaml:"levels" jsonschema_description:"Levels by glob over the source's own tool names. An exact name wins, then the highest level."`
	Tools     map[string]Settings     `yaml:"tools" jsonschema_description:"Settings by glob over the source's own tool names. Longer globs override shorter ones, and an exact name all."`
	Include   []string                `yaml:"include" jsonschema_description:"If set, only tools that match one of these globs are used."`
	Exclude   []string                `yaml:"exclude" jsonschema_description:"Tools that match one of these globs are left out."`
	Groups    []string                `yaml:"groups" jsonschema_description:"Only members of these groups are offered the source's tools."`
	Untrusted bool                    `yaml:"untrusted" jsonschema_description:"Outsiders can write to the results. After one, the chat's L2 calls need confirming."`
	Timeout   time.Duration           `yaml:"timeout" jsonschema_description:"How long a call may take. The default is 30s."`
}

// includes reports whether the tool that the source calls own is used. Include and Exclude also
// match its other names, such as "tag:refunds".
func (s SourceSettings) includes(own string, aliases ...string) bool {
	names := append([]string{own}, aliases...)
	matches := func(glob string) bool { return matchesAny(glob, names) }
	return (len(s.Include) == 0 || slices.ContainsFunc(s.Include, matches)) && !slices.ContainsFunc(s.Exclude, matches)
}

// Apply lays the settings over the tool that the source calls own, and reports whether it is included.
func (s SourceSettings) Apply(own string, t *Tool, aliases ...string) bool {
	if !s.includes(own, aliases...) {
		return false
	}
	Settings{Groups: s.Groups, Timeout: s.Timeout}.Apply(t)
	t.Access.Untrusted = t.Access.Untrusted || s.Untrusted

	var highest policy.Level
	for glob, level := range s.Levels {
		if policy.Match(glob, own) {
			highest = max(highest, cmp.Or(level, L3))
		}
	}
	for _, glob := range slices.SortedFunc(maps.Keys(s.Tools), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
	}) {
		if glob != own && policy.Match(glob, own) {
			s.Tools[glob].Apply(t)
			highest = max(highest, s.Tools[glob].Level)
		}
	}
	exact := s.Tools[own]
	exact.Apply(t)
	t.Level = cmp.Or(max(exact.Level, s.Levels[own]), highest, t.Level)
	if t.Level != L1 && exact.Cache == 0 {
		t.Cache = 0 // a glob's cache is meant for the reads among its tools
	}
	return true
}

// Unmatched returns a note for each glob that matches none of the source's own tool names, which
// is usually a typing mistake.
func (s SourceSettings) Unmatched(names []string) (notes []string) {
	check := func(key string, globs []string) {
		for _, glob := range globs {
			if !matchesAny(glob, names) {
				notes = append(notes, fmt.Sprintf("%s: %q matches no tool; use the source's own names, without its prefix", key, glob))
			}
		}
	}
	check("levels", slices.Sorted(maps.Keys(s.Levels)))
	check("tools", slices.Sorted(maps.Keys(s.Tools)))
	check("include", s.Include)
	check("exclude", s.Exclude)
	return notes
}

func matchesAny(glob string, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return policy.Match(glob, name) })
}
