package main

import (
	"bufio"
	"bytes"
	"database/sql"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-dev/countersign/examples/shop"
	"github.com/countersign-dev/countersign/examples/shop/demo"
	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/server/cli"
)

// desk is a freshly seeded demo, driven over the public API.
type desk struct {
	*testing.T
	dir, site       string
	agent, approver string // API tokens
}

func openDesk(t *testing.T, models []orchestrator.Model) *desk {
	d := &desk{T: t, dir: t.TempDir()}
	noWeather := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(noWeather.Close)
	program := cli.Program{Models: models, Demo: demo.Shop(shop.Options{WeatherURL: noWeather.URL, GeocodingURL: noWeather.URL})}

	printed, stdout := io.Pipe()
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		defer stdout.Close()
		program.Run(t.Context(), []string{"serve", "--data", d.dir, "--addr", "127.0.0.1:0"}, stdout, t.Output())
	}()
	t.Cleanup(func() { <-stopped })
	// The links are printed once the accounts exist.
	for lines := bufio.NewScanner(printed); lines.Scan() && !strings.Contains(lines.Text(), "/signin"); {
		if _, site, ok := strings.Cut(lines.Text(), "serving at "); ok {
			d.site = site
		}
	}
	go func() { _, _ = io.Copy(io.Discard, printed) }()

	token := func(name string) string {
		var token strings.Builder
		if program.Run(t.Context(), []string{"token", "add", name, "--data", d.dir}, &token, t.Output()) != 0 {
			t.Fatal("no token for", name)
		}
		return strings.TrimSpace(token.String())
	}
	d.agent, d.approver = token("agent"), token("approver1")
	return d
}

func (d *desk) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d *desk) request(token, method, path string, body, answer any) {
	d.Helper()
	sent, err := json.Marshal(body)
	d.must(err)
	request, err := http.NewRequestWithContext(d.Context(), method, d.site+path, bytes.NewReader(sent))
	d.must(err)
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	d.must(err)
	defer response.Body.Close()
	got, err := io.ReadAll(response.Body)
	d.must(err)
	if response.StatusCode >= http.StatusBadRequest {
		d.Fatalf("%s %s: %s: %s", method, path, response.Status, got)
	}
	if answer != nil {
		d.must(json.Unmarshal(got, answer))
	}
}

// chat sends one message in a new session, has the approver decide each card, and returns the turn's events.
func (d *desk) chat(text string, decide func(card event.Event) orchestrator.Command) (events []event.Event) {
	var session struct {
		ID string `json:"id"`
	}
	d.request(d.agent, http.MethodPost, "/api/sessions", struct{}{}, &session)
	d.request(d.agent, http.MethodPost, "/api/sessions/"+session.ID+"/messages", map[string]string{"id": "1", "text": text}, nil)
	for ; ; time.Sleep(100 * time.Millisecond) {
		var page struct {
			Events []event.Event `json:"events"`
		}
		d.request(d.agent, http.MethodGet, fmt.Sprintf("/api/sessions/%s/events?after=%d", session.ID, len(events)), nil, &page)
		for _, e := range page.Events {
			events = append(events, e)
			d.narrate(e)
			switch e.Type {
			case event.TurnFinished:
				return events
			case event.ApprovalRequested:
				decision := decide(e)
				decision.Digest = e.Digest
				d.request(d.approver, http.MethodPost, "/api/calls/"+e.CallID+"/decision", decision, nil)
			}
		}
	}
}

func (d *desk) narrate(e event.Event) {
	switch e.Type {
	case event.Message:
		fmt.Fprintf(d.Output(), "%s: %s\n", e.Role, e.Text)
	case event.CallProposed, event.CallFinished:
		fmt.Fprintf(d.Output(), "  %s %s %s%s%s\n", e.Type, e.Tool, e.Status, []byte(e.Arguments), []byte(e.Result))
	case event.ReplyFinished:
		fmt.Fprintf(d.Output(), "  round of %v, tokens %+v\n", e.At.Sub(e.Round.Began).Round(time.Second), e.Round.Usage)
	}
}

// refunds reads from the shop's own database the fen refunded on each order since it was seeded.
func (d *desk) refunds() map[int]int {
	db, err := sql.Open("sqlite", filepath.Join(d.dir, "shop.db"))
	d.must(err)
	defer db.Close()
	rows, err := db.QueryContext(d.Context(), "SELECT order_id, -sum(amount) FROM payments WHERE amount < 0 AND order_id != 1010 GROUP BY order_id")
	d.must(err)
	defer rows.Close()
	refunds := map[int]int{}
	for rows.Next() {
		var order, fen int
		d.must(rows.Scan(&order, &fen))
		refunds[order] = fen
	}
	d.must(rows.Err())
	return refunds
}
