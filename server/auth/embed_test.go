package auth_test

import (
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/countersign-dev/countersign/server/auth"
)

const embedSecret = "a secret of thirty-two characters"

func TestEmbedTokenNamesItsGuest(t *testing.T) {
	token, _ := auth.SignEmbedToken(embedSecret, auth.Guest{ID: "42", Email: "mei@example.com", Expires: time.Now().Add(time.Minute)})
	guest, err := auth.ReadEmbedToken(embedSecret, token)
	if err != nil || guest.ID != "42" || guest.Email != "mei@example.com" || time.Until(guest.Expires) > 2*time.Minute {
		t.Errorf("got %+v, %v", guest, err)
	}
}

func TestBadEmbedTokensAreRefused(t *testing.T) {
	sign := func(method jwt.SigningMethod, key any, claim string, value any) string {
		claims := jwt.MapClaims{"sub": "42", "aud": "countersign", "exp": time.Now().Add(time.Minute).Unix()}
		if claims[claim] = value; value == nil {
			delete(claims, claim)
		}
		token, err := jwt.NewWithClaims(method, claims).SignedString(key)
		if err != nil {
			t.Fatal(err)
		}
		return token
	}
	with := func(claim string, value any) string {
		return sign(jwt.SigningMethodHS256, []byte(embedSecret), claim, value)
	}
	for token, want := range map[string]string{
		"nonsense": "malformed",
		sign(jwt.SigningMethodHS256, []byte("another key"), "", nil):           "signature is invalid",
		sign(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, "", nil): "signing method none",
		with("exp", nil): "exp claim is required",
		with("exp", time.Now().Add(-time.Minute).Unix()): "expired",
		with("exp", time.Now().UnixMilli()):              "over an hour",
		with("aud", "another service"):                   "audience",
		with("sub", 42):                                  "as strings",
		with("sub", nil):                                 "names nobody",
	} {
		if _, err := auth.ReadEmbedToken(embedSecret, token); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := auth.ReadEmbedToken("", sign(jwt.SigningMethodHS256, []byte{}, "", nil)); err == nil {
		t.Error("with no secret set, a token signed with the empty key was taken")
	}
}
