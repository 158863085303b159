package mcp

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/orchestrator/tool/httptool"
)

const renewTimeout = 20 * time.Second

// A tokenFile is where a server's grant is kept. It is read for each request, so that a login takes
// effect in a running process. Empty means that there is no data folder.
type tokenFile string

// A grant is what a login leaves behind.
type grant struct {
	AccessToken  string           `json:"access_token"`
	RefreshToken string           `json:"refresh_token,omitzero"`
	Expiry       time.Time        `json:"expiry,omitzero"`
	TokenURL     string           `json:"token_url"`
	Resource     string           `json:"resource"`
	ClientID     string           `json:"client_id"`
	ClientSecret string           `json:"client_secret,omitzero"`
	AuthStyle    oauth2.AuthStyle `json:"auth_style"`
}

func (g *grant) take(token *oauth2.Token) {
	g.AccessToken, g.RefreshToken, g.Expiry = token.AccessToken, token.RefreshToken, token.Expiry
}

func (g *grant) valid() bool {
	return (&oauth2.Token{AccessToken: g.AccessToken, Expiry: g.Expiry}).Valid()
}

// tokensOf names the file after the address too, so that a changed url is never sent the old token.
func tokensOf(name string, c Config) tokenFile {
	if c.DataDir == "" {
		return ""
	}
	address := tool.Hash([]byte(name + " " + strings.TrimSuffix(c.target(), "/")))
	return tokenFile(filepath.Join(c.DataDir, "mcp", address+".json"))
}

// access returns a token that is good now, or "" if nobody has logged in.
func (f tokenFile) access(ctx context.Context) (string, error) {
	g, err := f.load()
	if err == nil && !g.valid() {
		// A renewal that is cut short can lose the only refresh token that works.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), renewTimeout)
		defer cancel()
		err = f.locked(ctx, func() (err error) {
			if g, err = f.load(); err != nil || g.valid() {
				return err
			}
			if err := g.renew(ctx); err != nil {
				return err
			}
			return f.save(g)
		})
	}
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return g.AccessToken, err
}

func (g *grant) renew(ctx context.Context) error {
	if g.RefreshToken == "" {
		return errors.New("the OAuth token has expired")
	}
	// Unlike oauth2.Config, this can send the resource parameter that MCP requires.
	request := clientcredentials.Config{
		ClientID: g.ClientID, ClientSecret: g.ClientSecret, TokenURL: g.TokenURL, AuthStyle: g.AuthStyle,
		EndpointParams: url.Values{"grant_type": {"refresh_token"}, "refresh_token": {g.RefreshToken}, "resource": {g.Resource}},
	}
	token, err := request.Token(context.WithValue(ctx, oauth2.HTTPClient, httptool.Writes))
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return fmt.Errorf("the OAuth token was not renewed (HTTP %d %s)", refused.Response.StatusCode, refused.ErrorCode)
	}
	if err != nil {
		return errors.New("the OAuth token was not renewed, because the authorisation server gave no usable answer")
	}
	g.take(token)
	return nil
}

// expire has the next request renew a token that the server refused.
func (f tokenFile) expire(ctx context.Context, refused string) {
	if g, err := f.load(); err != nil || g.AccessToken != refused {
		return
	}
	// If this fails, the next refusal tries again.
	_ = f.locked(ctx, func() error {
		g, err := f.load()
		if err != nil || g.AccessToken != refused {
			return err
		}
		g.AccessToken = ""
		return f.save(g)
	})
}

// locked keeps two requests or processes from spending one refresh token.
func (f tokenFile) locked(ctx context.Context, work func() error) error {
	if err := os.MkdirAll(filepath.Dir(string(f)), 0o700); err != nil {
		return err
	}
	lock := flock.New(string(f) + ".lock")
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	return work()
}

func (f tokenFile) load() (g grant, err error) {
	text, err := os.ReadFile(string(f))
	if err == nil && json.Unmarshal(text, &g) != nil {
		err = fmt.Errorf("%s is damaged", f)
	}
	return g, err
}

func (f tokenFile) save(g grant) error {
	file, err := os.CreateTemp(filepath.Dir(string(f)), "*.tmp") // with mode 0600
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(json.MarshalWrite(file, g), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), string(f))
}
