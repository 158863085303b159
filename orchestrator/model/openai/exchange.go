package openai

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	sdk "github.com/sashabaranov/go-openai"

	"github.com/countersign-dev/countersign/orchestrator/model"
)

const (
	maxErrorBody = 64 << 10
	drainTime    = time.Second
)

// transport follows no redirect, so a key goes to its own endpoint only.
var transport http.RoundTripper = &http.Transport{
	Proxy:               http.ProxyFromEnvironment,
	DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
	TLSHandshakeTimeout: 10 * time.Second,
	ForceAttemptHTTP2:   true,
	HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
	DisableCompression:  true, // a compressing proxy holds tokens back
	MaxIdleConnsPerHost: 512,
	IdleConnTimeout:     50 * time.Second,
	ReadBufferSize:      8 << 10,
	WriteBufferSize:     8 << 10,
}

// exchange is one request and its response, and go-openai's HTTP client for it.
type exchange struct {
	model  *Model
	body   []byte
	reply  *assembly
	frames frames

	watchdog *time.Timer
	heard    time.Time
}

// Do sends the library's request with the real body, and returns a stream that the library can read.
func (x *exchange) Do(request *http.Request) (*http.Response, error) {
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(x.body)), nil }
	request.Body, _ = request.GetBody()
	request.ContentLength = int64(len(x.body))
	request.URL.RawQuery = x.model.query
	maps.Copy(request.Header, x.model.headers)
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, &failure{fault: model.Unreachable, what: "The model's server could not be reached", said: err.Error(), transient: true}
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBody))
		return nil, refusal(response.StatusCode, body, retryAfter(response.Header))
	}
	x.frames.open(response.Body)
	response.Body = &x.frames
	return response, nil
}

type rawStream interface{ RecvRaw() ([]byte, error) }

func (x *exchange) open(ctx context.Context, known quirks) (rawStream, func([]byte) *failure, error) {
	config := x.model.library
	config.HTTPClient = x
	client := sdk.NewClientWithConfig(config)
	if known.has(useResponses) {
		stream, err := client.CreateResponseStream(ctx, sdk.CreateResponseRequest{})
		return stream, (&responsesReader{assembly: x.reply}).read, err
	}
	stream, err := client.CreateChatCompletionStream(ctx, sdk.ChatCompletionRequest{})
	return stream, (&chatReader{assembly: x.reply}).read, err
}

var errIdle = errors.New("idle")

// attempt sends body once, and assembles the answer in reply.
func (m *Model) attempt(caller context.Context, body []byte, known quirks, reply *assembly) *failure {
	if err := caller.Err(); err != nil {
		return asFailure(err)
	}
	// The request may outlive the caller by a moment, so that its connection can be used again.
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(caller))
	defer context.AfterFunc(caller, func() { cancel(nil) })()
	watchdog := time.AfterFunc(m.idle, func() { cancel(errIdle) })
	x := &exchange{model: m, body: body, reply: reply, watchdog: watchdog}
	x.frames.skim, x.frames.caughtUp = reply.skim, x.caughtUp
	release := func() {
		if x.frames.source != nil {
			x.frames.Close()
		}
		watchdog.Stop()
		cancel(nil)
	}

	failed := x.run(ctx, known)
	if failed != nil && errors.Is(context.Cause(ctx), errIdle) {
		failed = &failure{fault: model.Idle, what: fmt.Sprintf("The model said nothing for %s", m.idle)}
	}
	if failed != nil || x.frames.drained {
		release()
		return failed
	}
	watchdog.Reset(drainTime)
	go func() {
		defer release()
		_, _ = io.CopyN(io.Discard, x.frames.source, maxErrorBody)
	}()
	return nil
}

func (x *exchange) run(ctx context.Context, known quirks) *failure {
	streams.Add(1)
	defer streams.Add(-1)
	stream, read, err := x.open(ctx, known)
	if err != nil {
		return asFailure(err)
	}
	defer x.reply.flush()
	for !x.reply.done {
		guarded, err := stream.RecvRaw()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return asFailure(err)
		}
		if failed := x.reply.take(guarded[1:], read); failed != nil {
			return failed
		}
	}
	return x.reply.finish()
}

// caughtUp passes on what has arrived, before the wait for more. Keep-alives do not count as speech.
func (x *exchange) caughtUp(brought int) {
	if brought == 0 {
		return
	}
	x.watchdog.Reset(x.model.idle)
	x.reply.flush()
	if brought < readSize/2 && streams.Load() > 1 && time.Since(x.heard) < time.Millisecond {
		time.Sleep(gatherTime)
	}
	x.heard = time.Now()
}

// gatherTime is how long a stream that outruns any reader is left to gather while others are being
// served: one read for many tokens costs far less than one for each.
const gatherTime = 5 * time.Millisecond

// streams counts the requests under way.
var streams atomic.Int64
