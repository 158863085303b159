package mcp

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/orchestrator/tool/httptool"
)

const maxRounds = 10

// A flight is one sending of a call, until it is answered or given up.
type flight struct {
	id   string
	ctx  context.Context
	call tool.Call

	// Over HTTP only.
	posted atomic.Bool
	status atomic.Int32
}

type flightKey struct{}

func (f *flight) writes() bool { return f.call.Level != tool.L1 }

// run sends a call once. It sends it again only when the server has answered that it cannot act
// without some input, and the person has then given it.
func (s *source) run(ctx context.Context, name string, call tool.Call) (jsontext.Value, error) {
	params := sdk.CallToolParams{Name: name, Arguments: call.Arguments.JSON}
	for range maxRounds {
		l, err := s.current()
		if err != nil {
			return nil, err
		}
		if err := ctx.Err(); err != nil {
			return nil, fmt.Errorf("%w: %w", tool.ErrNotSent, err)
		}
		got, err := l.send(ctx, call, params)
		if err != nil {
			if l.child == nil && ctx.Err() == nil {
				s.nudge() // to learn whether the server is still there
			}
			return nil, err
		}
		if got.ResultType != "input_required" && got.InputRequests == nil {
			return got.result()
		}
		if params.InputResponses, err = gather(ctx, call, got.InputRequests); err != nil {
			return nil, err
		}
		params.RequestState = got.RequestState
	}
	return nil, fmt.Errorf("the server still wanted input after %d rounds of questions, so the call was not completed", maxRounds)
}

func (l *link) send(ctx context.Context, call tool.Call, params sdk.CallToolParams) (got answer, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	f := &flight{id: rand.Text(), ctx: ctx, call: call}
	l.mu.Lock()
	l.flights[f.id] = f
	l.mu.Unlock()
	defer l.land(f)

	params.Meta = sdk.Meta{"progressToken": f.id, "countersign/call_id": call.ID}
	type outcome struct {
		result *sdk.CallToolResult
		err    error
	}
	done := make(chan outcome, 1)
	go func() { // writing to a program that does not read ignores ctx
		result, err := l.session.CallTool(context.WithValue(ctx, flightKey{}, f), &params)
		done <- outcome{result, err}
	}()
	select {
	case o := <-done:
		if err = o.err; err == nil {
			err = recoverText(o.result.Meta, &got)
		} else if l.child == nil && !f.posted.Load() {
			err = fmt.Errorf("%w: the connection to the MCP server is being renewed; try again", tool.ErrNotSent)
		}
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		return got, f.failure(err)
	}
	return got, nil
}

func (l *link) land(f *flight) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.flights, f.id)
	if f.ctx.Err() != nil {
		l.abandoned[f.call.Session] = time.Now()
	}
	l.forgetAbandoned()
}

// failure says what is known of a call that got no result. Only a clear refusal makes it certain.
func (f *flight) failure(err error) error {
	status := int(f.status.Load())
	reply, replied := errors.AsType[*jsonrpc.Error](err)
	// The SDK words its own troubles as errors of these codes.
	replied = replied && (reply.Code < -32005 || reply.Code > -32003)
	err = httptool.WithoutURL(err)
	switch {
	case status == http.StatusBadGateway || status == http.StatusGatewayTimeout:
		err = fmt.Errorf("a gateway answered HTTP %d", status)
	case errors.Is(err, tool.ErrNotSent), errors.Is(err, tool.ErrUnknown):
		return err
	case replied && status < 300 && relayGaveUp(reply):
		err = fmt.Errorf("the MCP server answered %q", reply.Message)
	case status == http.StatusNotFound && !replied:
		return fmt.Errorf("%w: the MCP server has forgotten this connection, which is being renewed; try again", tool.ErrNotSent)
	case replied:
		return &tool.Failure{Err: fmt.Errorf("the MCP server refused the call: %s", reply.Message), Body: errorBody(reply)}
	case status >= 300:
		if refused, ok := errors.AsType[refusal](err); ok {
			return refused
		}
		return fmt.Errorf("the MCP server answered HTTP %d %s", status, http.StatusText(status))
	}
	if f.writes() {
		return fmt.Errorf("%w: the call was sent and no result came: %w", tool.ErrUnknown, err)
	}
	return fmt.Errorf("no result came from the MCP server: %w", err)
}

// relayGaveUp recognises the TypeScript SDK's errors for a time-out and a lost connection. A server
// that relays calls to another passes them on, and they say no more than a 504 or a 502.
func relayGaveUp(reply *jsonrpc.Error) bool {
	const requestTimeout, connectionClosed = -32001, -32000 // servers also use these codes for refusals
	message := strings.ToLower(reply.Message)
	return reply.Code == requestTimeout && (strings.Contains(message, "timed out") || strings.Contains(message, "timeout")) ||
		reply.Code == connectionClosed && strings.Contains(message, "connection closed")
}

func (l *link) progress(_ context.Context, request *sdk.ProgressNotificationClientRequest) {
	p := request.Params
	id, _ := p.ProgressToken.(string)
	l.mu.Lock()
	f := l.flights[id]
	l.mu.Unlock()
	if f == nil || f.call.Progress == nil {
		return
	}
	amount := strconv.FormatFloat(p.Progress, 'f', -1, 64)
	if p.Total > 0 {
		amount += "/" + strconv.FormatFloat(p.Total, 'f', -1, 64)
	}
	f.call.Progress(strings.TrimSpace(amount + " " + p.Message))
}
