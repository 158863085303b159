// Package openai reaches any model behind an OpenAI-compatible API: Chat Completions or Responses.
//
// go-openai addresses, authorises and reads each request. Its types drop fields that providers need
// back and its reader loses errors, so an exchange, as its HTTP client, supplies the body and tidies
// the stream. What a provider does differently is learned from what it sends and what it refuses.
package openai

import (
	"bytes"
	"context"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/sashabaranov/go-openai"

	"github.com/countersign-dev/countersign/orchestrator/model"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

const (
	maxRetries    = 3
	firstBackoff  = 500 * time.Millisecond
	retryWindow   = 10 * time.Second // no retry starts later than this, except a first one that the provider timed
	maxRetryAfter = 30 * time.Second
)

// Model is a model.Model and a model.Encoder. It is safe for concurrent use.
type Model struct {
	model   jsontext.Value
	author  string // names the endpoint and model in echoes
	library sdk.ClientConfig
	query   string
	headers http.Header
	secrets *strings.Replacer
	idle    time.Duration
	autoAPI bool

	chatParameters, responsesParameters []tool.Member

	learned atomic.Uint32 // quirks
	offers  offers
}

// Encode returns the body that Stream would send now.
func (m *Model) Encode(request model.Request) (jsontext.Value, error) {
	return m.encode(request, newNames(request), quirks(m.learned.Load())), nil
}

// Stream asks the model. It tries again only while nothing has been emitted.
func (m *Model) Stream(ctx context.Context, request model.Request, emit func(model.Part)) (model.Reply, error) {
	var retries []model.Retry
	start, waits := time.Now(), 0
	names, known := newNames(request), quirks(m.learned.Load())
	body := m.encode(request, names, known)
	for {
		reply := &assembly{emit: emit, names: names, author: m.author}
		failed := m.attempt(ctx, body, known, reply)
		if failed == nil {
			// Only a change that worked is kept, so a misread refusal harms no other request.
			m.learned.Or(uint32(known))
			return reply.result(retries), nil
		}
		if ctx.Err() != nil {
			return model.Reply{Retries: retries}, ctx.Err()
		}
		var wait time.Duration
		again := false
		for _, lesson := range m.lessons(failed, known, body) {
			if changed := m.encode(request, names, known|lesson); !bytes.Equal(changed, body) {
				known, body, again = known|lesson, changed, true
				break
			}
		}
		if failed.transient {
			wait, again = backoff(waits, time.Since(start), failed.retryAfter)
			waits++
		}
		err := failed.public(m.secrets)
		if !again || reply.emitted {
			return model.Reply{Retries: retries, Usage: reply.usage}, err
		}
		retries = append(retries, model.Retry{At: time.Now(), Reason: err.Detail, WaitMS: wait.Milliseconds()})
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return model.Reply{Retries: retries}, ctx.Err()
		}
	}
}

// backoff says how long to wait before trying again, and whether to.
func backoff(waits int, elapsed, asked time.Duration) (time.Duration, bool) {
	if asked > 0 && waits == 0 {
		return asked, asked <= maxRetryAfter
	}
	wait := asked
	if wait <= 0 {
		wait = firstBackoff << waits
		wait -= rand.N(wait / 2)
	}
	return wait, waits < maxRetries && elapsed+wait <= retryWindow
}
