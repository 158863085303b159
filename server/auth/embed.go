package auth

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/countersign-dev/countersign/orchestrator"
)

const (
	embedAudience = "countersign"
	// maxEmbedLifetime keeps a token that leaks from being good for long.
	maxEmbedLifetime = time.Hour
	clockSkew        = 30 * time.Second
)

// Guest is a user of a site that embeds the chat, as that site's backend vouches for them.
type Guest struct {
	ID      string // the site's own, lasting name for the user
	Email   string
	Expires time.Time // at most an hour away
}

type embedClaims struct {
	jwt.RegisteredClaims
	Email string `json:"email,omitempty"`
}

// SignEmbedToken makes the token that a host page hands to its <countersign-chat>.
func SignEmbedToken(secret string, g Guest) (string, error) {
	return jwt.NewWithClaims(jwt.SigningMethodHS256, embedClaims{
		jwt.RegisteredClaims{Subject: g.ID, Audience: jwt.ClaimStrings{embedAudience}, ExpiresAt: jwt.NewNumericDate(g.Expires)}, g.Email,
	}).SignedString([]byte(secret))
}

// ReadEmbedToken returns whom a token vouches for. Its error tells the host's developer what to mend.
func ReadEmbedToken(secret, token string) (Guest, error) {
	var claims embedClaims
	_, err := jwt.ParseWithClaims(token, &claims, func(*jwt.Token) (any, error) { return []byte(secret), nil },
		jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Name}), jwt.WithAudience(embedAudience), jwt.WithExpirationRequired(), jwt.WithLeeway(clockSkew))
	switch _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); {
	case secret == "":
		return Guest{}, orchestrator.Refuse(orchestrator.Unauthorized, "", "No site can vouch for its users yet. Set embed.secret in the configuration.")
	case mistyped:
		return Guest{}, orchestrator.Refuse(orchestrator.Unauthorized, "", "The embed token has a claim of the wrong type. Write sub and email as strings, a numeric id too.")
	case err != nil:
		return Guest{}, orchestrator.Refuse(orchestrator.Unauthorized, "", "The embed token was refused (%.200s). Sign a JWT with HS256 and embed.secret, holding sub, exp and aud %q.", err, embedAudience)
	case claims.Subject == "":
		return Guest{}, orchestrator.Refuse(orchestrator.Unauthorized, "", "The embed token names nobody. Set sub to the user's id.")
	case time.Until(claims.ExpiresAt.Time) > maxEmbedLifetime+clockSkew:
		return Guest{}, orchestrator.Refuse(orchestrator.Unauthorized, "", "The embed token lasts over an hour. Set exp, in seconds, a few minutes ahead: the chat asks for a new token in time.")
	}
	return Guest{ID: claims.Subject, Email: claims.Email, Expires: claims.ExpiresAt.Add(clockSkew)}, nil
}
