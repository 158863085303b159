package orchestrator

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// PageFunction is a tool that a connection runs itself.
type PageFunction struct {
	Name        string         `json:"name"`
	Description string         `json:"description"`
	Level       policy.Level   `json:"level,omitzero"`
	Parameters  jsontext.Value `json:"parameters,omitzero"`
	Display     tool.Display   `json:"display,omitzero"`
	Examples    []tool.Example `json:"examples,omitempty"`
	Undo        *tool.Undo     `json:"undo,omitzero"`
}

// Limits on one connection's page functions.
const (
	maxPageFunctions = 64
	maxPageBytes     = 256 << 10
)

// page is a connection with functions, on this node or another.
type page struct {
	id    string
	tools *tool.Set
	used  time.Time
	feed  *Feed  // on this node
	node  string // on another
}

type localPage struct {
	page
	functions []byte
	awaited   map[string]chan Command // by call id
	gone      chan struct{}
}

// PageTools checks a page's functions as a connection's offer is checked, and returns them as tools.
func (e *Engine) PageTools(functions []PageFunction) (*tool.Set, error) {
	tools, _, err := e.checkFunctions(functions)
	return tools, err
}

func (e *Engine) checkFunctions(functions []PageFunction) (*tool.Set, []byte, error) {
	text, err := json.Marshal(functions, json.Deterministic(true))
	if len(functions) > maxPageFunctions || len(text) > maxPageBytes {
		return nil, nil, Refuse(TooLarge, "", "A connection may offer %d functions, in %d bytes. Offer those of the current view only.", maxPageFunctions, maxPageBytes)
	}
	// Anyone can offer a schema, and the work of checking arguments against these cannot be counted ahead.
	if bytes.Contains(text, []byte(`"$dynamicRef":`)) || bytes.Contains(text, []byte(`"$recursiveRef":`)) {
		return nil, nil, Refuse(Invalid, "", "A page function's schema cannot use $dynamicRef or $recursiveRef. Use $ref.")
	}
	for _, function := range functions {
		if server := e.config.Tools.Tools(); server.Get(function.Name) != nil || server.Awaits(function.Name) {
			return nil, nil, Refuse(Invalid, "", "%q is the name of a server tool, or begins with that of a source. Rename the page function.", function.Name)
		}
	}
	var tools *tool.Set
	if err == nil {
		tools, err = e.pageSet(text)
	}
	if err != nil {
		return nil, nil, Refuse(Invalid, "", "The page functions were not registered: %v.", err)
	}
	return tools, text, nil
}

func (f *Feed) offer(functions []PageFunction) error {
	tools, text, err := f.engine.checkFunctions(functions)
	if err != nil {
		return err
	}
	f.mu.Lock()
	if f.page == nil && !f.closed {
		f.page = &localPage{page: page{id: newID(), feed: f}, gone: make(chan struct{})}
	}
	if f.page != nil {
		f.page.tools, f.page.functions = tools, text
	}
	f.mu.Unlock()
	return f.usePage()
}

// usePage makes this connection the first choice for the functions that it has.
func (f *Feed) usePage() error {
	f.mu.Lock()
	if f.page == nil {
		f.mu.Unlock()
		return nil
	}
	f.page.used = time.Now()
	record := PageRecord{ID: f.page.id, Used: f.page.used, Functions: f.page.functions}
	f.mu.Unlock()
	return f.engine.savePage(f.session, record)
}

func (e *Engine) savePage(session string, record PageRecord) error {
	if e.cluster == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), storeTimeout)
	defer cancel()
	defer e.cluster.broadcast(envelope{Kind: pagesChanged, Session: session})
	return e.cluster.peers.SavePage(ctx, session, record)
}

// pageSet compiles a list of functions once for all the connections that offer it.
func (e *Engine) pageSet(text []byte) (*tool.Set, error) {
	hash := tool.Hash(text)
	if set, ok := e.pageSets.Get(hash); ok {
		return set, nil
	}
	var functions []PageFunction
	if err := json.Unmarshal(text, &functions); err != nil {
		return nil, err
	}
	var set *tool.Set
	tools := make([]tool.Definer, len(functions))
	for i, f := range functions {
		tools[i] = tool.Tool{
			Name: f.Name, Description: f.Description, Level: f.Level, Parameters: f.Parameters, Display: f.Display, Examples: f.Examples, Undo: f.Undo,
			Run: func(ctx context.Context, call tool.Call) (jsontext.Value, error) {
				return e.runInPage(ctx, set.Get(f.Name), call)
			},
		}
	}
	set, err := tool.NewSet(pageSource, tools...)
	if err == nil {
		e.pageSets.Add(hash, set)
	}
	return set, err
}

// pagesOf lists a session's pages, the one used last first.
func (e *Engine) pagesOf(ctx context.Context, session string) (pages []page, err error) {
	if e.cluster != nil {
		if pages, err = e.cluster.pages(ctx, session); err != nil {
			return nil, err
		}
	}
	for _, f := range e.hub.of(session) {
		f.mu.Lock()
		if f.page != nil {
			pages = append(pages, f.page.page)
		}
		f.mu.Unlock()
	}
	slices.SortFunc(pages, func(a, b page) int { return b.used.Compare(a.used) })
	return pages, nil
}

var errNoPage = fmt.Errorf("the page that offered this function has closed, so %w", tool.ErrNotSent)

// runInPage gives a call to one connection, which alone may answer it.
func (e *Engine) runInPage(ctx context.Context, t *tool.Tool, call tool.Call) (jsontext.Value, error) {
	pages, _ := e.pagesOf(ctx, call.Session)
	for _, p := range pages {
		if offered := p.tools.Get(t.Name); offered == nil || offered.Fingerprint() != t.Fingerprint() {
			continue
		}
		invoke := &event.Event{Type: event.Invoke, Session: call.Session, CallID: call.ID, Tool: t.Name, Arguments: call.Arguments.JSON}
		if p.feed == nil {
			return e.cluster.invoke(ctx, p, invoke)
		}
		return p.feed.invoke(ctx, invoke)
	}
	return nil, errNoPage
}

func (f *Feed) invoke(ctx context.Context, invoke *event.Event) (jsontext.Value, error) {
	answered := make(chan Command, 1)
	f.mu.Lock()
	p := f.page
	if p != nil {
		if p.awaited == nil {
			p.awaited = map[string]chan Command{}
		}
		p.awaited[invoke.CallID] = answered
	}
	f.mu.Unlock()
	if p == nil {
		return nil, errNoPage
	}
	defer func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(p.awaited, invoke.CallID)
	}()
	f.Send(invoke)
	select {
	case answer := <-answered:
		return answer.outcome()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-p.gone:
		if len(answered) > 0 {
			return (<-answered).outcome()
		}
		return nil, fmt.Errorf("the page closed while its function ran, so %w", tool.ErrUnknown)
	}
}

func (c Command) outcome() (jsontext.Value, error) {
	if len(c.Error) > 0 && c.Error.Kind() != 'n' {
		return nil, errors.New(tool.Plain(c.Error))
	}
	if len(c.Result) == 0 {
		return jsontext.Value("null"), nil
	}
	return c.Result, nil
}

func (f *Feed) returned(answer Command) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.page == nil || f.page.awaited[answer.CallID] == nil {
		return Refuse(NotFound, "", "This connection is not running that call, or its time is up.")
	}
	f.page.awaited[answer.CallID] <- answer
	delete(f.page.awaited, answer.CallID)
	return nil
}
