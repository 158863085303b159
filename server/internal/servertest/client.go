package servertest

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"slices"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// Client uses the HTTP API. It follows no redirect.
type Client struct {
	URL       string
	Header    http.Header
	Transport *http.Transport

	t testing.TB
}

// NewClient returns a client that sends a token, unless that is empty.
func NewClient(t testing.TB, url, token string) *Client {
	c := &Client{URL: url, Header: http.Header{}, Transport: &http.Transport{}, t: t}
	if token != "" {
		c.Header.Set("Authorization", "Bearer "+token)
	}
	t.Cleanup(c.Transport.CloseIdleConnections)
	return c
}

// With returns a client that also sends a header.
func (c *Client) With(name, value string) *Client {
	other := *c
	other.Header = c.Header.Clone()
	other.Header.Set(name, value)
	return &other
}

// Frame is a JSON object to send.
type Frame = map[string]any

// encode leaves a string as it is, and makes JSON of anything else.
func encode(body any) []byte {
	if text, raw := body.(string); raw || body == nil {
		return []byte(text)
	}
	return tool.JSON(body)
}

// Answer is a response, read whole.
type Answer struct {
	Status int
	Header http.Header
	Body   string

	asked string
	t     testing.TB
}

// Do sends a request. The body is nil, a string to send as it is, or a value to send as JSON.
func (c *Client) Do(method, path string, body any) Answer {
	c.t.Helper()
	request, err := http.NewRequest(method, c.URL+path, bytes.NewReader(encode(body)))
	Check(c.t, err)
	request.Header, request.Host = c.Header, cmp.Or(c.Header.Get("Host"), request.Host)
	client := http.Client{Transport: c.Transport, Timeout: patience, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	Check(c.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	Check(c.t, err)
	return Answer{response.StatusCode, response.Header, string(text), method + " " + path, c.t}
}

// Get is Do for a GET.
func (c *Client) Get(path string) Answer {
	c.t.Helper()
	return c.Do(http.MethodGet, path, nil)
}

// Post is Do for a POST.
func (c *Client) Post(path string, body any) Answer {
	c.t.Helper()
	return c.Do(http.MethodPost, path, body)
}

// Is ends the test unless the answer has a status.
func (a Answer) Is(status int) Answer {
	a.t.Helper()
	if a.Status != status {
		a.t.Fatalf("%s: got %d %.300s, want %d", a.asked, a.Status, a.Body, status)
	}
	return a
}

// Into decodes the answer.
func (a Answer) Into(value any) {
	a.t.Helper()
	Check(a.t, json.Unmarshal([]byte(a.Body), value, json.MatchCaseInsensitiveNames(true)))
}

// Decide answers a card with "confirm" or "reject".
func (c *Client) Decide(card *event.Event, decision string) Answer {
	c.t.Helper()
	return c.Post("/api/calls/"+card.CallID+"/decision", Frame{"type": decision, "digest": card.Digest})
}

// Chat is a session, as one client uses it.
type Chat struct {
	*Client
	ID   string
	Path string

	seen int64
}

// NewChat creates a session.
func (c *Client) NewChat() *Chat {
	c.t.Helper()
	var created struct{ ID string }
	c.Post("/api/sessions", nil).Is(http.StatusCreated).Into(&created)
	return c.Chat(created.ID)
}

// Chat names a session that exists.
func (c *Client) Chat(id string) *Chat { return &Chat{Client: c, ID: id, Path: "/api/sessions/" + id} }

// Say sends a message, which must be accepted.
func (c *Chat) Say(text string) *Chat {
	c.t.Helper()
	c.Post(c.Path+"/messages", Frame{"text": text}).Is(http.StatusAccepted)
	return c
}

// Events reads the session's first page of events.
func (c *Chat) Events() []*event.Event {
	c.t.Helper()
	var page struct{ Events []*event.Event }
	c.Get(c.Path + "/events").Is(http.StatusOK).Into(&page)
	return page.Events
}

// Await returns the first event of a type after the one that it last returned.
func (c *Chat) Await(kind event.Type) (found *event.Event) {
	c.t.Helper()
	Eventually(c.t, string(kind), func() bool {
		events := c.Events()
		i := slices.IndexFunc(events, func(e *event.Event) bool { return e.Type == kind && e.Seq > c.seen })
		if i >= 0 {
			found, c.seen = events[i], events[i].Seq
		}
		return i >= 0
	})
	return found
}

// Card sends a message and returns the card that it leads to.
func (c *Chat) Card(text string) *event.Event {
	c.t.Helper()
	return c.Say(text).Await(event.ApprovalRequested)
}
