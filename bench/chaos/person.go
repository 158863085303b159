package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/countersign-dev/countersign/bench/rig"
)

// turnLimit is how long a turn may take, faults and all, before it counts as never ending.
const turnLimit = 2 * time.Minute

var jobs atomic.Int64

// person chats and approves as a patient client does: it tries any node, resends what was not
// acknowledged, and resumes by seq.
type person struct {
	site   *installation
	ledger *ledger
	dice   *rand.Rand

	session string
	seq     int
	conn    *rig.Conn
	cuts    int64
}

func (p *person) client(token string) rig.Client {
	return rig.Client{Addr: p.site.node(p.dice).Addr, Token: token}
}

// insist repeats a request until it gets a final answer.
func (p *person) insist(deadline time.Time, request func() int) int {
	for {
		status := request()
		if status != 0 && status != http.StatusServiceUnavailable || time.Now().After(deadline) {
			return status
		}
		if status != 0 {
			p.ledger.toldUnavailable.Add(1)
		}
		time.Sleep(30 * time.Millisecond)
	}
}

func (p *person) work() {
	for !p.ledger.closing.Load() && !p.ledger.failed() {
		var made struct{ ID string }
		status := p.insist(time.Now().Add(turnLimit), func() int { return p.client(p.site.requester).Do("POST", "/api/sessions", nil, &made) })
		if status != http.StatusCreated {
			p.ledger.breach("no session could be made: status %d", status)
			return
		}
		p.session, p.seq = made.ID, 0
		for turns := 1 + p.dice.IntN(8); turns > 0 && !p.ledger.closing.Load(); turns-- {
			if err := p.turn(); err != nil {
				p.ledger.breach("session %s: %v", p.session, err)
				break
			}
		}
		p.hangUp()
	}
}

func (p *person) turn() error {
	job, began := fmt.Sprint("job-", jobs.Add(1)), time.Now()
	deadline := began.Add(turnLimit)
	send := func() int {
		return p.client(p.site.requester).Do("POST", "/api/sessions/"+p.session+"/messages", rig.Frame{"id": job, "text": job}, nil)
	}
	if status := p.insist(deadline, send); status != http.StatusAccepted {
		return fmt.Errorf("%s was answered with status %d", job, status)
	}
	p.ledger.record(func(l *ledger) { l.messages[job] = p.session })
	for heard := false; ; {
		e, err := p.next(deadline)
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", job, err)
		case e.Type == "message":
			heard = heard || e.ClientID == job
		case e.Type == "approval.requested":
			if err := p.decide(deadline, job, e); err != nil {
				return err
			}
		case e.Type == "turn.finished" && heard:
			p.ledger.record(func(l *ledger) { l.longest = max(l.longest, time.Since(began)) })
			return nil
		}
	}
}

func (p *person) decide(deadline time.Time, job string, card rig.Event) error {
	frame, allowed := rig.Confirm(card), string(card.Arguments)
	switch p.dice.IntN(10) {
	case 0:
		frame, allowed = rig.Reject(card, "no"), ""
	case 1:
		allowed = refundOf(job, editedAmount)
		frame = rig.Modify(card, allowed)
	}
	p.ledger.record(func(l *ledger) { l.allowed[card.CallID] = allowed })
	// A second click, perhaps at another node, races the first.
	second, other := make(chan int, 1), p.client(p.site.approver)
	go func() { second <- other.Decide(frame) }()
	status := p.insist(deadline, func() int { return p.client(p.site.approver).Decide(frame) })
	if status != http.StatusOK && status != http.StatusConflict {
		return fmt.Errorf("a decision on %s was answered with status %d", card.CallID, status)
	}
	if <-second == http.StatusOK && status == http.StatusOK {
		return fmt.Errorf("two decisions on %s were both accepted", card.CallID)
	}
	p.ledger.record(func(l *ledger) { l.decided[card.CallID] = frame["type"].(string) })
	if allowed != "" {
		p.ledger.approved.Add(1)
	}
	return nil
}

// next returns the next event that a turn depends on.
func (p *person) next(deadline time.Time) (rig.Event, error) {
	for time.Now().Before(deadline) {
		if cuts := p.site.cuts.Load(); cuts != p.cuts {
			p.cuts = cuts
			p.hangUp()
		}
		if p.conn == nil {
			conn, err := p.client(p.site.requester).Join(p.session, p.seq)
			if err != nil {
				time.Sleep(30 * time.Millisecond)
				continue
			}
			p.conn, conn.Patience = conn, 3*time.Second
		}
		if stalls := p.site.stalls.Load(); stalls > 0 && p.site.stalls.CompareAndSwap(stalls, stalls-1) {
			p.stall()
		}
		e, err := p.conn.Until("message", "approval.requested", "turn.finished")
		p.ledger.record(func(l *ledger) { l.seen[p.session] = append(l.seen[p.session], p.conn.Log...) })
		if p.seq, p.conn.Log = p.conn.Seq, nil; err == nil || errors.Is(err, rig.ErrOrder) {
			return e, err
		}
		p.hangUp()
	}
	return rig.Event{}, errors.New("the turn did not end")
}

// stall opens one more socket on the session, which stops reading once its small buffer is full.
func (p *person) stall() {
	if deaf, err := p.client(p.site.requester).Join(p.session, 0); err == nil {
		time.AfterFunc(20*time.Second, deaf.Close)
	}
}

func (p *person) hangUp() {
	if p.conn != nil {
		p.conn.Close()
		p.conn = nil
	}
}
