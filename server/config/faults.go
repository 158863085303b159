package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Error is one fault in a configuration file.
type Error struct {
	File    string
	Line    int
	Key     string // such as "tools[2].url"; empty for the file as a whole
	Message string // the cause and the remedy
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, strings.TrimPrefix(e.Key+": "+e.Message, ": "))
}

// places knows where each key stands in the file.
type places struct {
	file  string
	lines map[string]int
}

// Where returns "file:line" for a key such as "rules[2].when" or "mcpServers.files", or for the
// nearest key above it that the file has.
func (p places) Where(path string) string {
	if p.file == "" {
		return path
	}
	return fmt.Sprintf("%s:%d", p.file, p.line(path))
}

func (p places) line(path string) int {
	for path != "" && p.lines[path] == 0 {
		path = path[:max(strings.LastIndexAny(path, ".["), 0)]
	}
	return max(p.lines[path], 1)
}

// loader gathers the faults of one file.
type loader struct {
	places
	variables map[string]string // the names of the variables that were read, by value
	faults    []*Error
}

func (l *loader) mark(path string, line int) string {
	l.lines[path] = line
	return path
}

// fail records a fault, if err is one. A message that starts with a key under path goes to that key's line.
func (l *loader) fail(path string, err error) {
	if err == nil {
		return
	}
	message := err.Error()
	for {
		key, rest, found := strings.Cut(message, ": ")
		if !found || l.lines[join(path, key)] == 0 {
			break
		}
		path, message = join(path, key), rest
	}
	l.failAt(l.line(path), path, errors.New(message))
}

func (l *loader) failAt(line int, path string, err error) {
	l.faults = append(l.faults, &Error{l.file, line, path, err.Error()})
}

const (
	maxFaults = 20
	minSecret = 6 // a shorter value would match ordinary words
)

// err joins the first faults, in the order of their lines, with what variables held put back as their names.
func (l *loader) err() error {
	var pairs []string
	for _, value := range slices.SortedFunc(maps.Keys(l.variables), func(a, b string) int { return len(b) - len(a) }) {
		if len(value) >= minSecret {
			pairs = append(pairs, value, "${"+l.variables[value]+"}")
		}
	}
	hide := strings.NewReplacer(pairs...)
	slices.SortStableFunc(l.faults, func(a, b *Error) int { return cmp.Compare(a.Line, b.Line) })
	var errs []error
	for _, fault := range l.faults[:min(len(l.faults), maxFaults)] {
		fault.Message = hide.Replace(fault.Message)
		errs = append(errs, fault)
	}
	return errors.Join(errs...)
}
