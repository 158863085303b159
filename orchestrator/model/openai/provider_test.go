package openai

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/model"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// provider is a real HTTP server on in-memory connections, so that waits take no real time.
type provider struct {
	answer   answer
	accepted chan net.Conn
	mu       sync.Mutex
	bodies   []string
	last     *http.Request
	dials    int
}

type answer func(w http.ResponseWriter, r *http.Request, body string)

func (p *provider) Accept() (net.Conn, error) {
	if conn, ok := <-p.accepted; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}
func (p *provider) Close() error   { close(p.accepted); return nil }
func (p *provider) Addr() net.Addr { return &net.TCPAddr{} }

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	p.mu.Lock()
	p.bodies, p.last = append(p.bodies, string(body)), r
	p.mu.Unlock()
	p.answer(w, r, string(body))
}

func (p *provider) dial(context.Context, string, string) (net.Conn, error) {
	p.mu.Lock()
	p.dials++
	p.mu.Unlock()
	client, server := net.Pipe()
	p.accepted <- server
	return client, nil
}

// serving runs test, under a fake clock, against a provider that gives answer.
func serving(t *testing.T, name string, answer answer, test func(*testing.T, *provider)) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			p := &provider{answer: answer, accepted: make(chan net.Conn)}
			server := &http.Server{Handler: p}
			go func() { _ = server.Serve(p) }()
			defer server.Close()
			defer swapTransport(&http.Transport{DialContext: p.dial})()
			test(t, p)
			synctest.Wait()
		})
	})
}

func swapTransport(other http.RoundTripper) (restore func()) {
	original := transport
	transport = other
	return func() { transport = original }
}

// canned answers every request with the reader that it returns.
type canned func() io.Reader

func (c canned) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(c())}, nil
}

func send(status int, body string, header ...string) answer {
	return func(w http.ResponseWriter, _ *http.Request, _ string) {
		for i := 0; i < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func errorBody(message string) string {
	return `{"error":{"message":` + string(tool.String(message)) + `}}`
}

// inTurn gives each answer once, and the last one from then on.
func inTurn(answers ...answer) answer {
	return func(w http.ResponseWriter, r *http.Request, body string) {
		next := answers[0]
		if len(answers) > 1 {
			answers = answers[1:]
		}
		next(w, r, body)
	}
}

func delta(fields string) string {
	return `data: {"id":"chatcmpl-1","object":"chat.completion.chunk","created":1790000000,"model":"m","choices":[{"index":0,"delta":{` + fields + `},"finish_reason":null}]}` + "\n\n"
}
func say(text string) string { return delta(`"content":` + string(tool.String(text))) }
func finish(reason string) string {
	return `data: {"choices":[{"delta":{},"finish_reason":"` + reason + `"}]}` + "\n\n"
}

// piece is a fragment of a call; head holds its index and id.
func piece(head, name, arguments string) string {
	return delta(fmt.Sprintf(`"tool_calls":[{%s"function":{"name":%q,"arguments":%s}}]`, head, name, tool.String(arguments)))
}

const done = "data: [DONE]\n\n"

var sayDone = send(200, say("Done.")+finish("stop")+done)

type fataler interface{ Fatal(...any) }

func newModel(t fataler, config Config) *Model {
	config.BaseURL, config.Model = cmp.Or(config.BaseURL, "http://provider.test/v1"), cmp.Or(config.Model, "m")
	m, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func newTool(t fataler, name, schema string) *tool.Tool {
	compiled, err := tool.Compile(tool.Tool{Name: name, Parameters: jsontext.Value(schema), Run: func(context.Context, tool.Call) (jsontext.Value, error) { return nil, nil }})
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

// outcome is all that one request gave.
type outcome struct {
	model.Reply
	text, reasoning string
	drafts          map[int]string
	early           []model.Call
	parts           int
	err             error
}

func (o *outcome) take(p model.Part) {
	o.text, o.reasoning, o.parts = o.text+p.Text, o.reasoning+p.Reasoning, o.parts+1
	if p.Draft != nil {
		o.drafts[p.Index] += p.Draft.Arguments
	}
	if p.Call != nil {
		o.early = append(o.early, *p.Call)
	}
}

func ask(m *Model, request model.Request) *outcome {
	o := &outcome{drafts: map[int]string{}}
	o.Reply, o.err = m.Stream(context.Background(), request, o.take)
	return o
}

func (o *outcome) fault() model.Fault {
	if failed, ok := errors.AsType[*model.Error](o.err); ok {
		return failed.Fault
	}
	return ""
}

// after is the history once the outcome's calls have been answered.
func (o *outcome) after(request model.Request) model.Request {
	request.Messages = append(request.Messages, model.Message{Role: model.Assistant, Text: o.text, Calls: o.Calls, Echo: o.Echo})
	for range o.Calls {
		request.Messages = append(request.Messages, model.Message{Role: model.Result, Text: "ok"})
	}
	return request
}

func listed(calls []model.Call) string {
	var list []string
	for _, c := range calls {
		list = append(list, c.Tool+c.Arguments)
	}
	return strings.Join(list, " ")
}

func encoded(m *Model, request model.Request) string {
	body, _ := m.Encode(request)
	return string(body)
}

// contains checks for each fragment, or for its absence if it starts with "!".
func contains(t *testing.T, text string, fragments ...string) {
	t.Helper()
	for _, fragment := range fragments {
		if bare, unwanted := strings.CutPrefix(fragment, "!"); strings.Contains(text, bare) == unwanted {
			t.Errorf("want %s in\n%s", fragment, text)
		}
	}
}

var hello = model.Request{Messages: []model.Message{{Role: model.User, Text: "Hello"}}}
