package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool/httptool"
)

const loginTimeout = 10 * time.Minute

// Login authorises Countersign with the server called name, by OAuth. It writes an address to out for
// a person to open, receives the browser's return on loopback, and keeps the tokens under c.DataDir.
// A source that is already open picks them up.
func Login(ctx context.Context, name string, c Config, out io.Writer) error {
	c, err := c.settled()
	if err != nil {
		return err
	}
	if c.URL == "" || c.DataDir == "" {
		return errors.New("login needs a server with a url, and a data folder; give a program its credentials in env")
	}
	ctx, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	request, challenge, err := probe(ctx, c)
	if err != nil {
		return err
	}
	defer challenge.Body.Close()
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", c.OAuth.CallbackPort))
	if err != nil {
		return fmt.Errorf("cannot listen for the browser's return: %w; change oauth.callbackPort", err)
	}
	defer listener.Close()

	var g grant
	config := c.OAuth.handlerConfig(fmt.Sprintf("http://%s/callback", listener.Addr()))
	config.AuthorizationCodeFetcher = func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
		address, err := url.Parse(args.URL)
		if err != nil {
			return nil, err
		}
		g.Resource = address.Query().Get("resource")
		fmt.Fprintf(out, "To authorise %s, open this address in a browser on this computer:\n\n%s\n\n", name, args.URL)
		return awaitReturn(ctx, listener, address.Query().Get("state"))
	}
	config.NewTokenSource = func(_ context.Context, client *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
		g.ClientID, g.ClientSecret = client.ClientID, client.ClientSecret
		g.TokenURL, g.AuthStyle = client.Endpoint.TokenURL, client.Endpoint.AuthStyle
		g.take(token)
		return oauth2.StaticTokenSource(token), nil
	}
	handler, err := auth.NewAuthorizationCodeHandler(config)
	if err == nil {
		err = handler.Authorize(ctx, request, challenge)
	}
	if err != nil {
		return fmt.Errorf("cannot log in: %w; check the server's oauth settings (clientId, scopes, intranet)", err)
	}
	file := tokensOf(name, c)
	if err := file.locked(ctx, func() error { return file.save(g) }); err != nil {
		return fmt.Errorf("cannot keep the tokens: %w", err)
	}
	_, err = fmt.Fprintf(out, "Logged in to %s.\n", name)
	return err
}

// probe gets the server's challenge, which says where to log in.
func probe(ctx context.Context, c Config) (*http.Request, *http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.URL, strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"ping"}`))
	if err != nil {
		return nil, nil, httptool.WithoutURL(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	if err := c.Headers.Shared().Set(policy.User{}, request.Header.Set); err != nil {
		return nil, nil, err
	}
	if request.Header.Get("Authorization") != "" {
		return nil, nil, errors.New("headers has an Authorization, which would be sent in place of the token; remove it to log in")
	}
	response, err := httptool.Reads.Do(request)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot reach the MCP server: %w; check url", httptool.WithoutURL(err))
	}
	// A server that lets strangers ping may still publish where to log in.
	response.StatusCode = http.StatusUnauthorized
	request.URL.RawQuery, request.URL.User = "", nil // the address becomes the resource's public name
	return request, response, nil
}

func (o OAuth) handlerConfig(redirect string) *auth.AuthorizationCodeHandlerConfig {
	config := &auth.AuthorizationCodeHandlerConfig{
		RedirectURL: redirect, RequestRefreshToken: true, AcceptUnadvertisedIss: true,
		Client: &http.Client{Timeout: renewTimeout},
	}
	if o.Intranet {
		config.Client.Transport = httptool.Reads.Transport // with its own dialler, the SDK allows private addresses
	}
	if len(o.Scopes) > 0 {
		config.ScopeFilter = func([]string) []string { return o.Scopes }
	}
	if o.ClientID == "" {
		config.DynamicClientRegistrationConfig = &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
			ClientName: identity.Title, RedirectURIs: []string{redirect}, TokenEndpointAuthMethod: "none",
			GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
		}}
		return config
	}
	config.PreregisteredClient = &oauthex.ClientCredentials{ClientID: o.ClientID}
	if o.ClientSecret != "" {
		config.PreregisteredClient.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: o.ClientSecret}
	}
	return config
}

// awaitReturn serves the redirect address until a request brings this login's state.
func awaitReturn(ctx context.Context, listener net.Listener, state string) (*auth.AuthorizationResult, error) {
	returned := make(chan url.Values, 1)
	server := &http.Server{ReadHeaderTimeout: renewTimeout, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("state") != state {
			http.NotFound(w, r)
			return
		}
		fmt.Fprintln(w, "You can close this tab and return to the terminal.")
		select {
		case returned <- r.URL.Query():
		default:
		}
	})}
	go func() { _ = server.Serve(listener) }() // until Shutdown
	defer func() {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_ = server.Shutdown(ctx) // only so that the browser gets its page
	}()
	select {
	case query := <-returned:
		if query.Get("code") == "" {
			return nil, fmt.Errorf("the authorisation server refused: %q", cmp.Or(query.Get("error_description"), query.Get("error")))
		}
		return &auth.AuthorizationResult{Code: query.Get("code"), State: state, Iss: query.Get("iss")}, nil
	case <-ctx.Done():
		return nil, fmt.Errorf("the browser did not return: %w", ctx.Err())
	}
}
