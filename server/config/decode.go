package config

import (
	"encoding"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/internal/document"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// decode fills v from n. It keeps going after a fault, so that one run reports them all.
// Unlike a YAML library's decoder, it expands variables value by value and never quotes the file.
func (l *loader) decode(n *document.Node, v reflect.Value, path string) {
	if err := l.value(n, v, path); err != nil {
		l.fail(path, err)
	}
}

func (l *loader) value(n *document.Node, v reflect.Value, path string) error {
	if n.Kind == document.Null && v.Kind() != reflect.Interface {
		// An empty section is harmless. An empty "when" or "groups" would quietly widen what is allowed.
		if v.Kind() == reflect.Map || !strings.ContainsAny(path, ".[") {
			return nil
		}
		return errors.New("it has no value; give it one, or remove it")
	}
	switch target := v.Addr().Interface().(type) {
	case *jsontext.Value:
		*target = l.expandTree(n, path).JSON()
		return nil
	case *any:
		*target = l.expandTree(n, path).JSON()
		return nil
	case *tool.Text:
		return l.text(n, target, path)
	case encoding.TextUnmarshaler:
		return l.scalar(n, v)
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return l.value(n, v.Elem(), path)
	case reflect.Struct:
		return l.fields(n, v, path)
	case reflect.Map:
		return l.entries(n, v, path)
	case reflect.Slice:
		return l.items(n, v, path)
	default:
		return l.scalar(n, v)
	}
}

var errNotMap = errors.New("this must be a map; write key: value pairs, indented under it or in { }")

func (l *loader) entries(n *document.Node, v reflect.Value, path string) error {
	if n.Kind != document.Map {
		return errNotMap
	}
	v.Set(reflect.MakeMap(v.Type()))
	for _, m := range n.Members {
		entry := reflect.New(v.Type().Elem()).Elem()
		l.decode(m.Value, entry, l.mark(join(path, m.Key), m.Line))
		v.SetMapIndex(reflect.ValueOf(m.Key).Convert(v.Type().Key()), entry)
	}
	return nil
}

func (l *loader) items(n *document.Node, v reflect.Value, path string) error {
	if n.Kind != document.List {
		return errors.New(`this must be a list; write [a, b], or start each item's line with "- "`)
	}
	v.Set(reflect.MakeSlice(v.Type(), len(n.Items), len(n.Items)))
	for i, item := range n.Items {
		l.decode(item, v.Index(i), l.mark(index(path, i), item.Line))
	}
	return nil
}

var languages = []string{"en", "zh"}

func (l *loader) text(n *document.Node, target *tool.Text, path string) error {
	if n.Kind != document.Map {
		var text string
		err := l.scalar(n, reflect.ValueOf(&text).Elem())
		*target = tool.Text{"": text}
		return err
	}
	if slices.ContainsFunc(n.Members, func(m document.Member) bool { return !slices.Contains(languages, m.Key) }) {
		return fmt.Errorf("write text, in quotes if it starts with {, or a map whose keys are %s", strings.Join(languages, " and "))
	}
	return l.entries(n, reflect.ValueOf(target).Elem(), path)
}

func (l *loader) scalar(n *document.Node, v reflect.Value) error {
	if n.Kind == document.Map || n.Kind == document.List {
		return errors.New("this must be a single value; put quotes around text that starts with { or [")
	}
	text, err := l.expand(n.Text)
	if err != nil {
		return err
	}
	switch target := v.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		return target.UnmarshalText([]byte(text))
	case *string:
		*target = text
	case *time.Duration:
		*target, err = ParseDuration(text)
	case *bool:
		var ok bool
		if *target, ok = document.Scalar(text, n.Line).Bool(); !ok {
			return errors.New("this must be true or false")
		}
	default:
		if v.Kind() == reflect.String {
			v.SetString(text)
		} else if number := document.Scalar(strings.TrimSuffix(text, ".0"), n.Line); !number.Is(document.Number) || json.Unmarshal(number.JSON(), target) != nil {
			return errors.New("this must be a whole number, in plain digits")
		}
	}
	return err
}

var leadingDays = regexp.MustCompile(`^(\d{1,5})d`)

// ParseDuration reads a length of time that is not negative, such as 30s, 4h or 90d.
func ParseDuration(text string) (time.Duration, error) {
	text = leadingDays.ReplaceAllStringFunc(strings.ToLower(strings.ReplaceAll(text, " ", "")), func(days string) string {
		count, _ := strconv.Atoi(strings.TrimSuffix(days, "d"))
		return strconv.Itoa(24*count) + "h"
	})
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return 0, errors.New("this must be a length of time with its unit, such as 30s, 5m, 4h or 90d")
	}
	return d, nil
}

// fields fills a struct by its yaml tags. Keys match in any letter case.
func (l *loader) fields(n *document.Node, v reflect.Value, path string) error {
	if n.Kind != document.Map {
		return errNotMap
	}
	keys, given, faults := keysOf(v.Type()), map[string]bool{}, len(l.faults)
	names := slices.Sorted(maps.Keys(keys))
	for _, m := range n.Members {
		i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, m.Key) })
		switch {
		case path == "" && (m.Key == "$schema" || strings.HasPrefix(m.Key, "x-")): // for editors, and to hold anchors
		case i < 0:
			l.failAt(m.Line, path, unknownKey(m.Key, names))
		case given[names[i]]:
			l.failAt(m.Line, path, fmt.Errorf("the key %q is given twice; remove one", names[i]))
		default:
			given[names[i]] = true
			l.field(m, keys[names[i]], v, join(path, names[i]))
		}
	}
	for _, name := range names {
		if len(l.faults) == faults && keys[name].required && v.FieldByIndex(keys[name].index).IsZero() {
			return fmt.Errorf("%s is missing or empty; set it", name)
		}
	}
	return nil
}

func (l *loader) field(m document.Member, k key, parent reflect.Value, path string) {
	v, faults := parent.FieldByIndex(k.index), len(l.faults)
	l.decode(m.Value, v, l.mark(path, m.Line))
	if err := k.allows(v); err != nil && len(l.faults) == faults {
		l.fail(path, err)
	}
}

func join(path, key string) string { return strings.Trim(path+"."+key, ".") }

func index(path string, i int) string { return fmt.Sprintf("%s[%d]", path, i) }
