package main

import (
	"fmt"
	"time"

	"github.com/countersign-dev/countersign/bench/rig"
)

const renderedAnswer = "<strong>12.50</strong>"

// browserTurns is turns through the chat page's socket, so with every state rendered as HTML.
func browserTurns(t target) error {
	browser, err := t.site.SignIn("bench")
	if err != nil {
		return err
	}
	return t.underLoad("browser_", t.CPU, func(_ int, done func(time.Duration)) error {
		tab, err := browser.Open()
		if err != nil {
			return err
		}
		defer tab.Close()
		for range turnsPerChat {
			prompt, _ := gated(t)
			if err := tab.Turn(prompt, renderedAnswer); err != nil {
				return err
			}
			done(0)
		}
		return nil
	})
}

// longAnswer measures rendering a paced answer of 2,000 tokens, and one of ten times that.
func longAnswer(t target) error {
	browser, err := t.site.SignIn("bench")
	if err != nil {
		return err
	}
	for _, tokens := range []int{2000, 20_000} {
		tab, err := browser.Open()
		if err != nil {
			return err
		}
		prompt := t.model.Script(rig.Tokens(200*time.Microsecond, answerOf(tokens)...))
		err = t.cost(fmt.Sprintf("cpu_ms_answer_%d_tokens", tokens), 1, func() error { return tab.Turn(prompt, renderedAnswer) })
		if tab.Close(); err != nil {
			return err
		}
		t.report(fmt.Sprintf("sent_kb_answer_%d_tokens", tokens), float64(tab.Bytes)/1000)
	}
	return nil
}
