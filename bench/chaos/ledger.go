package main

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/countersign-dev/countersign/bench/rig"
)

// ledger is what people did and were told, kept outside the server.
type ledger struct {
	closing         atomic.Bool
	approved        atomic.Int64
	toldUnavailable atomic.Int64

	mu       sync.Mutex
	messages map[string]string      // acknowledged jobs, and their sessions
	allowed  map[string]string      // by call: the arguments that someone tried to approve
	decided  map[string]string      // by call: the decision that was acknowledged
	seen     map[string][]rig.Event // by session: the stored events that a socket delivered
	longest  time.Duration
	breaches []error
}

func newLedger() *ledger {
	return &ledger{messages: map[string]string{}, allowed: map[string]string{}, decided: map[string]string{}, seen: map[string][]rig.Event{}}
}

func (l *ledger) record(change func(*ledger)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(l)
}

func (l *ledger) breach(format string, args ...any) {
	l.record(func(l *ledger) { l.breaches = append(l.breaches, fmt.Errorf(format, args...)) })
}

func (l *ledger) failed() bool { return l.verdict() != nil }

func (l *ledger) verdict() (err error) {
	l.record(func(l *ledger) { err = errors.Join(l.breaches[:min(len(l.breaches), 20)]...) })
	return err
}

var jobName = regexp.MustCompile(`job-\d+`)

// judge holds the logs and the tool server's hits against the ledger, and counts the writes' outcomes.
func (l *ledger) judge(site *installation, earlierHits int) (outcomes map[string]int) {
	ran, effects := map[string]rig.Hit{}, map[string]bool{}
	for _, hit := range site.Witness.Hits("")[earlierHits:] {
		if hit.Tool == "lookup" || hit.Body == "" { // a request cut before its body does nothing
			continue
		}
		effect := hit.Tool + " " + jobName.FindString(hit.Body)
		if _, again := ran[hit.IdempotencyKey]; again || effects[effect] {
			l.breach("%s ran twice (%s)", effect, hit.IdempotencyKey)
		}
		if hit.Tool == "refund" && hit.Body != l.allowed[hit.IdempotencyKey] {
			l.breach("%s ran with %s, but %q was approved", hit.IdempotencyKey, hit.Body, l.allowed[hit.IdempotencyKey])
		}
		ran[hit.IdempotencyKey], effects[effect] = hit, true
	}
	outcomes = map[string]int{}
	for session, seen := range l.seen {
		var log []rig.Event
		for tries := 0; len(log) < len(seen) && tries < 100; tries++ { // a node may still be reconnecting
			time.Sleep(time.Duration(tries) * 2 * time.Millisecond)
			log = rig.Client{Addr: site.nodes[0].Addr, Token: site.requester}.Events(session)
		}
		if len(log) < len(seen) || !reflect.DeepEqual(log[:len(seen)], seen) {
			l.breach("session %s no longer holds the events that it delivered", session)
		}
		l.judgeLog(session, log, ran, outcomes)
	}
	for id := range ran {
		l.breach("%s ran and is not on the record", id)
	}
	for id, decision := range l.decided {
		l.breach("the %s of %s was acknowledged and is lost", decision, id)
	}
	for job, session := range l.messages {
		if session != "" {
			l.breach("%s was acknowledged and is lost", job)
		}
	}
	if n := site.Model.Refused.Load(); n > 0 {
		l.breach("the model refused %d histories", n)
	}
	return outcomes
}

// judgeLog strikes off each hit, decision and message that a log accounts for.
func (l *ledger) judgeLog(session string, log []rig.Event, ran map[string]rig.Hit, outcomes map[string]int) {
	open := map[string]bool{}
	for _, e := range log {
		switch e.Type {
		case "message":
			if where, acknowledged := l.messages[e.Text]; acknowledged && where != session {
				l.breach("%s was stored twice", e.Text)
			} else if acknowledged {
				l.messages[e.Text] = ""
			}
		case "approval.decided":
			if l.decided[e.CallID] == e.Decision {
				delete(l.decided, e.CallID)
			}
		case "call.proposed":
			open[e.CallID] = true
		case "call.finished":
			_, arrived := ran[e.CallID]
			if !open[e.CallID] {
				l.breach("%s finished twice", e.CallID)
			}
			if delete(open, e.CallID); e.Tool == "lookup" {
				continue
			}
			if e.Status != "unknown" && arrived != (e.Status == "ok") {
				l.breach("%s is recorded as %s, and whether it arrived is %v", e.CallID, e.Status, arrived)
			}
			outcomes[e.Status]++
			delete(ran, e.CallID)
		}
	}
	for id := range open {
		l.breach("%s never finished", id)
	}
	if len(log) > 0 && !strings.HasPrefix(log[len(log)-1].Type, "turn.") {
		l.breach("session %s ends in mid-turn", session)
	}
}
