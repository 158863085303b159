package server_test

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/server/auth"
	"github.com/countersign-dev/countersign/server/internal/servertest"
)

const (
	hostOrigin  = "https://admin.example"
	hostSecret  = "a secret of thirty-two characters"
	embedConfig = "embed: {origins: [" + hostOrigin + "], secret: " + hostSecret + "}\n"
)

func vouch(t *testing.T, id string) servertest.Frame {
	t.Helper()
	token, err := auth.SignEmbedToken(hostSecret, auth.Guest{ID: id, Expires: time.Now().Add(time.Minute)})
	servertest.Check(t, err)
	return servertest.Frame{"token": token}
}

// withPass trades a token as the frame does.
func withPass(t *testing.T, c *servertest.Client, id string) *servertest.Client {
	t.Helper()
	var given struct{ Pass string }
	c.Post("/embed/pass", vouch(t, id)).Is(200).Into(&given)
	return c.With("Countersign-Pass", given.Pass)
}

func TestEmbedLetsOnlyItsSitesFrameOnlyItsRoute(t *testing.T) {
	t.Parallel()
	browser := servertest.NewClient(t, servertest.Start(t, embedConfig).URL, "")
	for path, want := range map[string]string{
		"/embed?origin=" + url.QueryEscape(hostOrigin): hostOrigin, "/embed?origin=https://other.example": "'none'", "/embed": "'none'", "/signin": "'none'",
	} {
		if csp := browser.Get(path).Header.Get("Content-Security-Policy"); !strings.HasSuffix(csp, "frame-ancestors "+want) {
			t.Errorf("%s: %s", path, csp)
		}
	}
}

func TestEmbedTokenIsNoUseToThePageThatHoldsIt(t *testing.T) {
	t.Parallel()
	d := servertest.Start(t, embedConfig)
	token := vouch(t, "42")
	page := servertest.NewClient(t, d.URL, "")
	page.With("Authorization", "Bearer "+token["token"].(string)).Get("/api/me").Is(401)
	page.With("Countersign-Pass", token["token"].(string)).Get("/api/me").Is(401)
	for _, site := range []string{"cross-site", "same-site", "same-origin"} {
		for _, origin := range []string{hostOrigin, "null"} {
			page.With("Origin", origin).With("Sec-Fetch-Site", site).Post("/embed/pass", token).Is(403)
		}
	}
}

func TestEmbeddedUserIsAPlainUserOfTheirOwn(t *testing.T) {
	t.Parallel()
	d := servertest.Start(t, embedConfig)
	staff := d.Add("root", policy.RoleAdmin).NewChat().Say("a private question")
	guest := withPass(t, d.Browser("root"), "root") // a cookie may come along from the same site
	var me policy.User
	if guest.Get("/api/me").Is(200).Into(&me); me.Name != "embed:root" || me.Role != policy.RoleUser {
		t.Fatalf("the guest is %+v", me)
	}
	if strings.Contains(guest.Post("/embed/chat", servertest.Frame{"session": staff.ID}).Is(200).Body, "private question") {
		t.Error("the guest was shown somebody else's chat")
	}
	submit(guest, "/account/tokens", "label", "for good").Is(403)
	chat := guest.NewChat()
	guest.Decide(chat.Card(`refund {"amount":5}`), "confirm").Is(403)

	socket, pass := chat.Connect(), guest.Header.Get("Countersign-Pass")
	socket.Await(event.ApprovalRequested)
	if withPass(t, guest, "root").Header.Get("Countersign-Pass") != pass || withPass(t, guest, "other").Header.Get("Countersign-Pass") == pass {
		t.Error("a pass must be extended for its own account, and for no other")
	}
	submit(staff.Client, "/admin/account/disable", "name", "embed:root").Is(303)
	if code := socket.Closed(); code != 4401 {
		t.Errorf("the socket closed with %d", code)
	}
	guest.Post("/embed/pass", vouch(t, "root")).Is(403)
}
