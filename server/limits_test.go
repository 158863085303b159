package server_test

import (
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/server/internal/servertest"
)

// The figures here are those of docs/limits.md, written out so that a change to either is noticed.

const kiB, miB = 1 << 10, 1 << 20

// padded fills the _ of a text with letters, up to a length.
func padded(text string, length int) string {
	return strings.Replace(text, "_", strings.Repeat("x", length-len(text)+1), 1)
}

func TestLimitsOnOneCommand(t *testing.T) {
	t.Parallel()
	d := servertest.Start(t, "")
	letters := func(n int) string { return strings.Repeat("x", n) }
	call := func(arguments string) any { return `{"type":"call","tool":"lookup","arguments":` + arguments + `}` }
	for name, tt := range map[string]struct {
		limit, refusal int
		body           func(n int) any
	}{
		"body":      {miB, 413, func(n int) any { return padded(`{"type":"stop","pad":"_"}`, n) }},
		"message":   {128 * kiB, 413, func(n int) any { return frame{"type": "message", "text": letters(n)} }},
		"context":   {16 * kiB, 413, func(n int) any { return frame{"type": "message", "text": "hi", "context": letters(n - 2)} }},
		"reason":    {4 * kiB, 413, func(n int) any { return frame{"type": "stop", "reason": letters(n)} }},
		"note":      {4 * kiB, 413, func(n int) any { return frame{"type": "stop", "note": letters(n)} }},
		"id":        {256, 413, func(n int) any { return frame{"type": "stop", "id": letters(n)} }},
		"arguments": {256 * kiB, 413, func(n int) any { return call(padded(`{"a":"_"}`, n)) }},
		"nesting":   {32, 422, func(n int) any { return call(strings.Repeat(`{"a":`, n) + "1" + strings.Repeat("}", n)) }},
		"digits":    {40, 422, func(n int) any { return call(`{"a":` + strings.Repeat("9", n) + `}`) }},
		"exponent":  {308, 422, func(n int) any { return call(fmt.Sprintf(`{"a":1e%d}`, n)) }},
	} {
		chat := d.Add(name, policy.RoleUser).NewChat()
		at, past := chat.Post(chat.Path+"/commands", tt.body(tt.limit)), chat.Post(chat.Path+"/commands", tt.body(tt.limit+1))
		if at.Status != 200 || past.Status != tt.refusal || !strings.Contains(past.Body, fmt.Sprint(tt.limit)) {
			t.Errorf("%s: at the limit, %d %s; past it, %d %s", name, at.Status, at.Body, past.Status, past.Body)
		}
	}
}

func TestLimitsOnASocket(t *testing.T) {
	t.Parallel()
	chat := servertest.Start(t, "").Add("ann", policy.RoleUser).NewChat()
	k := chat.Connect()
	for size, want := range map[int]string{miB: "", miB + 1: "too_large"} {
		k.Send(padded(`{"id":"big","type":"stop","pad":"_"}`, size))
		if got := k.Next(); got.ID != "big" || got.Code != want {
			t.Errorf("a frame of %d bytes got %s", size, got.JSON())
		}
	}
	offer := func(count, each int) string {
		var functions []frame
		for i := range count {
			functions = append(functions, frame{"name": fmt.Sprint("f", i), "description": strings.Repeat("x", each)})
		}
		return k.Ask(frame{"type": "tools", "tools": functions})
	}
	const room = 256*kiB - len(`[{"name":"f0","description":""}]`)
	if got := fmt.Sprintf("%q", []string{offer(64, 1), offer(65, 1), offer(1, room), offer(1, room+1)}); got != `["" "too_large" "" "too_large"]` {
		t.Errorf("page functions at and past their count and size got %s", got)
	}
	for range 49 {
		chat.Connect()
	}
	if _, status := chat.Dial(chat.Path + "/ws"); status != 429 {
		t.Errorf("connection 51 got %d", status)
	}
	servertest.Check(t, k.Close())
	servertest.Eventually(t, "a free connection", func() bool {
		again, _ := chat.Dial(chat.Path + "/ws")
		return again != nil
	})
}

func TestLimitOnAFrameThatIsReadAtAll(t *testing.T) {
	t.Parallel()
	k := servertest.Start(t, "").Add("ann", policy.RoleUser).NewChat().Connect()
	if k.Send(padded("_", 16*miB)); k.Next().Code != "too_large" {
		t.Error("the frame was not refused as too large")
	}
	const finalText, maskedLong = 0x81, 0xff // a frame's header is enough
	_, err := k.NetConn().Write(append(binary.BigEndian.AppendUint64([]byte{finalText, maskedLong}, 16*miB+1), 0, 0, 0, 0))
	if code := k.Closed(); err != nil || code != 1009 {
		t.Errorf("the socket closed with %d: %v", code, err)
	}
}

func TestLimitsOnRates(t *testing.T) {
	t.Parallel()
	d := servertest.Start(t, "limits: {messages_per_minute: 2}")
	ann := d.Add("ann", policy.RoleUser)
	ann.NewChat().Say("one")
	chat := ann.NewChat().Say("two")
	ann.Post("/api/sessions", nil).Is(429)
	ann.Post(chat.Path+"/messages", frame{"text": "three"}).Is(429)
	ann.Post(chat.Path+"/commands", frame{"type": "stop"}).Is(200)
	d.Add("bob", policy.RoleUser).NewChat().Say("one")
}

func tally(events []*event.Event, kind event.Type) (n int) {
	for _, e := range events {
		if e.Type == kind {
			n++
		}
	}
	return n
}

func TestLimitsOnATurn(t *testing.T) {
	t.Parallel()
	ann := servertest.Start(t, "").Add("ann", policy.RoleUser)
	chat := ann.NewChat().Say("loop")
	if end, rounds := chat.Await(event.TurnFinished), tally(chat.Events(), event.ReplyFinished); end.Cause != event.MaxRounds || rounds != 8 {
		t.Errorf("a loop ended after %d rounds as %s", rounds, end.JSON())
	}
	chat = ann.NewChat().Say(refunds(101))
	if end, cards := chat.Await(event.CallFinished), tally(chat.Events(), event.ApprovalRequested); end.Cause != event.TooManyWaiting || cards != 100 {
		t.Errorf("after %d cards came %s", cards, end.JSON())
	}
	for size, whole := range map[int]bool{8 * miB: true, 8*miB + 1: false} {
		k := ann.NewChat().Connect()
		k.Send(frame{"type": "message", "text": fmt.Sprintf(`dump {"size":%d}`, size-len(`""`))})
		if end := k.Await(event.CallFinished); end.Status != event.OK || (len(end.Result) == size) != whole || strings.HasSuffix(string(end.Result), `x"`) != whole {
			t.Errorf("a result of %d bytes ended %s, with %d kept", size, end.Status, len(end.Result))
		}
	}
}

func TestLimitOnTheResultThatTheModelGets(t *testing.T) {
	t.Parallel()
	d := servertest.Start(t, "")
	for size, whole := range map[int]bool{32_000: true, 32_001: false} {
		text := size - len(`""`) // it is counted as JSON
		chat := d.Add(fmt.Sprint(size), policy.RoleUser).NewChat().Say(fmt.Sprintf(`dump {"size":%d}`, text))
		chat.Await(event.CallFinished)
		sent, err := d.Engine().Sent(t.Context(), chat.Await(event.ReplyFinished), false)
		servertest.Check(t, err)
		if got := sent.Messages[len(sent.Messages)-1].Text; (got == strings.Repeat("x", text)) != whole || len(got) > 32_000 {
			t.Errorf("of %d bytes the model got %d", size, len(got))
		}
	}
}

func TestLimitOnTokensPerDay(t *testing.T) {
	t.Parallel()
	d := servertest.Start(t, fmt.Sprintf("limits: {tokens_per_user_per_day: %d}", servertest.Tokens+1))
	ann := d.Add("ann", policy.RoleUser)
	for i, want := range []event.Cause{"", "", event.DailyTokens} {
		if end := ann.NewChat().Say("hello").Await(event.TurnFinished); end.Cause != want {
			t.Errorf("turn %d ended as %s", i+1, end.JSON())
		}
	}
	if end := d.Add("bob", policy.RoleUser).NewChat().Say("hello").Await(event.TurnFinished); end.Status != event.Done {
		t.Errorf("another account's turn ended as %s", end.JSON())
	}
}

func TestLimitOnCallsInOneReply(t *testing.T) {
	t.Parallel()
	for calls, want := range map[int]int{128: 128, 129: 0} {
		provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			for i := range calls {
				fmt.Fprintf(w, `data: {"choices":[{"delta":{"tool_calls":[{"index":%d,"id":"c%[1]d","function":{"name":"refund","arguments":"{\"n\":%[1]d}"}}]}}]}`+"\n\n", i)
			}
			_, _ = io.WriteString(w, `data: {"choices":[{"delta":{},"finish_reason":"tool_calls"}]}`+"\n\ndata: [DONE]\n\n")
		}))
		t.Cleanup(provider.Close)
		d := servertest.Start(t, "limits: {pending_per_user: 200}\nmodels: [{name: eager, model: m, base_url: '"+provider.URL+"'}]")
		chat := d.Add("ann", policy.RoleUser).NewChat()
		chat.Post(chat.Path+"/messages", frame{"text": "go", "model": "eager"}).Is(202)
		if end, cards := chat.Await(event.ReplyFinished), tally(chat.Events(), event.ApprovalRequested); cards != want || (end.Status == event.Done) != (want > 0) {
			t.Errorf("a reply of %d calls made %d cards, and ended as %s", calls, cards, end.JSON())
		}
	}
}

func TestLimitsOnAttachments(t *testing.T) {
	t.Parallel()
	chat := servertest.Start(t, "").Add("ann", policy.RoleUser).NewChat()
	upload := func(content string) servertest.Answer {
		return chat.Post("/chat/"+chat.ID+"/attachments?name=a", content)
	}
	for start, limit := range map[string]int{"text_": 256 * kiB, "GIF89a_": 5 * miB} {
		upload(padded(start, limit)).Is(201)
		upload(padded(start, limit+1)).Is(413)
	}
	var ids []string
	for range 200 - 2 {
		var attachment event.Attachment
		upload("text").Is(201).Into(&attachment)
		ids = append(ids, attachment.ID)
	}
	upload("text").Is(413)
	chat.Post(chat.Path+"/messages", frame{"attachments": ids[:10]}).Is(202)
	chat.Post(chat.Path+"/messages", frame{"attachments": ids[:11]}).Is(413)
}

func TestLimitOnASearch(t *testing.T) {
	t.Parallel()
	ann := servertest.Start(t, "").Add("ann", policy.RoleUser)
	ann.Get("/api/search?q=" + padded("_", 200)).Is(200)
	ann.Get("/api/search?q=" + padded("_", 201)).Is(422)
}

func TestLimitOnWrongPasswords(t *testing.T) {
	t.Parallel()
	stranger := servertest.NewClient(t, servertest.Start(t, "").URL, "").With("Content-Type", "application/x-www-form-urlencoded")
	for range 5 {
		stranger.Post("/signin", "name=ann&password=not-the-password").Is(401)
	}
	stranger.Post("/signin", "name=ann&password=not-the-password").Is(429)
}

func TestAResentMessageIsAcknowledgedPastTheRate(t *testing.T) {
	t.Parallel()
	d := servertest.Start(t, "limits: {messages_per_minute: 1}")
	chat, stranger := d.Add("ann", policy.RoleUser).NewChat(), d.Add("sam", policy.RoleUser)
	path, first := chat.Path+"/messages", servertest.Frame{"id": "1", "text": "hello"}
	chat.Post(path, first).Is(202)
	chat.Post(path, servertest.Frame{"id": "2", "text": "hello"}).Is(429)
	chat.Post(path, first).Is(202)
	stranger.Post(path, first).Is(404)
	stranger.Post(path, first).Is(429)
}
