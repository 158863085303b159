package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/server/config"
)

// Provider signs people in with OpenID Connect's code flow. It is first reached when somebody needs it,
// so one that is down holds up nothing else.
type Provider struct {
	Config     *config.OIDC
	discovered atomic.Pointer[oidc.Provider]
}

// Flow is one sign-in under way. The browser keeps it, in a cookie, until the provider sends it back.
type Flow struct {
	State    string `json:"state"`
	Nonce    string `json:"nonce"`
	Verifier string `json:"verifier"`
}

// Member is somebody whom the provider has vouched for.
type Member struct {
	policy.User
	Issuer, Subject string
}

// What people are told. The errors of Begin and Finish wrap one of these with details for the log.
var (
	errProviderDown = orchestrator.Refuse(orchestrator.Unavailable, "sso_down", "The sign-in provider cannot be reached. Try again in a moment.")
	errStaleFlow    = orchestrator.Refuse(orchestrator.Unauthorized, "sso_stale", "This sign-in took too long, or began in another browser. Start it again.")
	errNotVouched   = orchestrator.Refuse(orchestrator.Unauthorized, "sso_failed", "The provider did not sign you in. Try again; if this goes on, an admin will find the cause in the log.")
)

// ErrNoRole comes with a Member whom the provider vouches for, but whose groups give no role.
var ErrNoRole = orchestrator.Refuse(orchestrator.Forbidden, "sso_no_role", "None of your groups has a role here. Ask an admin.")

var providerClient = &http.Client{Timeout: 10 * time.Second}

func (p *Provider) discover(ctx context.Context, callback string) (*oidc.Provider, *oauth2.Config, error) {
	provider := p.discovered.Load()
	if provider == nil {
		var err error
		if provider, err = oidc.NewProvider(oidc.ClientContext(ctx, providerClient), p.Config.Issuer); err != nil {
			return nil, nil, fmt.Errorf("%w Check oidc.issuer: %.300s", errProviderDown, err.Error())
		}
		p.discovered.Store(provider)
	}
	return provider, &oauth2.Config{
		ClientID: p.Config.ClientID, ClientSecret: p.Config.ClientSecret, Endpoint: provider.Endpoint(), RedirectURL: callback, Scopes: p.scopes(provider),
	}, nil
}

// scopes asks for groups only where that scope is on offer, since others refuse a scope that they don't know.
func (p *Provider) scopes(provider *oidc.Provider) []string {
	scopes := p.Config.Scopes
	if len(scopes) == 0 {
		scopes = []string{"profile", "email"}
		var offered struct {
			Scopes []string `json:"scopes_supported"`
		}
		if provider.Claims(&offered) == nil && slices.Contains(offered.Scopes, "groups") {
			scopes = append(scopes, "groups")
		}
	}
	if !slices.Contains(scopes, oidc.ScopeOpenID) {
		scopes = append([]string{oidc.ScopeOpenID}, scopes...)
	}
	return scopes
}

// Begin returns where to send the browser. Callback is the URL to which the provider sends it back.
func (p *Provider) Begin(ctx context.Context, callback string) (string, Flow, error) {
	_, client, err := p.discover(ctx, callback)
	if err != nil {
		return "", Flow{}, err
	}
	flow := Flow{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier()}
	return client.AuthCodeURL(flow.State, oidc.Nonce(flow.Nonce), oauth2.S256ChallengeOption(flow.Verifier)), flow, nil
}

// Finish checks the query with which the browser came back, and returns who has signed in.
func (p *Provider) Finish(ctx context.Context, callback string, flow Flow, answer url.Values) (Member, error) {
	if flow.State == "" || answer.Get("state") != flow.State {
		return Member{}, errStaleFlow
	}
	if answer.Has("error") {
		return Member{}, fmt.Errorf("%w It said %.80q: %.300q", errNotVouched, answer.Get("error"), answer.Get("error_description"))
	}
	provider, client, err := p.discover(ctx, callback)
	if err != nil {
		return Member{}, err
	}
	token, told, err := p.redeem(oidc.ClientContext(ctx, providerClient), provider, client, flow, answer.Get("code"))
	if err != nil {
		return Member{}, fmt.Errorf("%w %.300s", errNotVouched, err.Error())
	}
	member := Member{User: told.user(p.Config), Issuer: token.Issuer, Subject: token.Subject}
	if member.Role == "" {
		return member, ErrNoRole
	}
	return member, nil
}

func (p *Provider) redeem(ctx context.Context, provider *oidc.Provider, client *oauth2.Config, flow Flow, code string) (*oidc.IDToken, claims, error) {
	access, err := client.Exchange(ctx, code, oauth2.VerifierOption(flow.Verifier))
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// The body is left out: some providers repeat the client's secret in it.
		return nil, nil, fmt.Errorf("the code was refused (%s); check oidc.client_id and oidc.client_secret", cmp.Or(refused.ErrorCode, refused.Response.Status))
	} else if err != nil {
		return nil, nil, err
	}
	raw, _ := access.Extra("id_token").(string)
	token, err := provider.Verifier(&oidc.Config{ClientID: client.ClientID}).Verify(ctx, raw)
	if err != nil {
		return nil, nil, err
	}
	if token.Nonce != flow.Nonce || token.Subject == "" {
		return nil, nil, errors.New("the ID token is for another sign-in, or for nobody")
	}
	told := claims{}
	if err := token.Claims(&told); err != nil || told.complete(p.Config) || provider.UserInfoEndpoint() == "" {
		return token, told, err
	}
	// Many providers keep the ID token bare, and say the rest only when asked.
	info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(access))
	if err != nil {
		return nil, nil, fmt.Errorf("asking for the user's details: %w", err)
	}
	if info.Subject != token.Subject {
		return nil, nil, errors.New("the user's details are about somebody else")
	}
	return token, told, errors.Join(info.Claims(&told), token.Claims(&told))
}
