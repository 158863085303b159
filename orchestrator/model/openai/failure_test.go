package openai

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/countersign-dev/countersign/orchestrator/model"
)

func TestFailures(t *testing.T) {
	const key = "sk-test-0123456789"
	for name, tt := range map[string]struct {
		answer   answer
		fault    model.Fault
		requests int
		says     string
	}{
		"server error":    {send(503, "<html>Bad gateway"), model.Unavailable, 4, "HTTP 503"},
		"rate limit":      {send(429, errorBody("Too many tokens; see /settings/billing")), model.RateLimited, 4, "Too many"},
		"repeated wait":   {send(429, "", "Retry-After", "4"), model.RateLimited, 3, ""},
		"very long wait":  {send(429, "", "Retry-After", "3600"), model.RateLimited, 1, "1h0m0s"},
		"no quota":        {send(429, `{"error":{"code":"insufficient_quota"}}`), model.OutOfCredit, 1, "credit"},
		"no balance":      {send(429, errorBody("余额不足，请充值。")), model.OutOfCredit, 1, "余额不足"},
		"minute quota":    {send(429, `[{"error":{"message":"You exceeded your current quota","status":"RESOURCE_EXHAUSTED"}}]`), model.RateLimited, 4, ": You exceeded"},
		"bad key":         {send(401, errorBody("Incorrect API key: sk-te***6789")), model.Unauthorized, 1, "!6789"},
		"echoed secrets":  {send(400, errorBody(strings.Repeat("x", 390)+key+" gateway-secret")), model.Refused, 1, "[hidden]"},
		"unknown model":   {send(404, `{"error":"model 'm' not found"}`), model.UnknownModel, 1, "'m' not found"},
		"overflow":        {send(400, errorBody("prompt is too long: 9 tokens > 8 maximum")), model.ContextOverflow, 1, ""},
		"overflow as 500": {send(500, errorBody("The input token count (9) exceeds the maximum")), model.ContextOverflow, 1, ""},
		"redirect":        {send(307, "", "Location", "/elsewhere"), model.Unreachable, 1, "redirects"},
		"useless lesson":  {send(400, errorBody("thought_signature is wrong")), model.Refused, 1, ""},
		"after text":      {send(200, say("a")+"data: "+errorBody("overloaded")+"\n\n"), model.Unavailable, 1, ""},
		"before text":     {send(200, say("")+"data: "+errorBody("overloaded")+"\n\n"), model.Unavailable, 4, ""},
		"silence":         {hang(""), model.Idle, 1, "5s"},
		"silence later":   {hang(say("a")), model.Idle, 1, "5s"},
	} {
		serving(t, name, tt.answer, func(t *testing.T, p *provider) {
			start := time.Now()
			o := ask(newModel(t, Config{APIKey: key, Headers: map[string]string{"x-key": "gateway-secret"}, IdleTimeout: 5 * time.Second}), hello)
			synctest.Wait()
			if o.fault() != tt.fault || len(p.bodies) != tt.requests || len(o.Retries) != tt.requests-1 || time.Since(start) > retryWindow {
				t.Errorf("got %s (%v) after %d requests and %s", o.fault(), o.err, len(p.bodies), time.Since(start))
			}
			contains(t, fmt.Sprint(o.err, o.Retries), tt.says, "!sk-te", "!gateway-secret")
		})
	}
}

func hang(after string) answer {
	return func(w http.ResponseWriter, r *http.Request, _ string) {
		if after != "" {
			_, _ = io.WriteString(w, after)
			w.(http.Flusher).Flush()
		}
		<-r.Context().Done()
	}
}

func TestRetryAfter(t *testing.T) {
	for header, want := range map[[2]string]time.Duration{
		{"Retry-After", "20"}:                            20 * time.Second,
		{"Retry-After-Ms", "1500"}:                       1500 * time.Millisecond,
		{"Retry-After", "Sat, 01 Jan 2000 00:00:07 GMT"}: 7 * time.Second, // the fake clock starts at midnight
	} {
		serving(t, header[1], inTurn(send(429, "", header[:]...), sayDone), func(t *testing.T, _ *provider) {
			start := time.Now()
			if o := ask(newModel(t, Config{}), hello); o.text != "Done." || time.Since(start) != want || o.Retries[0].WaitMS != want.Milliseconds() {
				t.Errorf("got %+v after %s", o, time.Since(start))
			}
		})
	}
}

func TestCancel(t *testing.T) {
	for name, answer := range map[string]answer{"streaming": hang(say("a")), "waiting": send(429, "", "Retry-After", "20")} {
		serving(t, name, answer, func(t *testing.T, _ *provider) {
			start := time.Now()
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			if _, err := newModel(t, Config{}).Stream(ctx, hello, func(model.Part) {}); !errors.Is(err, ctx.Err()) || time.Since(start) != time.Second {
				t.Errorf("got %v after %s", err, time.Since(start))
			}
		})
	}
}

func TestConnections(t *testing.T) {
	serving(t, "a server that hangs after DONE delays nothing", hang(say("a")+done), func(t *testing.T, p *provider) {
		start := time.Now()
		if o := ask(newModel(t, Config{}), hello); o.err != nil || time.Since(start) != 0 {
			t.Errorf("got %v after %s", o.err, time.Since(start))
		}
		<-p.last.Context().Done()
	})
	lateEnd := func(w http.ResponseWriter, r *http.Request, body string) {
		sayDone(w, r, body)
		w.(http.Flusher).Flush()
		time.Sleep(time.Millisecond)
	}
	serving(t, "a connection outlives its caller", lateEnd, func(t *testing.T, p *provider) {
		for range 3 {
			ctx, cancel := context.WithCancel(t.Context())
			_, err := newModel(t, Config{}).Stream(ctx, hello, func(model.Part) {})
			cancel()
			time.Sleep(time.Millisecond)
			if synctest.Wait(); err != nil || p.dials != 1 {
				t.Fatalf("got %v after %d dials", err, p.dials)
			}
		}
	})
	t.Run("over TCP, with the address as pasted", func(t *testing.T) {
		p := &provider{answer: sayDone}
		server := httptest.NewServer(p)
		defer server.Close()
		o := ask(newModel(t, Config{BaseURL: server.URL + "/v1/chat/completions/?api-version=1", APIKey: "key\n", Headers: map[string]string{"x-team": "a"}}), hello)
		if got := fmt.Sprintln(o.text, p.last.URL, p.last.Header.Get("Authorization"), p.last.Header.Get("X-Team")); got != "Done. /v1/chat/completions?api-version=1 Bearer key a\n" {
			t.Error(got, o.err)
		}
	})
}

func TestBadConfig(t *testing.T) {
	for want, config := range map[string]Config{
		"model is missing": {},
		"use chat or":      {Model: "m", API: "soap"},
		"http or https":    {Model: "m", BaseURL: "localhost:8080"},
		"move it":          {Model: "m", BaseURL: "https://me:secret@provider.test"},
		"with a unit":      {Model: "m", IdleTimeout: 90},
		"line break":       {Model: "m", APIKey: "secret\nsecret"},
		"on one line":      {Model: "m", Headers: map[string]string{"Key: secret": ""}},
		"set messages":     {Model: "m", Parameters: map[string]any{"messages": 1}},
	} {
		_, err := New(config)
		contains(t, fmt.Sprint(err), want, "!secret")
	}
}
