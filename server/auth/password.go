// Package auth checks who somebody is: by password, by an OpenID Connect provider, or by the word of
// a site that embeds the chat. It has no pages and keeps no accounts.
package auth

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"runtime"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"
	"golang.org/x/text/unicode/norm"

	"github.com/countersign-dev/countersign/orchestrator"
)

// The bounds of a password, in characters.
const (
	MinPassword = 10
	MaxPassword = 256
)

// cost is Argon2id's parameters. Each hash names its own, so they can be raised later.
type cost struct {
	kib, passes uint32
	lanes       uint8
}

const costFormat = "m=%d,t=%d,p=%d"

var (
	currentCost = cost{kib: 19 << 10, passes: 2, lanes: 1}
	unpadded    = base64.RawStdEncoding
	// hashing leaves half of the processors to the chats, and bounds the memory that a flood can take.
	hashing = make(chan struct{}, min(max(runtime.GOMAXPROCS(0)/2, 1), 4))
)

const hashPatience = 5 * time.Second

// hash returns a PHC string. Normalising lets an input method's full-width letters match plain ones.
func (c cost) hash(ctx context.Context, password string, salt []byte) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, hashPatience)
	defer cancel()
	select {
	case hashing <- struct{}{}:
		defer func() { <-hashing }()
	case <-ctx.Done():
		return "", orchestrator.Refuse(orchestrator.RateLimited, "signin_busy", "Too many people are signing in at once. Try again in a moment.")
	}
	key := argon2.IDKey(norm.NFKC.Bytes([]byte(password)), salt, c.passes, c.kib, c.lanes, 32)
	return fmt.Sprintf("$argon2id$v=%d$"+costFormat+"$%s$%s", argon2.Version, c.kib, c.passes, c.lanes, unpadded.EncodeToString(salt), unpadded.EncodeToString(key)), nil
}

// HashPassword checks an account's new password and returns what to store.
func HashPassword(ctx context.Context, account, password string) (string, error) {
	if n := utf8.RuneCountInString(password); n < MinPassword || n > MaxPassword {
		return "", orchestrator.Refuse(orchestrator.Invalid, "password_length", "A password has %d to %d characters. A few words make a good one.", MinPassword, MaxPassword)
	}
	if guessable(strings.ToLower(account), strings.ToLower(password)) {
		return "", orchestrator.Refuse(orchestrator.Invalid, "password_weak", "That password is among the first that anyone would try. Use a few unrelated words.")
	}
	return currentCost.hash(ctx, password, []byte(rand.Text()))
}

// guessable reports whether little is left of a password without the usual words and runs of keys.
func guessable(account, password string) bool {
	const runs = "01234567890 9876543210 qwertyuiop asdfghjkl abcdefghijklmnopqrstuvwxyz 1q2w3e4r5t6y 1qaz2wsx3edc"
	rest := strings.NewReplacer(account, "", "password", "", "countersign", "").Replace(password)
	distinct := map[rune]bool{}
	for _, r := range rest {
		distinct[r] = true
	}
	return len(distinct) < 4 || strings.Contains(runs, rest)
}

// CheckPassword reports whether password is the one that stored was made from. With nothing stored it
// takes just as long, so that the time tells nobody which accounts exist.
func CheckPassword(ctx context.Context, stored, password string) (bool, error) {
	c, salt := currentCost, []byte("no such account")
	if parts := strings.Split(stored, "$"); len(parts) == 6 {
		_, _ = fmt.Sscanf(parts[3], costFormat, &c.kib, &c.passes, &c.lanes) // a damaged hash matches nothing
		salt, _ = unpadded.DecodeString(parts[4])
	}
	if utf8.RuneCountInString(password) > MaxPassword {
		return false, nil
	}
	hash, err := c.hash(ctx, password, salt)
	return err == nil && hmac.Equal([]byte(hash), []byte(stored)), err
}

// BrowserMark is what a browser keeps to show that it once knew the password behind a stored hash. It
// signs nobody in: it only spares the browser the throttling that strangers have earned.
func BrowserMark(stored string) string {
	mac := hmac.New(sha256.New, []byte(stored))
	mac.Write([]byte("known browser"))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// KnownBrowser reports whether mark is the BrowserMark of a stored hash.
func KnownBrowser(stored, mark string) bool {
	return hmac.Equal([]byte(mark), []byte(BrowserMark(stored))) && stored != ""
}
