package config

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// key is a struct's field as its tags describe it, both to the decoder and in the published schema.
type key struct {
	index    []int
	required bool
	choices  []string
	minimum  string
}

func keysOf(t reflect.Type) map[string]key {
	keys := map[string]key{}
	for _, field := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		if name == "" || name == "-" {
			continue
		}
		k := key{index: field.Index}
		for option := range strings.SplitSeq(field.Tag.Get("jsonschema"), ",") {
			switch word, value, _ := strings.Cut(option, "="); word {
			case "required":
				k.required = true
			case "enum":
				k.choices = append(k.choices, value)
			case "minimum":
				k.minimum = value
			}
		}
		keys[name] = k
	}
	return keys
}

// allows checks a decoded value, and puts a choice into its proper letter case.
func (k key) allows(v reflect.Value) error {
	switch least, err := strconv.ParseInt(k.minimum, 10, 64); {
	case err == nil && v.CanInt() && v.Int() < least:
		return fmt.Errorf("this is too small; use %d or more", least)
	case len(k.choices) == 0:
	case v.Kind() == reflect.Slice:
		for i := range v.Len() {
			if err := k.allows(v.Index(i)); err != nil {
				return err
			}
		}
	case v.Kind() == reflect.String && v.String() != "":
		i := slices.IndexFunc(k.choices, func(choice string) bool { return strings.EqualFold(choice, v.String()) })
		if i < 0 {
			return fmt.Errorf("this is not one of the choices; use %s", strings.Join(k.choices, ", "))
		}
		v.SetString(k.choices[i])
	}
	return nil
}

var (
	keyLike = regexp.MustCompile(`^[\pL_$][\pL_ -]{0,23}\d{0,2}$`)
	// errStrayValue does not quote the key, which may be a secret that lost the space after its colon.
	errStrayValue = errors.New(`this is not a known key; write key: value with a space after the colon, and put quotes around a value that holds a comma`)
)

func unknownKey(given string, known []string) error {
	if !keyLike.MatchString(given) {
		return errStrayValue
	}
	distance := func(name string) int {
		return levenshtein.ComputeDistance(strings.ToLower(given), strings.ToLower(name))
	}
	nearest := slices.MinFunc(known, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
	if distance(nearest) <= max(2, len(nearest)/3) {
		return fmt.Errorf("unknown key %q; did you mean %q?", given, nearest)
	}
	return fmt.Errorf("unknown key %q; check its indentation, or use one of %s", given, strings.Join(known, ", "))
}
