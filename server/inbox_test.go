package server_test

import (
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/orchestrator/store/storetest"
	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/server/internal/servertest"
)

// secretTool is one more entry for a Desk's tools. Its calls wait, and are never run.
const secretTool = `  - {name: unlock, description: Open., url: "http://127.0.0.1/unlock", parameters: *any, fields: {pin: {secret: true}}}` + "\n"

func pageHas(t *testing.T, page string, wanted []string, unwanted ...string) {
	t.Helper()
	page = html.UnescapeString(page)
	for _, text := range wanted {
		if !strings.Contains(page, text) {
			t.Errorf("the page lacks %q", text)
		}
	}
	for _, text := range unwanted {
		if strings.Contains(page, text) {
			t.Errorf("the page shows %q", text)
		}
	}
}

// onEachDatabase runs a test on a Desk of each kind, whose configuration ends with more.
func onEachDatabase(t *testing.T, more string, test func(*testing.T, *servertest.Desk)) {
	storetest.EachDatabase(t, func(t *testing.T, options store.Options) {
		database := ""
		if options.URL != "" {
			database = fmt.Sprintf("\ndatabase: %q", options.URL)
		}
		test(t, servertest.Start(t, more+database))
	})
}

func TestInboxShowsOneMessageAndNoSecret(t *testing.T) {
	onEachDatabase(t, secretTool, inboxShowsOneMessageAndNoSecret)
}

func inboxShowsOneMessageAndNoSecret(t *testing.T, d *servertest.Desk) {
	chat, operator := d.Add("ann", policy.RoleUser).NewChat(), d.Add("olga", policy.RoleOperator)
	chat.Say("an earlier confidence").Await("turn.finished")
	card := chat.Card("the customer called\n" + `refund {"amount":5}` + "\n" + `unlock {"pin":"open\"sesame"}`)
	chat.Await("approval.requested")
	chat.Say("a later confidence").Await("turn.finished")

	page := operator.Get("/inbox/" + card.CallID + "?type=confirm&digest=" + card.Digest).Is(200).Body
	pageHas(t, page, []string{"the customer called", card.Digest}, "confidence", "sesame")
	if len(d.Received("refund")) > 0 {
		t.Error("a GET decided")
	}
	stranger := d.Add("bob", policy.RoleUser)
	stranger.Get("/inbox/" + card.CallID).Is(404)
	for _, queue := range []string{"decide", "waiting", "unknown", "grants"} {
		pageHas(t, stranger.Get("/inbox?queue="+queue).Is(200).Body, nil, card.CallID, `"ann"`)
	}
	stranger.Get("/inbox?queue=all").Is(422)
}

// awaitInbox reads an inbox's socket until a frame's part passes a test.
func awaitInbox(t *testing.T, k *servertest.Socket, part string, holds func(string) bool) {
	t.Helper()
	for {
		servertest.Check(t, k.SetReadDeadline(time.Now().Add(20*time.Second)))
		_, text, err := k.ReadMessage()
		servertest.Check(t, err)
		var frame map[string]any
		servertest.Check(t, json.Unmarshal(text, &frame))
		if value, ok := frame[part]; ok && holds(fmt.Sprint(value)) {
			return
		}
	}
}

func TestInboxSocketFollowsTheQueueAndTheRole(t *testing.T) {
	d := servertest.Start(t, "")
	operator := d.Add("olga", policy.RoleOperator)
	live, _ := operator.Dial("/inbox/live?queue=decide")
	count, _ := operator.Dial("/inbox/count")
	awaitInbox(t, count, "count", func(n string) bool { return n == "0" })
	card := d.Add("ann", policy.RoleUser).NewChat().Card(`refund {"amount":5}`)
	shown := func(part string) bool { return strings.Contains(part, card.CallID) }
	awaitInbox(t, live, "queue", shown)
	awaitInbox(t, count, "count", func(n string) bool { return n == "1" })
	live.Send(servertest.Frame{"type": "confirm", "call_id": card.CallID, "digest": card.Digest})
	awaitInbox(t, live, "code", func(code string) bool { return code == "invalid" })
	live.Send(servertest.Frame{"type": "open", "call_id": card.CallID})
	awaitInbox(t, live, "call", shown)

	servertest.Check(t, d.Store().UpdateUser(t.Context(), "test", policy.User{Name: "olga", Role: policy.RoleUser}))
	awaitInbox(t, live, "call", func(part string) bool { return !shown(part) })
	awaitInbox(t, live, "queue", func(part string) bool { return !shown(part) })
	awaitInbox(t, count, "count", func(n string) bool { return n == "0" })
}

// fillInbox has so many people make 100 waiting calls each, ten to a chat, and returns one of the calls.
func fillInbox(t testing.TB, d *servertest.Desk, people int) string {
	var asking sync.WaitGroup
	for p := range people {
		u := policy.User{Name: fmt.Sprint("agent", p), Role: policy.RoleUser}
		servertest.Check(t, d.Store().AddUser(t.Context(), "test", u))
		asking.Go(func() {
			for range 10 {
				var text strings.Builder
				for amount := range 10 {
					fmt.Fprintf(&text, "refund {\"amount\":%d}\n", amount)
				}
				session, err := d.Engine().Create(t.Context(), u)
				if err == nil {
					_, err = d.Engine().Do(t.Context(), u, session, orchestrator.Command{Type: orchestrator.Say, Text: text.String()})
				}
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	asking.Wait()
	all := store.QueueFilter{Queue: store.AllWaiting, Viewer: policy.User{Role: policy.RoleAdmin}}
	servertest.Eventually(t, "the calls to wait", func() bool {
		n, _ := d.Store().QueueLength(t.Context(), all)
		return n == 100*people
	})
	first, err := d.Store().QueueItems(t.Context(), all, 1)
	servertest.Check(t, err)
	return first[0].CallID
}

func TestInboxPagesCoverAFilteredQueue(t *testing.T) {
	d := servertest.Start(t, "")
	fillInbox(t, d, 2)
	operator, seen := d.Add("olga", policy.RoleOperator), map[string]bool{}
	item, later := regexp.MustCompile(`data-item="([^"]+)"`), regexp.MustCompile(`rel="next" href="([^"]+)"`)
	for next := []string{"", "/inbox?requester=agent1"}; next != nil; {
		page := operator.Get(html.UnescapeString(next[1])).Is(200).Body
		for _, m := range item.FindAllStringSubmatch(page, -1) {
			seen[m[1]] = true
		}
		next = later.FindStringSubmatch(page)
	}
	if len(seen) != 100 {
		t.Errorf("the pages list %d calls of 100", len(seen))
	}
}

// BenchmarkInbox answers over HTTP with 10,000 calls waiting, a fifth of them for a group.
func BenchmarkInbox(b *testing.B) {
	d := servertest.Start(b, `rules: [{when: "args.amount > 7", approvers: [finance], quorum: 2}]`)
	call := fillInbox(b, d, 100)
	approver := d.Add("olga", policy.RoleOperator, "finance")
	for _, route := range [][2]string{
		{"page", "/inbox"}, {"page with a card", "/inbox/" + call}, {"filtered page", "/inbox?requester=agent99&tool=refund"}, {"approvals", "/api/approvals"},
	} {
		b.Run(route[0], func(b *testing.B) {
			for b.Loop() {
				approver.Get(route[1]).Is(200)
			}
		})
	}
}

func TestAnApproverGetsNoSecretThatAPreviewQuotes(t *testing.T) {
	t.Parallel()
	var failing atomic.Bool
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if failing.Load() {
			w.WriteHeader(http.StatusConflict)
		}
		_, _ = io.WriteString(w, `{"effect":"tries open-sesame"}`)
	}))
	defer backend.Close()
	d := servertest.Start(t, strings.Replace(secretTool, "fields:", `preview: {url: "`+backend.URL+`"}, fields:`, 1))
	card, operator := d.Add("ann", policy.RoleUser).NewChat().Card(`unlock {"pin":"open-sesame"}`), d.Add("olga", policy.RoleOperator)
	decision, edit := "/api/calls/"+card.CallID+"/decision", servertest.Frame{"type": "preview", "digest": card.Digest, "arguments": servertest.Frame{"pin": tool.Masked, "door": 2}}
	answers := []string{operator.Get("/api/approvals").Body, operator.Post(decision, edit).Is(200).Body}
	failing.Store(true)
	answers = append(answers, operator.Post(decision, edit).Is(422).Body, operator.Decide(card, "confirm").Is(409).Body, operator.Get("/api/approvals").Body)
	for _, answer := range answers {
		pageHas(t, answer, []string{"tries"}, "sesame")
	}
}
