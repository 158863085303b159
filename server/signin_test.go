package server_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/server/auth"
	"github.com/countersign-dev/countersign/server/internal/servertest"
)

const goodPassword = "correct horse battery"

// submit posts a form of pairs of name and value.
func submit(c *servertest.Client, path string, pairs ...string) servertest.Answer {
	form := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		form.Set(pairs[i], pairs[i+1])
	}
	return c.With("Content-Type", "application/x-www-form-urlencoded").Post(path, form.Encode())
}

// keeping returns a client that sends one of the cookies that an answer set.
func keeping(t *testing.T, c *servertest.Client, answer servertest.Answer, name string) *servertest.Client {
	t.Helper()
	for _, cookie := range (&http.Response{Header: answer.Header}).Cookies() {
		if cookie.Name == name && cookie.HttpOnly {
			return c.With("Cookie", name+"="+cookie.Value)
		}
	}
	t.Fatalf("no cookie %s in %v", name, answer.Header)
	return nil
}

// deskWithPassword has an account ann, whose password is goodPassword.
func deskWithPassword(t *testing.T) (d *servertest.Desk, stranger *servertest.Client) {
	t.Helper()
	d = servertest.Start(t, "")
	d.Add("ann", policy.RoleUser)
	hash, err := auth.HashPassword(t.Context(), "ann", goodPassword)
	servertest.Check(t, err)
	servertest.Check(t, d.Store().SetPassword(t.Context(), "ann", hash, ""))
	return d, servertest.NewClient(t, d.URL, "")
}

func TestSignInTellsNobodyWhichAccountsExist(t *testing.T) {
	t.Parallel()
	d, stranger := deskWithPassword(t)
	d.Add("linkonly", policy.RoleUser)
	want := submit(stranger, "/signin", "name", "ann", "password", "wrong").Is(401).Body
	_, want, _ = strings.Cut(strings.ReplaceAll(want, `"ann"`, `""`), "<main")
	for _, name := range []string{"nobody", "linkonly", "nul\x00"} {
		got := submit(stranger, "/signin", "name", name, "password", "").Is(401).Body
		if _, got, _ = strings.Cut(strings.ReplaceAll(got, `"`+name+`"`, `""`), "<main"); got != want {
			t.Errorf("%q got another page than ann did", name)
		}
	}
}

func TestSignInIsThrottledButNotForAKnownBrowser(t *testing.T) {
	t.Parallel()
	d, stranger := deskWithPassword(t)
	known := keeping(t, stranger, submit(stranger, "/signin", "name", " ANN ", "password", goodPassword).Is(303), "countersign_known")
	for range 5 {
		submit(stranger, "/signin", "name", "ann", "password", "a wrong guess").Is(401)
	}
	if submit(stranger, "/signin", "name", "ann", "password", goodPassword).Is(429).Header.Get("Retry-After") == "" {
		t.Error("the answer does not say how long to wait")
	}
	submit(known, "/signin", "name", "ann", "password", goodPassword).Is(303)
	if log := d.Log.String(); strings.Contains(log, "wrong guess") || strings.Contains(log, goodPassword) {
		t.Errorf("a password is in the log: %s", log)
	}
}

func TestSignInLeadsOnlyToThisServer(t *testing.T) {
	t.Parallel()
	d := servertest.Start(t, "")
	d.Add("ann", policy.RoleUser)
	browser := d.Browser("ann")
	for next, want := range map[string]string{
		"/inbox?call=1": "/inbox?call=1", "": "/", "//other.example": "/", `/\other.example`: "/", "/\t/other.example": "/",
		"https://other.example": "/", "javascript:1": "/", "/a\r\nSet-Cookie: x=1": "/",
	} {
		if got := browser.Get("/signin?next=" + url.QueryEscape(next)).Is(303).Header.Get("Location"); got != want {
			t.Errorf("next=%q led to %q", next, got)
		}
	}
}

func TestLinkWorksOnceAndReplacesAForgottenPassword(t *testing.T) {
	t.Parallel()
	d, stranger := deskWithPassword(t)
	const fresh = "another few words"
	old := d.Browser("ann")
	submit(old, "/account/password", "password", fresh, "again", fresh).Is(401)

	code := d.Issue("ann", store.SignInLink)
	stranger.Get("/signin?code=" + code).Is(200)
	browser := keeping(t, stranger, submit(stranger, "/signin", "code", code).Is(303), "countersign")
	submit(stranger, "/signin", "code", code).Is(401)
	submit(browser, "/account/password", "password", fresh, "again", "a slip").Is(422)
	submit(browser, "/account/password", "password", fresh, "again", fresh).Is(303)

	old.Get("/api/me").Is(401)
	submit(stranger, "/signin", "name", "ann", "password", goodPassword).Is(401)
	submit(stranger, "/signin", "name", "ann", "password", fresh).Is(303)
	submit(browser, "/account/password", "password", goodPassword, "again", goodPassword).Is(401)
	submit(browser, "/account/password", "current", fresh, "password", goodPassword, "again", goodPassword).Is(303)
}

func TestSigningOutClosesSockets(t *testing.T) {
	t.Parallel()
	d := servertest.Start(t, "")
	token := d.Add("ann", policy.RoleUser)
	first, second, third := d.Browser("ann"), d.Browser("ann"), d.Browser("ann")
	firstSocket, secondSocket := first.NewChat().Connect(), second.NewChat().Connect()
	submit(first, "/signout").Is(303)
	second.Get("/api/me").Is(200)
	submit(third, "/account/signout").Is(303)
	if a, b := firstSocket.Closed(), secondSocket.Closed(); a != 4401 || b != 4401 {
		t.Errorf("the sockets closed with %d and %d", a, b)
	}
	token.Get("/api/me").Is(200)
}

func TestAccountPageKeepsToItsOwner(t *testing.T) {
	t.Parallel()
	d := servertest.Start(t, "")
	ann := d.Add("ann", policy.RoleUser)
	d.Add("bo", policy.RoleUser)
	submit(ann, "/account/tokens", "label", "more").Is(403)
	submit(ann, "/account/password", "password", goodPassword, "again", goodPassword).Is(403)
	submit(d.Browser("bo"), "/account/tokens/revoke", "id", store.HashSecret(d.Issue("ann", store.APIToken))).Is(404)
}
