package main

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/countersign-dev/countersign/bench/rig"
)

const clients = 32

// turns measures the server's processor time per turn under load.
func turns(t target) error {
	return t.underLoad("", t.CPU, func(_ int, done func(time.Duration)) error { return chat(t, done) })
}

// underLoad keeps every client chatting, and checks that each turn ran its calls exactly once.
func (t target) underLoad(prefix string, cpu func() time.Duration, chat func(client int, done func(time.Duration)) error) error {
	var done atomic.Int64
	refunds, lookups := len(t.witness.Hits("refund")), len(t.witness.Hits("lookup"))
	load := func(span time.Duration) error {
		end := time.Now().Add(span)
		return each(clients, func(client int) (err error) {
			for err == nil && time.Now().Before(end) {
				err = chat(client, func(time.Duration) { done.Add(1) })
			}
			return err
		})
	}
	if err := load(*span / 2); err != nil {
		return err
	}
	warm, used, began := done.Load(), cpu(), time.Now()
	if err := load(*span); err != nil {
		return err
	}
	n := float64(done.Load() - warm)
	t.report(prefix+"cpu_ms_per_turn", ms(cpu()-used)/n)
	t.report(prefix+"turns_per_s", n/time.Since(began).Seconds())
	refunds, lookups = len(t.witness.Hits("refund"))-refunds, len(t.witness.Hits("lookup"))-lookups
	if refunds != int(done.Load()) || lookups != 2*refunds {
		return fmt.Errorf("%d turns ran %d refunds and %d lookups", done.Load(), refunds, lookups)
	}
	return nil
}

// latency measures a whole turn with nothing else going on.
func latency(t target) error {
	var took []time.Duration
	for len(took) < 120 {
		if err := chat(t, func(d time.Duration) { took = append(took, d) }); err != nil {
			return err
		}
	}
	t.report("turn_ms_p50", quantile(took[40:], .5))
	return nil
}

// stream measures 100 answers arriving at a real model's pace, 50 tokens a second.
func stream(t target) error {
	const chats, length = 100, 250
	var mu sync.Mutex
	var lags []time.Duration
	origin := time.Now()
	stamped := func(w http.ResponseWriter, _ rig.Request) {
		rig.Chunk(w, `{"role":"assistant","content":""}`, "")
		for range length {
			time.Sleep(20 * time.Millisecond)
			rig.Chunk(w, fmt.Sprintf(`{"content":"%d "}`, time.Since(origin).Microseconds()), "")
		}
		rig.Finish(w, "stop")
	}
	if err := chat(t, func(time.Duration) {}); err != nil {
		return err
	}
	cpu := t.CPU()
	err := each(chats, func(i int) error {
		time.Sleep(time.Duration(i) * 10 * time.Millisecond)
		c, err := t.Open()
		if err != nil {
			return err
		}
		defer c.Close()
		for err = c.Say(t.model.Script(stamped)); err == nil; {
			var e rig.Event
			if e, err = c.Until("text.delta", "turn.finished"); e.Type != "text.delta" {
				break
			}
			mu.Lock()
			for _, word := range strings.Fields(e.Text) {
				sent, _ := strconv.Atoi(word)
				lags = append(lags, time.Since(origin)-time.Duration(sent)*time.Microsecond)
			}
			mu.Unlock()
		}
		return err
	})
	if err != nil || len(lags) != chats*length {
		return errors.Join(err, fmt.Errorf("%d of %d tokens arrived", len(lags), chats*length))
	}
	t.report("cpu_ms_per_1k_tokens", ms(t.CPU()-cpu)*1000/float64(len(lags)))
	t.report("token_lag_ms_p99", quantile(lags, .99))
	return nil
}

// park measures memory with many open chats, each waiting for an approval.
func park(t target) error {
	t.report("rss_mib_idle", t.RSS())
	conns, err := t.leaveWaiting(*parked)
	if err != nil {
		return err
	}
	time.Sleep(2 * time.Second)
	if n := len(t.witness.Hits("refund")); n > 0 {
		return fmt.Errorf("%d refunds ran unapproved", n)
	}
	t.report(fmt.Sprintf("rss_mib_%d_waiting", *parked), t.RSS())
	for _, c := range conns {
		c.Close()
	}
	return nil
}

// leaveWaiting takes n chats as far as their card.
func (t target) leaveWaiting(n int) ([]*rig.Conn, error) {
	const workers = 8
	conns := make([]*rig.Conn, n)
	return conns, each(workers, func(worker int) (err error) {
		for i := worker; i < n && err == nil; i += workers {
			if conns[i], err = t.Open(); err == nil {
				prompt, _ := gated(t)
				_, err = ask(conns[i], prompt)
			}
		}
		return err
	})
}

// overlap measures six lookups that the model takes 100 ms each to write. Started as each is
// complete they end at 800 ms; together after the reply, at 1,300; one by one, at 2,200.
func overlap(t target) error {
	var took []time.Duration
	for range 5 {
		var calls []rig.Call
		for i, ms := range []int{700, 100, 400, 100, 200, 100} {
			calls = append(calls, rig.Call{Tool: "lookup", Args: fmt.Sprintf(`{"key":"leg-%d","ms":%d}`, i, ms)})
		}
		c, err := t.Open()
		if err != nil {
			return err
		}
		began := time.Now()
		err = errors.Join(c.Say(t.model.Script(rig.PacedCalls(100*time.Millisecond, calls...))), finish(c))
		took = append(took, time.Since(began))
		if c.Close(); err != nil {
			return err
		}
	}
	if n := len(t.witness.Hits("lookup")); n != 30 {
		return fmt.Errorf("%d of 30 lookups ran", n)
	}
	t.report("six_lookups_ms", quantile(took, .5))
	return nil
}
