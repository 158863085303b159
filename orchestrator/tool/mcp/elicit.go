package mcp

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// lingering is how long a call that was given up may still be the one that asks.
const lingering = time.Minute

type question struct {
	Mode    string         `json:"mode"`
	Message string         `json:"message"`
	Schema  jsontext.Value `json:"requestedSchema"`
}

type inputRequest struct {
	Method string   `json:"method"`
	Params question `json:"params"`
}

func (q question) ask(ctx context.Context, call tool.Call) (*sdk.ElicitResult, error) {
	if q.Mode != "" && q.Mode != "form" || call.Ask == nil {
		return nil, errors.New("the server's question cannot be shown here; only forms can")
	}
	if q.Schema.Kind() != '{' {
		q.Schema = jsontext.Value(`{"type":"object","properties":{}}`)
	}
	filled, err := call.Ask(ctx, q.Message, clean(q.Schema))
	if err != nil {
		return nil, err
	}
	content := map[string]any{}
	for _, m := range tool.Members(filled) {
		content[m.Name] = m.Value
	}
	return &sdk.ElicitResult{Action: "accept", Content: content}, nil
}

// gather gets the input that a server's result asked for. Without all of it, the call is not sent again.
func gather(ctx context.Context, call tool.Call, requests map[string]inputRequest) (sdk.InputResponseMap, error) {
	if len(requests) == 0 {
		return nil, errors.New("the MCP server is busy and did not complete the call; try again later")
	}
	responses := sdk.InputResponseMap{}
	for _, id := range slices.Sorted(maps.Keys(requests)) {
		if method := requests[id].Method; method != "elicitation/create" {
			return nil, fmt.Errorf("the tool needs %s from its client, which Countersign does not offer", method)
		}
		response, err := requests[id].Params.ask(ctx, call)
		if err != nil {
			return nil, fmt.Errorf("%w after the server's question, so the call was not completed: %w", tool.ErrNotSent, err)
		}
		responses[id] = response
	}
	return responses, nil
}

// answerQuestions handles the questions that a server sends in the middle of a call.
func (l *link) answerQuestions(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		params, ok := request.GetParams().(*sdk.ElicitParams)
		if !ok || params == nil {
			return next(ctx, method, request)
		}
		var q question
		if err := recoverText(params.Meta, &q); err != nil {
			return nil, err
		}
		id, _ := params.Meta[metaFlight].(string)
		f := l.asker(id)
		if f == nil {
			return nil, errors.New("the client cannot tell which call this question belongs to; try the call again by itself")
		}
		askCtx, cancel := context.WithCancel(f.ctx)
		defer cancel()
		defer context.AfterFunc(ctx, cancel)()
		switch result, err := q.ask(askCtx, f.call); {
		case errors.Is(err, tool.ErrDeclined):
			return &sdk.ElicitResult{Action: "decline"}, nil
		case askCtx.Err() != nil:
			return &sdk.ElicitResult{Action: "cancel"}, nil
		case err != nil:
			return nil, err
		default:
			return result, nil
		}
	}
}

// asker finds the call that a question belongs to. Over stdio nothing says so, and a guess could
// put one person's question to another, so there must be only one candidate.
func (l *link) asker(id string) *flight {
	l.mu.Lock()
	defer l.mu.Unlock()
	if id != "" || len(l.flights) != 1 {
		return l.flights[id]
	}
	only := slices.Collect(maps.Values(l.flights))[0]
	l.forgetAbandoned()
	for session := range l.abandoned {
		if session != only.call.Session {
			return nil
		}
	}
	return only
}

func (l *link) forgetAbandoned() {
	maps.DeleteFunc(l.abandoned, func(_ string, at time.Time) bool { return time.Since(at) > lingering })
}
