package main

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/countersign-dev/countersign/bench/rig"
)

const (
	answerTokens = 200
	turnsPerChat = 4
)

var orders atomic.Int64

// gated scripts the unit of work: two lookups, a refund that needs approval, a streamed answer.
func gated(t target) (prompt, answer string) {
	n := orders.Add(1)
	words := answerOf(answerTokens)
	return t.model.Script(
		rig.Calls(rig.Call{Tool: "lookup", Args: fmt.Sprintf(`{"key":"order-%d"}`, n)}, rig.Call{Tool: "lookup", Args: fmt.Sprintf(`{"key":"customer-%d"}`, n)}),
		rig.Calls(rig.Call{Tool: "refund", Args: fmt.Sprintf(`{"order":"%d","amount":12.5}`, n)}),
		rig.Tokens(0, words...),
	), strings.Join(words, "")
}

func answerOf(tokens int) []string {
	words := make([]string, tokens)
	for i := range words {
		words[i] = []string{"The ", "refund ", "of ", "**12.50** ", "已经", "退回。", "is ", "on ", "its ", "way.\n\n"}[i%10]
	}
	return words
}

func turn(t target, c *rig.Conn) error {
	prompt, answer := gated(t)
	c.Streamed, c.Log = nil, nil
	card, err := ask(c, prompt)
	if err != nil {
		return err
	}
	if err := c.Send(rig.Confirm(card)); err != nil {
		return err
	}
	if err := finish(c); err != nil {
		return err
	}
	if strings.TrimSpace(string(c.Streamed)) != strings.TrimSpace(answer) {
		return fmt.Errorf("streamed %d bytes of %d", len(c.Streamed), len(answer))
	}
	return nil
}

func ask(c *rig.Conn, prompt string) (rig.Event, error) {
	c.Patience = 2 * time.Minute
	if err := c.Say(prompt); err != nil {
		return rig.Event{}, err
	}
	e, err := c.Until("approval.requested", "turn.finished", "error")
	if err == nil && e.Type != "approval.requested" {
		err = fmt.Errorf("no approval was asked: %s %s %s%s", e.Type, e.Status, e.Code, e.Error)
	}
	return e, err
}

func finish(c *rig.Conn) error {
	e, err := c.Until("turn.finished", "error")
	if err == nil && e.Status != "done" {
		err = fmt.Errorf("turn ended with %s %s%s", e.Status, e.Code, e.Error)
	}
	return err
}

// chat opens a session and takes a few turns in it, calling done after each.
func chat(t target, done func(took time.Duration)) error {
	c, err := t.Open()
	if err != nil {
		return err
	}
	defer c.Close()
	for range turnsPerChat {
		began := time.Now()
		if err := turn(t, c); err != nil {
			return err
		}
		done(time.Since(began))
	}
	return nil
}

// each runs n workers at once and returns the first error.
func each(n int, work func(i int) error) (first error) {
	errs := make(chan error)
	for i := range n {
		go func() { errs <- work(i) }()
	}
	for range n {
		if err := <-errs; first == nil {
			first = err
		}
	}
	return first
}

func quantile(d []time.Duration, q float64) float64 {
	slices.Sort(d)
	return ms(d[int(q*float64(len(d)-1))])
}

func ms(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
