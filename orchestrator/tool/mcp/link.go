package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-dev/countersign/orchestrator/tool/httptool"
)

const (
	// lastHandshakeVersion is the last version that begins with initialize and not server/discover.
	lastHandshakeVersion = "2025-11-25"
	discoverTimeout      = 3 * time.Second
)

var identity = &sdk.Implementation{Name: "countersign", Title: "Countersign", Version: "1"}

// A link is one connection to the server, from handshake to end.
type link struct {
	session *sdk.ClientSession
	child   *child // nil over HTTP
	cut     func() // ends the transport at once
	ended   chan struct{}
	reason  error // set before ended is closed

	mu        sync.Mutex
	flights   map[string]*flight
	abandoned map[string]time.Time // when each chat last gave up on a call
}

func (s *source) connect(life context.Context) (*link, error) {
	config := s.config
	l, err := s.dial(life, config)
	moved, redirected := errors.AsType[slashRedirect](err)
	switch {
	case redirected:
		config.URL = moved.to
	case err != nil && life.Err() == nil && config.Command != "" && config.ProtocolVersion == "":
		config.ProtocolVersion = lastHandshakeVersion // older programs may exit at server/discover
	case err != nil && life.Err() == nil && !config.sse && config.looksLikeSSE():
		config.sse = true
	default:
		return l, err
	}
	return s.dial(life, config)
}

func (s *source) dial(life context.Context, config Config) (_ *link, err error) {
	ctx, cut := context.WithCancel(life)
	l := &link{cut: cut, ended: make(chan struct{}), flights: map[string]*flight{}, abandoned: map[string]time.Time{}}
	if config.sse {
		config.ProtocolVersion = cmp.Or(config.ProtocolVersion, lastHandshakeVersion)
	}
	var transport sdk.Transport
	if config.Command == "" {
		transport = httpTransport(ctx, s.name, config)
	} else {
		if l.child, err = startChild(ctx, config); err != nil {
			cut()
			return nil, err
		}
		transport = l.child.transport()
	}

	client := sdk.NewClient(identity, &sdk.ClientOptions{
		Capabilities:                &sdk.ClientCapabilities{Elicitation: &sdk.ElicitationCapabilities{Form: &sdk.FormElicitationCapabilities{}}},
		MultiRoundTrip:              &sdk.MultiRoundTripOptions{Disabled: true}, // it sends calls again by itself
		ToolListChangedHandler:      func(context.Context, *sdk.ToolListChangedRequest) { s.nudge() },
		ProgressNotificationHandler: l.progress,
	})
	client.AddReceivingMiddleware(l.answerQuestions)
	if config.ProtocolVersion == "" && l.child != nil {
		client.AddSendingMiddleware(limitDiscovery)
	}
	tooLate := time.AfterFunc(connectTimeout, cut)
	l.session, err = client.Connect(ctx, transport, &sdk.ClientSessionOptions{ProtocolVersion: config.ProtocolVersion})
	if !tooLate.Stop() {
		err = fmt.Errorf("it gave no answer within %s", connectTimeout)
	}
	if err != nil {
		err = l.explain(err)
		l.close()
		return nil, err
	}
	go func() {
		l.reason = l.session.Wait()
		close(l.ended)
	}()
	return l, nil
}

// limitDiscovery moves on to initialize when a program ignores a method that it does not know.
func limitDiscovery(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		if method == "server/discover" {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, discoverTimeout)
			defer cancel()
		}
		return next(ctx, method, request)
	}
}

func (l *link) alive() bool {
	select {
	case <-l.ended:
		return false
	default:
		return l.child == nil || !l.child.exitsWithin(0)
	}
}

// explain words a failure of the link for an admin.
func (l *link) explain(err error) error {
	if err == nil {
		err = io.EOF
	}
	if l.child != nil {
		return l.child.explain(err)
	}
	if refused, ok := errors.AsType[refusal](err); ok {
		return refused
	}
	if moved, ok := errors.AsType[slashRedirect](err); ok {
		return moved
	}
	return fmt.Errorf("cannot use the MCP server: %w; check url and that the server is running", httptool.WithoutURL(err))
}

// close lets calls over HTTP finish, unless the source is closing too.
func (l *link) close() {
	if l.child != nil {
		l.cut()
		<-l.child.exited
	}
	if l.session != nil {
		l.session.Close()
	}
	l.cut()
}
