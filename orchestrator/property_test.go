package orchestrator

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/model"
	"github.com/countersign-dev/countersign/orchestrator/policy"
)

// TestMain seeds the property tests. To search further, pass -rapid.seed=0 -rapid.checks=10000.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "150", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// TestPromisesHoldWhateverHappens throws everything at a session, then lets it come to rest.
// The sim checks the promises after each step.
func TestPromisesHoldWhateverHappens(t *testing.T) {
	tools := simTools()
	rapid.Check(t, func(t *rapid.T) {
		m := &monkey{sim: newSim(t), T: t}
		m.set, m.config.Models[0].ContextWindow, m.config.Limits.MaxRounds = tools, pick(m, 0, 1500, 2500), 4
		m.setRules(pick(m, ruleSets...))
		for range pick(m, 20, 80, 120) {
			m.act()
		}
		m.comeToRest()
	})
}

type monkey struct {
	*sim
	*rapid.T
	writing []model.Call // the calls that the reply in flight has moved on from
	saw     int64        // that reply
}

// pick is even-handed, which rapid's own generators are not: they favour the first choices.
func pick[T any](m *monkey, choices ...T) T {
	n := 0
	for range 8 {
		if n *= 2; rapid.Bool().Draw(m.T, "") {
			n++
		}
	}
	return choices[n*len(choices)/256]
}

func (m *monkey) oneIn(n int) bool { return pick(m, append(make([]bool, n-1), true)...) }

var ruleSets = []string{
	`[]`,
	`[{tool: "refund", when: "args.amount > 2", deny: No.}, {tool: "*e*", when: "tool.level == 'L3'", quorum: 2, expires: 2h}]`,
	`[{tool: refund, when: "args.amount > 1", approvers: [finance], quorum: 2}, {tool: refund, level: L2}, {tool: move, approvers: [finance, requester]}]`,
	`[{tool: refund, grant: 1m}, {tool: move, when: "args.amount < 3", grant: 1h}, {tool: note, level: L3}]`,
}

func (m *monkey) act() {
	if m.oneIn(8) {
		m.changeWorld()
	}
	signals := []signal{m.signal()}
	for m.oneIn(5) {
		signals = append(signals, m.signal())
	}
	for _, sig := range signals {
		if o, ok := sig.(*order); ok && o.previewed == nil {
			o.by = m.users[o.by.Name] // as it stands when the command arrives
		}
	}
	switch m.now = m.now.Add(10 * time.Second); {
	case m.oneIn(16): // people are refused, and the rest is heard again
		m.step(notStored, false, signals...)
		m.step(stored, false, slices.DeleteFunc(signals, func(s signal) bool { _, ok := s.(*order); return ok })...)
	case m.oneIn(24):
		m.step(lastGasp, false, signals...)
	default:
		m.step(stored, false, signals...)
	}
}

func (m *monkey) changeWorld() {
	pick(m,
		func() { m.crash() },
		func() { m.now = m.now.Add(pick(m, time.Minute, time.Hour, 24*time.Hour)) },
		func() { m.order = pick(m, "paid", "packed", "paid", "shipped") },
		func() { m.setRules(pick(m, ruleSets...)) },
		func() { m.off = map[string]bool{pick(m, "refund", "note", "charge", ""): true} },
		func() { m.redefine(pick(m, "refund", "move", "charge")) },
		func() { m.changeRole(pick(m, "olga", "fay", "finn")) },
	)()
}

func (m *monkey) changeRole(name string) {
	u := m.users[name]
	u.Role = pick(m, policy.RoleOperator, policy.RoleUser, policy.RoleAuditor)
	m.users[name] = u
}

// signal favours what is awaited, so that sessions get far.
func (m *monkey) signal() signal {
	choices := []func() signal{m.ownersOrder, m.ownersOrder}
	if m.request != nil {
		choices = append(choices, m.reply, m.reply, m.reply, m.reply, m.reply, m.reply)
	}
	if len(m.running) > 0 {
		choices = append(choices, m.result, m.result, m.result, m.result, m.result)
	}
	if len(m.previews) > 0 {
		choices = append(choices, m.nextPreview, m.nextPreview, m.nextPreview, m.nextPreview)
	}
	if m.waiting() > 0 {
		choices = append(choices, m.decision, m.decision, m.decision, m.decision)
	}
	if m.oneIn(16) {
		choices = []func() signal{m.decision, m.settlement, func() signal { return woken{review: m.oneIn(2)} }}
	}
	return pick(m, choices...)()
}

func (m *monkey) arguments() string {
	if m.oneIn(12) {
		return pick(m, `{"amount":`, `[]`, `{"amount":-1}`, `{ "amount": 1.0 }`)
	}
	return pick(m, `{"amount":1}`, `{"amount":1}`, `{"amount":2}`, `{"amount":3}`)
}

func (m *monkey) call() model.Call {
	if earlier := m.someCall(pick(m, event.OK, event.OK, event.Unknown)); earlier.Tool != "" && m.oneIn(2) {
		return model.Call{Tool: earlier.Tool, Arguments: string(earlier.Arguments)}
	}
	if m.oneIn(12) {
		return pick(m, model.Call{Tool: "inbox", Arguments: "{}"}, model.Call{Tool: "nothing"}, model.Call{Tool: "search_tools", Arguments: `{"query":"note"}`},
			model.Call{Tool: "withdraw_call", Arguments: fmt.Sprintf(`{"call_id":%q}`, m.someCall(event.Waiting).ID)})
	}
	return model.Call{Tool: pick(m, "lookup", "note", "note", "charge", "refund", "refund", "move", "move"), Arguments: m.arguments()}
}

func (m *monkey) reply() signal {
	if m.saw != m.request.saw {
		m.saw, m.writing = m.request.saw, nil
	}
	r := &replied{saw: m.saw, text: pick(m, "", "Well.")}
	switch pick(m, "write", "call", "call", "call", "say", "say", "say", "fail") {
	case "write":
		m.writing = append(m.writing, m.call())
		return movedOn{m.saw, len(m.writing) - 1, m.writing[len(m.writing)-1]}
	case "fail":
		r.err = &model.Error{Fault: pick(m, model.Unavailable, model.ContextOverflow)}
	case "call":
		m.writing = append(m.writing, m.call())
		fallthrough
	default:
		r.reply.Calls = slices.Clone(m.writing)
	}
	return r
}

func (m *monkey) result() signal {
	id := pick(m, m.runningIDs()...)
	if m.oneIn(12) {
		return asked{id, "Sure?", []byte(`{}`)}
	}
	if m.running[id].call.Level == policy.L1 {
		return m.outcome(id, pick(m, event.OK, event.OK, event.Errored), `"`+strings.Repeat("x", pick(m, 0, 1500, 5000))+`"`)
	}
	return m.outcome(id, pick(m, event.OK, event.OK, event.OK, event.OK, event.Errored, event.Unknown), "")
}

// someCall is a recent one that mostly has the status.
func (m *monkey) someCall(status event.Status) *event.Call {
	calls, whichever := []*event.Call{}, m.oneIn(10)
	for _, e := range m.log {
		if c := m.witness.calls[e.CallID]; e.Type == event.CallProposed && (whichever || c.Status == status) {
			calls = append(calls, c)
		}
	}
	if len(calls) == 0 {
		return &event.Call{ID: "c0"}
	}
	return pick(m, calls[max(0, len(calls)-4):]...)
}

func (m *monkey) decision() signal {
	c := m.someCall(event.Waiting)
	o := &order{by: m.users[pick(m, "olga", "omar", "finn", "finn", "fay", "fay", "ann", "aud")], Command: Command{
		Type: pick(m, Confirm, Confirm, Confirm, Confirm, Confirm, Modify, Modify, Reject), CallID: c.ID, Arguments: []byte(m.arguments()), Grant: m.oneIn(2),
	}}
	if c.Card != nil {
		o.Digest = pick(m, c.Card, c.Card, c.Card, c.FirstCard).Digest
	}
	if len(c.Confirms) > 0 && c.Confirms[0] != simOwner && m.oneIn(3) {
		m.changeRole(c.Confirms[0])
	}
	return o
}

func (m *monkey) settlement() signal {
	return &order{by: m.users["omar"], Command: Command{Type: Settle, CallID: m.someCall(event.Unknown).ID, Happened: new(m.oneIn(2))}}
}

func (m *monkey) ownersOrder() signal {
	say := Command{Type: Say, Text: "Go " + strings.Repeat("x", pick(m, 0, 0, 700))}
	edit, byHand := say, m.call()
	edit.Replaces = m.state.lastMessage(m.state.seq - pick[int64](m, 0, 0, 0, 20))
	command := pick(m, say, say, say, edit, edit, edit, Command{Type: Retry}, Command{Type: Regenerate}, Command{Type: Stop},
		Command{Type: Call, Tool: byHand.Tool, Arguments: []byte(byHand.Arguments)},
		pick(m, Command{Type: Undo, CallID: m.someCall(event.OK).ID}, Command{Type: Withdraw, CallID: m.someCall(event.Waiting).ID},
			Command{Type: RevokeGrant, CallID: m.someCall(event.OK).ID}, Command{Type: Answer, CallID: m.someCall(event.Running).ID}))
	if m.oneIn(200) {
		command = Command{Type: Delete}
	}
	return &order{by: m.users[simOwner], Command: command}
}

// comeToRest answers what is in flight and lets the cards expire, with nobody's help.
func (m *monkey) comeToRest() {
	for i := 0; m.head.Working || m.waiting() > 0; i++ {
		m.require(i < 200, "the session does not come to rest")
		var next signal = woken{}
		switch {
		case m.request != nil:
			next = &replied{saw: m.request.saw, err: &model.Error{Fault: pick(m, model.ContextOverflow, model.Unavailable)}}
		case len(m.running) > 0:
			next = m.outcome(m.runningIDs()[0], event.OK, "")
		case len(m.previews) > 0:
			next = m.nextPreview()
		default:
			m.now = m.now.Add(policy.DefaultExpiry)
		}
		m.step(stored, false, next)
	}
	for id, c := range m.witness.calls {
		m.require(!c.Open(), "%s never ends", id)
	}
	for _, e := range slices.Backward(m.log) {
		if e.Type == event.TurnFinished {
			break
		}
		m.require(e.Type != event.Message && e.Type != event.ReplyFinished && e.Type != event.TurnStarted, "the turn of event %d never ends", e.Seq)
	}
}
