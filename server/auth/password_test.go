package auth_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/server/auth"
)

func TestPasswordMatchesOnlyItself(t *testing.T) {
	password := strings.Repeat("长", 30) + " horse 42"
	stored, err := auth.HashPassword(t.Context(), "mei", password)
	if err != nil {
		t.Fatal(err)
	}
	for _, tt := range []struct {
		stored, typed string
		want          bool
	}{
		{stored, password, true},
		{stored, strings.Replace(password, "42", "４２", 1), true},
		{stored, strings.Replace(password, "42", "43", 1), false},
		{stored, "", false},
		{"", "", false},
		{"", password, false},
	} {
		if got, err := auth.CheckPassword(t.Context(), tt.stored, tt.typed); got != tt.want || err != nil {
			t.Errorf("%q against %q: got %t, %v", tt.typed, tt.stored, got, err)
		}
	}
	if !auth.KnownBrowser(stored, auth.BrowserMark(stored)) || auth.KnownBrowser(stored, auth.BrowserMark("")) || auth.KnownBrowser("", auth.BrowserMark("")) {
		t.Error("a mark must fit its own password, and only that")
	}
}

func TestPoorPasswordsAreRefused(t *testing.T) {
	for password, want := range map[string]event.Cause{
		"too short":               "password_length",
		strings.Repeat("ab", 200): "password_length",
		"1234567890":              "password_weak",
		"Password123456":          "password_weak",
		"aaaaaaaaaaaa":            "password_weak",
		"Margaret123":             "password_weak",
	} {
		if _, err := auth.HashPassword(t.Context(), "margaret", password); err == nil || orchestrator.AsError(err).Cause != want {
			t.Errorf("%.20q: got %v, want %s", password, err, want)
		}
	}
}

func admitted(throttle *auth.Throttle, tries int, attempt func(i int) auth.Attempt) (n int) {
	for i := range tries {
		if throttle.Admit(attempt(i)) == 0 {
			n++
		}
	}
	return n
}

func TestThrottleBoundsGuesses(t *testing.T) {
	for name, tt := range map[string]struct {
		attempt func(i int) auth.Attempt
		want    int
	}{
		"one address, one account": {func(i int) auth.Attempt {
			return auth.Attempt{Account: []string{"mei", "MEI"}[i%2], Address: "192.0.2.1"}
		}, 5},
		"one IPv6 network": {func(i int) auth.Attempt {
			return auth.Attempt{Account: "mei", Address: fmt.Sprint("2001:db8::", i)}
		}, 5},
		"many accounts":   {func(i int) auth.Attempt { return auth.Attempt{Account: fmt.Sprint(i), Address: "192.0.2.1"} }, 30},
		"many addresses":  {func(i int) auth.Attempt { return auth.Attempt{Account: "mei", Address: fmt.Sprint("192.0.2.", i)} }, 20},
		"a known browser": {func(int) auth.Attempt { return auth.Attempt{Account: "mei", Known: true} }, 5},
	} {
		synctest.Test(t, func(t *testing.T) {
			var throttle auth.Throttle
			if got := admitted(&throttle, 200, tt.attempt); got != tt.want {
				t.Errorf("%s: %d guesses got through, want %d", name, got, tt.want)
			}
			wait := throttle.Admit(tt.attempt(199))
			time.Sleep(wait)
			if wait > time.Minute || throttle.Admit(tt.attempt(199)) != 0 {
				t.Errorf("%s: told to wait %s, which must be enough and a minute at most", name, wait)
			}
		})
	}
}

func TestStrangersCannotLockOutTheOwner(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var throttle auth.Throttle
		owner := auth.Attempt{Account: "mei", Address: "198.51.100.7"}
		for range 3600 {
			throttle.Admit(auth.Attempt{Account: "mei", Address: "192.0.2.1"})
			if throttle.Admit(owner) != 0 {
				t.Fatal("one stranger held up the owner")
			}
			throttle.Forgive(owner)
			time.Sleep(time.Second)
		}
		admitted(&throttle, 200, func(i int) auth.Attempt { return auth.Attempt{Account: "mei", Address: fmt.Sprint("192.0.2.", i)} })
		if owner.Known = true; throttle.Admit(owner) != 0 {
			t.Error("many strangers held up the owner's own browser")
		}
	})
}
