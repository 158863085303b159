package tool

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// Source supplies tools that live elsewhere, such as those of an MCP server.
type Source interface {
	// Open reports the source's state before it returns, and again whenever that changes, until Close.
	// The context bounds the first attempt only.
	Open(ctx context.Context, report func(Report))
	Close() error
}

// Report is a source's state.
type Report struct {
	Tools []Tool   // while a source is down, the tools that it last had
	Err   error    // why the source cannot be used now, and what to do
	Notes []string // what was skipped and why, or advice
}

// Health is a source's last Report, as the registry took it.
type Health struct {
	Source string
	Tools  []*Tool
	Err    error
	Notes  []string
}

// Set is an unchanging list of compiled tools with distinct names.
type Set struct {
	tools   []*Tool
	byName  map[string]*Tool
	awaited []string // the sources that are down and have not listed their tools
}

// NewSet compiles tools into a set.
func NewSet(source string, tools ...Definer) (*Set, error) {
	set := &Set{}
	for _, definer := range tools {
		t, err := definer.Define()
		if err == nil {
			err = set.add(source, t, Compile)
		}
		if err != nil {
			return nil, err
		}
	}
	return set, nil
}

func (s *Set) add(source string, t Tool, compile func(Tool) (*Tool, error)) error {
	t.Source = source
	compiled, err := compile(t)
	if err != nil {
		return err
	}
	return s.insert(compiled)
}

func (s *Set) insert(t *Tool) error {
	if s.byName[t.Name] != nil || t.Name == WithdrawCall || t.Name == SearchTools {
		return fmt.Errorf("tool %q: the name is taken; rename one of the tools", t.Name)
	}
	if s.byName == nil {
		s.byName = map[string]*Tool{}
	}
	s.tools, s.byName[t.Name] = append(s.tools, t), t
	return nil
}

// Get returns the named tool, or nil. A nil Set is empty.
func (s *Set) Get(name string) *Tool {
	if s == nil {
		return nil
	}
	return s.byName[name]
}

// Awaits reports whether a missing tool may yet appear, because its source has not answered.
func (s *Set) Awaits(name string) bool {
	return s != nil && slices.ContainsFunc(s.awaited, func(source string) bool { return strings.HasPrefix(name, source+"_") })
}

// All lists the tools in the order in which they were added.
func (s *Set) All() []*Tool {
	if s == nil {
		return nil
	}
	return s.tools
}

// Registry holds the tools of every source. Nothing else can run on the server.
type Registry struct {
	current atomic.Pointer[Set]

	mu      sync.Mutex
	health  []Health
	sources []Source
}

// Tools returns the tools as they are now.
func (r *Registry) Tools() *Set { return r.current.Load() }

// Add registers tools that never change, or none of them if one is faulty.
func (r *Registry) Add(source string, tools ...Definer) error {
	set, err := NewSet(source, tools...)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, t := range set.tools {
		if other := r.Tools().Get(t.Name); other != nil {
			return fmt.Errorf("tool %q: %s has a tool of that name; rename one of them", t.Name, other.Source)
		}
	}
	r.health = append(r.health, Health{Source: source, Tools: set.tools})
	r.publish()
	return nil
}

// compiledAtOnce is how many bytes of one source's schemas are compiled before they are needed.
// Compiling all of a large, recursive API would take seconds and hundreds of megabytes.
const compiledAtOnce = 512 << 10

// Open follows a source until Close. A faulty tool is left out, with a note in the source's Health.
func (r *Registry) Open(ctx context.Context, name string, source Source) {
	r.mu.Lock()
	slot := len(r.health)
	r.health, r.sources = append(r.health, Health{Source: name}), append(r.sources, source)
	r.mu.Unlock()
	source.Open(ctx, func(report Report) {
		set, notes := &Set{}, slices.Clone(report.Notes)
		compile, size := Compile, 0
		for _, t := range report.Tools {
			if size += len(t.Parameters); size > compiledAtOnce {
				compile = prepare
			}
			if err := set.add(name, t, compile); err != nil {
				notes = append(notes, "skipped "+err.Error())
			}
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		// A name stays with the source that had it first, so a changed list cannot take over another's tool.
		tools := slices.DeleteFunc(set.tools, func(t *Tool) bool {
			other := r.Tools().Get(t.Name)
			taken := other != nil && !slices.Contains(r.health[slot].Tools, other)
			if taken {
				notes = append(notes, fmt.Sprintf("skipped tool %q: %s has a tool of that name", t.Name, other.Source))
			}
			return taken
		})
		r.health[slot] = Health{name, tools, report.Err, notes}
		r.publish()
	})
}

func (r *Registry) publish() {
	set := &Set{byName: map[string]*Tool{}}
	for _, h := range r.health {
		set.tools = append(set.tools, h.Tools...)
		if h.Err != nil && len(h.Tools) == 0 {
			set.awaited = append(set.awaited, h.Source)
		}
	}
	// The order must not depend on which source answered first, or providers' prompt caches would miss.
	slices.SortStableFunc(set.tools, func(a, b *Tool) int { return strings.Compare(a.Source, b.Source) })
	for _, t := range set.tools {
		set.byName[t.Name] = t
	}
	r.current.Store(set)
}

// Health lists every source.
func (r *Registry) Health() []Health {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.health)
}

// Close closes every source.
func (r *Registry) Close() (err error) {
	r.mu.Lock()
	sources := r.sources
	r.sources = nil
	r.mu.Unlock()
	for _, source := range sources {
		err = errors.Join(err, source.Close())
	}
	return err
}
