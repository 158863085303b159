package orchestrator

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/model"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// witness is what an outsider knows from the stored events, the tools and the model, without the state.
type witness struct {
	calls     map[string]*event.Call
	sent      map[string]int // how often each write reached its tool
	grants    map[string]*event.Event
	untrusted bool
	spoke     int64 // the last message that was not an edit
	redone    int64 // the last retry or edit
	dropped   int64

	asked    []string        // the request in flight
	answered []string        // the last one that ended, until something may change the history
	pending  map[string]bool // calls that it told as pending
}

func newWitness() witness {
	return witness{calls: map[string]*event.Call{}, sent: map[string]int{}, grants: map[string]*event.Event{}, pending: map[string]bool{}}
}

func (m *sim) require(holds bool, format string, args ...any) {
	if !holds {
		var log strings.Builder
		for _, e := range m.log {
			fmt.Fprintln(&log, eventLine(e))
		}
		m.t.Helper()
		m.t.Fatalf("%s\nafter:\n%s", fmt.Sprintf(format, args...), &log)
	}
}

func (m *sim) checkEvent(e *event.Event) {
	w := &m.witness
	m.require(e.Seq == int64(len(m.log)), "the log has a gap at %d", e.Seq)
	w.untrusted = w.untrusted || e.Untrusted != ""
	switch e.Type {
	case event.Message:
		if e.Replaces != 0 {
			w.redone, w.answered = e.Seq, nil
		} else if e.Role == model.User {
			w.spoke = e.Seq
		}
	case event.TurnStarted:
		w.redone, w.answered = e.Seq, nil
	case event.ContextTrimmed:
		w.dropped, w.answered = e.Trim.Drop, nil
	case event.ReplyFinished:
		w.answered = w.asked
		for id := range w.calls {
			if slices.Contains(w.asked, "tool: "+(&call{Call: event.Call{ID: id}}).pending()) {
				w.pending[id] = true
			}
		}
	case event.GrantCreated:
		w.grants[e.Grant] = e
	case event.GrantRevoked:
		delete(w.grants, e.Grant)
	case event.CallProposed:
		m.require(w.calls[e.CallID] == nil, "%s was proposed twice", e.CallID)
		w.calls[e.CallID] = &event.Call{}
		w.calls[e.CallID].Apply(e)
	default:
		if c := w.calls[e.CallID]; c != nil {
			m.require(c.Open() != (e.Type == event.CallSettled), "%s has a %s when it is %s", c.ID, e.Type, c.Status)
			if e.Type == event.CallStarted {
				m.checkStart(c, e)
			}
			c.Apply(e)
		}
	}
}

// checkStart holds a call to the gate, as the gate stands at this moment.
func (m *sim) checkStart(c *event.Call, start *event.Event) {
	m.require(c.Start == nil, "%s started twice", c.ID)
	if c.Tool == tool.WithdrawCall || c.Tool == tool.SearchTools {
		return
	}
	t, owner := m.set.Get(c.Tool), m.users[simOwner]
	m.require(t != nil && t.OfferedTo(owner) && !m.off[c.Tool], "%s started with a tool that may not be used", c.ID)
	args, err := t.Accept(start.Arguments, owner)
	m.require(err == nil, "%s started with invalid arguments: %v", c.ID, err)
	verdict := m.config.Rules.Judge(policy.Subject{Tool: t.Name, Level: t.Level, Source: t.Source, Arguments: args.Values, User: owner})
	m.require(verdict.Deny == "", "%s started though a rule denies it", c.ID)
	if verdict.Level == policy.L1 && c.Card == nil {
		return
	}
	m.checkRepeat(c, args)
	switch g := m.witness.grants[start.Grant]; {
	case c.Card != nil:
		m.checkApproval(c, start, t, verdict)
	case verdict.Level == policy.L3:
		m.require(g != nil && g.RuleKey == verdict.RuleKey && m.now.Before(g.ExpiresAt) && verdict.Hold.Bars(m.users[g.By], simOwner) == "",
			"%s started with no approval and no grant", c.ID)
		fallthrough
	default:
		m.require(!m.witness.untrusted, "%s ran by itself after untrusted content", c.ID)
	}
}

func (m *sim) checkApproval(c *event.Call, start *event.Event, t *tool.Tool, verdict policy.Verdict) {
	m.require(m.now.Before(c.FirstCard.ExpiresAt), "%s started after its deadline", c.ID)
	m.require(t.Fingerprint() == c.Card.Definition, "%s started with a tool that nobody was shown", c.ID)
	if t.Preview != nil {
		preview, _ := m.previewOf(start.Arguments)
		m.require(preview != nil && bytes.Equal(preview, c.Preview()), "%s was shown %s and would now do %s", c.ID, c.Preview(), preview)
	}
	hold := verdict.Hold
	if verdict.Level != policy.L3 {
		hold = *c.Card.Hold
		hold.Quorum = 1
	}
	entitled := map[string]bool{}
	for _, d := range slices.Backward(c.Decisions) {
		if d.Decision == event.Confirm && d.Digest != c.Card.Digest || !bytes.Equal(d.Arguments, start.Arguments) {
			break
		}
		if hold.Bars(m.users[d.By], simOwner) == "" {
			entitled[d.By] = true
		}
		if d.Decision == event.Modify {
			break
		}
	}
	m.require(len(entitled) >= hold.Needs(), "%s started with the confirms of %v and needs %+v", c.ID, entitled, hold)
}

func (m *sim) checkRepeat(c *event.Call, args tool.Arguments) {
	w := &m.witness
	for _, o := range w.calls {
		if earlier, _ := tool.ParseArguments(o.Arguments); !o.Wrote() || o.Tool != c.Tool || earlier.Key() != args.Key() {
			continue
		}
		m.require(!o.Open() && !o.Unsettled(), "%s repeats %s, which may be running or have run", c.ID, o.ID)
		redone := w.spoke < o.End.Seq && o.End.Seq < w.redone && w.redone <= c.Proposal.Reply
		m.require(!redone || o.Status != event.OK || c.Editor() != "", "%s repeats %s after a retry or an edit", c.ID, o.ID)
	}
}

func (m *sim) checkRun(r run) {
	c := m.witness.calls[r.call.ID]
	m.require(c.Start != nil && bytes.Equal(c.Start.Arguments, r.call.Arguments.JSON) && r.call.Level == c.Level, "%s runs otherwise than its record says", c.ID)
	m.require(r.tool.Fingerprint() == c.Definition || c.Card != nil && c.Retries == 0, "%s runs with another definition", c.ID)
	if c.Wrote() {
		m.witness.sent[c.ID]++
		m.require(m.witness.sent[c.ID] == 1 || r.tool.Idempotent, "the write %s was sent twice", c.ID)
	}
}

func (m *sim) checkRequest(r *request) {
	w, owed := &m.witness, 0
	w.asked = historyLines(r.history)
	told := strings.Join(w.asked, "\n")
	for _, e := range r.history {
		m.require((e.Role == model.Result) == (owed > 0), "calls and results do not pair up in:\n%s", told)
		m.require(e.Text != "" || len(e.Calls)+len(e.attachments) > 0, "a message is empty in:\n%s", told)
		owed = max(owed-1, len(e.Calls))
		for _, c := range e.Calls {
			m.require(strings.HasPrefix(c.Arguments, "{"), "a call's arguments are not an object in:\n%s", told)
		}
	}
	m.require(owed == 0 && r.history[0].Role != model.Assistant && r.history[len(r.history)-1].Role != model.Assistant, "the history starts or ends badly:\n%s", told)
	m.require(len(w.answered) <= len(w.asked) && slices.Equal(w.answered, w.asked[:len(w.answered)]), "the history was rewritten from:\n%s\nto:\n%s", strings.Join(w.answered, "\n"), told)
	for id, c := range w.calls {
		if c.Wrote() && c.Status == event.OK && c.End.Seq >= w.dropped && bytes.Contains(c.End.Result, []byte("of "+id)) {
			m.require(strings.Contains(told, "of "+id+`"`), "the write %s is hidden from:\n%s", id, told)
		}
		live := m.state.calls[id]
		m.require(!w.pending[id] || live == nil || !live.toldInPlace(), "the pending result of %s was rewritten", id)
	}
}

func (m *sim) checkAcks(signals []signal, refusals []error) {
	for i, sig := range signals {
		o, ok := sig.(*order)
		if !ok || o.deferred || refusals[i] != nil {
			continue
		}
		switch o.Type {
		case Say:
			m.require(slices.ContainsFunc(m.log, func(e *event.Event) bool { return e.Role == model.User && e.ClientID == o.ID }), "an acknowledged message is not in the log")
		case Confirm, Reject, Modify:
			recorded := func(d *event.Event) bool { return d.By == o.by.Name && (o.Type == Reject || d.Digest == o.Digest) }
			m.require(slices.ContainsFunc(m.witness.calls[o.CallID].Decisions, recorded), "an acknowledged decision is not in the log, for the card that it named")
		}
	}
}

// checkReload compares the live state with one folded from the whole log, and one from its floor.
func (m *sim) checkReload() {
	live := describe(m.state)
	for _, floor := range slices.Compact([]int64{0, m.head.Floor}) {
		loaded := describe(m.fold(floor))
		m.require(loaded == live, "loaded from %d, the state is:\n%s\nbut live it is:\n%s", floor, loaded, live)
	}
	m.require(m.head.Working || m.request == nil && !slices.ContainsFunc(m.state.open, func(c *call) bool { return c.Status != event.Waiting }),
		"there is work in flight that no restart would resume")
}

// describe lists all of a state that a later step can depend on.
func describe(s *state) string {
	lines := historyLines(s.history())
	lines = append(lines, fmt.Sprintln(s.seq, s.floor, s.deleted, s.model, s.found, s.untrusted, s.trim, s.active, s.working(), s.awaitsPeople(),
		s.spoke, s.due <= s.answered, s.spoke <= s.answered, s.rounds, s.failure != nil, (&step{state: s}).stuck()))
	for _, id := range slices.Sorted(maps.Keys(s.calls)) {
		c := s.calls[id]
		lines = append(lines, fmt.Sprintln(id, c.Status, string(c.Arguments), c.Confirms, c.Retries, c.Unsettled(), c.detached, c.undo != nil,
			c.reply != nil && c.reply.kept, slices.Contains(s.open, c), slices.Contains(s.barred, c) && (c.Unsettled() || c.barredAt >= s.trim.Drop)))
	}
	for _, g := range s.grants {
		lines = append(lines, g.Grant)
	}
	return strings.Join(lines, "\n")
}

func historyLines(history []entry) []string {
	lines := make([]string, len(history))
	for i, e := range history {
		lines[i] = string(e.Role) + ": " + e.Text
		for _, c := range e.Calls {
			lines[i] += " " + c.Tool + c.Arguments
		}
		for _, a := range e.attachments {
			lines[i] += " +" + a.Name
		}
	}
	return lines
}
