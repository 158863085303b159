package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// sim drives one session's steps by hand, with no goroutine, clock or database. It is also their world.
// After every step it checks the promises.
type sim struct {
	t      failer
	config Config
	now    time.Time
	users  map[string]policy.User
	set    *tool.Set
	off    map[string]bool
	order  string // what previews report; "shipped" makes them fail
	tokens int
	ids    int

	state *state
	head  Session
	log   []*event.Event // as read back from their stored form

	// Work in flight, which a crash loses.
	request  *request
	running  map[string]run
	previews []takePreview

	witness witness
}

const simOwner = "ann"

func newSim(t failer) *sim {
	m := &sim{
		t: t, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), order: "paid", set: simTools(),
		off: map[string]bool{}, running: map[string]run{}, head: Session{ID: "s", Owner: simOwner},
		users: map[string]policy.User{
			"ann":  {Name: "ann", Role: policy.RoleUser},
			"bob":  {Name: "bob", Role: policy.RoleUser},
			"olga": {Name: "olga", Role: policy.RoleOperator},
			"omar": {Name: "omar", Role: policy.RoleOperator},
			"fay":  {Name: "fay", Role: policy.RoleUser, Groups: []string{"finance"}},
			"finn": {Name: "finn", Role: policy.RoleOperator, Groups: []string{"finance"}},
			"aud":  {Name: "aud", Role: policy.RoleAuditor},
		},
	}
	m.config = Config{
		Models: []Model{{Name: "main"}, {Name: "other", Images: true}}, Rules: policy.OwnLevel{},
		SwitchedOff: func(t *tool.Tool) bool { return m.off[t.Name] },
		Limits:      Limits{MaxRounds: 8, PendingPerUser: 100, ResultBudget: 4000},
	}
	m.state, m.witness = m.fold(0), newWitness()
	return m
}

func unreachable(context.Context, tool.Call) (jsontext.Value, error) {
	return nil, errors.New("a step never runs a tool")
}

func simTools() *tool.Set {
	amount := jsontext.Value(`{"type":"object","required":["amount"],"properties":{"amount":{"type":"number","minimum":0},"order":{"type":"integer"},"to":{"type":"string"}},"additionalProperties":false}`)
	return setOf([]tool.Tool{
		{Name: "lookup", Level: tool.L1},
		{Name: "inbox", Level: tool.L1, Access: tool.Access{Untrusted: true}},
		{Name: "note", Level: tool.L2, Undo: &tool.Undo{Tool: "unnote", Arguments: map[string]string{"id": "/result/id"}}},
		{Name: "unnote", Level: tool.L2},
		{Name: "charge", Level: tool.L2, Idempotent: true},
		{Name: "refund", Parameters: amount, Display: tool.Display{Fields: map[string]tool.Field{"to": {Locked: true}}}},
		{Name: "move", Parameters: amount, Preview: unreachable},
		{Name: "ledger", Level: tool.L1, Access: tool.Access{Groups: []string{"finance"}}},
	})
}

func setOf(tools []tool.Tool) *tool.Set {
	definers := make([]tool.Definer, len(tools))
	for i, t := range tools {
		t.Run = unreachable
		definers[i] = t
	}
	set, err := tool.NewSet("shop", definers...)
	if err != nil {
		panic(err)
	}
	return set
}

// changeTools registers what change makes of the tools.
func (m *sim) changeTools(change func([]tool.Tool) []tool.Tool) {
	var tools []tool.Tool
	for _, t := range m.set.All() {
		tools = append(tools, *t)
	}
	m.set = setOf(change(tools))
}

func (m *sim) redefine(name string) {
	m.changeTools(func(tools []tool.Tool) []tool.Tool {
		tools[slices.IndexFunc(tools, func(t tool.Tool) bool { return t.Name == name })].Target += "/v2"
		return tools
	})
}

func (m *sim) newCallID() string            { m.ids++; return fmt.Sprint("c", m.ids) }
func (m *sim) user(name string) policy.User { return m.users[name] }
func (m *sim) tools() toolbox               { return toolbox{user: m.users[simOwner], server: m.set} }
func (m *sim) tokensToday() int             { return m.tokens }

func (m *sim) waiting() (n int) {
	for _, c := range m.witness.calls {
		if c.Status == event.Waiting {
			n++
		}
	}
	return n
}

// fold reads the log from a floor, as a session that is loaded does.
func (m *sim) fold(floor int64) *state {
	s := newState(m.head.ID, m.head.Owner, m.config.Limits.ResultBudget)
	s.floor, s.seq, s.request = floor, max(floor-1, 0), m.request
	for _, e := range m.log[s.seq:] {
		s.apply(e)
	}
	return s
}

// fate is what becomes of a step.
type fate int

const (
	stored    fate = iota
	notStored      // the commit fails
	lastGasp       // the commit succeeds, and the process dies before it acts
)

// step hears signals in one step, and returns it with each signal's refusal.
func (m *sim) step(f fate, resume bool, signals ...signal) (*step, []error) {
	m.t.Helper()
	st := &step{state: m.state, config: &m.config, world: m, now: m.now}
	if resume {
		st.resume()
	}
	refusals := make([]error, len(signals))
	for i, sig := range signals {
		refusals[i] = st.hear(sig)
	}
	st.advance()
	if f == notStored {
		m.state = m.fold(m.head.Floor)
		return st, refusals
	}
	a := st.appendTo(m.head)
	m.head, m.tokens, m.request = a.Head, m.tokens+a.Tokens, m.state.request
	for _, e := range a.Events {
		read, err := event.Decode(e.JSON(), e.Hidden())
		if err != nil {
			m.t.Fatalf("event %d cannot be read back: %v", e.Seq, err)
		}
		m.log = append(m.log, read)
		m.checkEvent(read)
	}
	m.checkAcks(signals, refusals)
	m.checkReload()
	if f == lastGasp {
		m.crash()
	} else {
		m.act(st.effects)
	}
	return st, refusals
}

func (m *sim) act(effects []effect) {
	for _, eff := range effects {
		switch eff := eff.(type) {
		case *request:
			m.checkRequest(eff)
		case run:
			if m.witness.calls[eff.call.ID].Open() {
				m.checkRun(eff)
				m.running[eff.call.ID] = eff
			}
		case takePreview:
			m.previews = append(m.previews, eff)
		}
	}
}

// crash loses all but the log, and starts again. It returns the step that resumed the session, if any did.
func (m *sim) crash() *step {
	m.request, m.previews, m.running = nil, nil, map[string]run{}
	if m.state = m.fold(m.head.Floor); !m.head.Working {
		return &step{}
	}
	st, _ := m.step(stored, true, woken{})
	return st
}

func (m *sim) previewOf(arguments jsontext.Value) (jsontext.Value, error) {
	if m.order == "shipped" {
		return nil, errors.New("the order has shipped")
	}
	return fmt.Appendf(nil, `{"before":%q,"after":%s}`, m.order, arguments), nil
}

// nextPreview finishes the oldest preview.
func (m *sim) nextPreview() signal {
	eff := m.previews[0]
	m.previews = m.previews[1:]
	taken := &previewed{callID: eff.call.ID, tool: eff.tool}
	if taken.result, taken.err = m.previewOf(eff.call.Arguments.JSON); eff.resume == nil {
		return taken
	}
	eff.resume.previewed, eff.resume.deferred = taken, false
	return eff.resume
}

// outcome ends a running call's attempt.
func (m *sim) outcome(id string, status event.Status, result string) ran {
	r := ran{callID: id, tool: m.running[id].tool, status: status, result: errorResult("it went wrong")}
	if r.tool == nil {
		m.t.Fatalf("%s is not running", id)
	}
	if delete(m.running, id); status == event.OK {
		r.result = jsontext.Value(cmp.Or(result, fmt.Sprintf(`{"id":"of %s"}`, id)))
	}
	return r
}

func (m *sim) runningIDs() []string { return slices.Sorted(maps.Keys(m.running)) }
