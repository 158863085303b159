package orchestrator

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/model"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

func (s *step) say(o *order) error {
	if err := s.checkModel(o); err != nil {
		return err
	}
	if o.Replaces != 0 {
		if err := s.checkEdit(o.Replaces); err != nil {
			return err
		}
	}
	message := event.Event{
		Type: event.Message, Role: model.User, Text: o.Text, By: o.by.Name, Model: cmp.Or(o.Model, s.model),
		Attachments: o.attachments, Context: asStored(o.Context), Replaces: o.Replaces,
	}
	if len(o.attachments) > 0 {
		message.Untrusted = cmp.Or(o.attachments[0].Name, "attachment")
	}
	first := s.spoke == 0 && s.floor == 0
	s.emit(message)
	for _, c := range s.waitingCalls() {
		if o.Replaces != 0 && c.reply != nil && c.reply.saw >= o.Replaces {
			s.fail(c, event.Cancelled, event.MessageEdited, "The message that led to this call was edited. It did not run.")
		}
	}
	if first {
		s.prefetch()
	}
	return nil
}

func (s *step) checkModel(o *order) error {
	chosen := s.config.model(cmp.Or(o.Model, s.model))
	if o.Model != "" && o.Model != chosen.Name {
		return Refuse(Invalid, "", "There is no model named %.80q. Choose one from the list.", o.Model)
	}
	if !chosen.Images && slices.ContainsFunc(o.attachments, isImage) {
		return Refuse(Invalid, event.NoImages, "The model %s does not take images. Remove the image or choose another model.", chosen.Name)
	}
	return nil
}

func (s *step) checkEdit(seq int64) error {
	if s.working() {
		return errBusy
	}
	if s.lastMessage(seq) != seq {
		return Refuse(Invalid, event.TooOld, "That message is no longer in the model's history. Send a new one instead.")
	}
	return nil
}

var errBusy = Refuse(Conflict, event.Busy, "The assistant is still at work. Wait, or stop it first.")

func (s *step) retry(o *order) error {
	if err := s.checkModel(o); err != nil {
		return err
	}
	if s.active || s.working() {
		return errBusy
	}
	started, last := event.Event{Type: event.TurnStarted, By: o.by.Name, Model: o.Model}, s.lastReply()
	if last != nil && last.kept && len(last.calls) == 0 && s.lastMessage(s.seq) <= last.saw {
		started.Replaces = last.saw
	}
	if s.lastMessage(s.seq) == 0 {
		return Refuse(Invalid, "", "There is nothing to answer yet. Send a message.")
	}
	s.emit(started)
	return nil
}

func (s *step) stop(o *order) {
	if !s.active && !slices.ContainsFunc(s.open, func(c *call) bool { return !c.detached }) {
		return
	}
	if s.request != nil {
		s.recordReply(cmp.Or(o.cut, &replied{}), event.Stopped)
	}
	for _, c := range slices.Clone(s.open) {
		if c.Wrote() {
			if c.Question != nil {
				s.closeQuestion(c, o.by.Name, nil)
			}
			continue
		}
		s.do(abort{callID: c.ID})
		s.fail(c, event.Cancelled, event.TurnStopped, "The user stopped the turn, so this call was cancelled.")
	}
	s.emit(event.Event{Type: event.TurnFinished, Status: event.Stopped, By: o.by.Name})
}

// advance asks the model, or ends the turn, once nothing else is awaited.
func (s *step) advance() {
	busy := slices.ContainsFunc(s.open, func(c *call) bool { return c.Status != event.Waiting && !c.detached })
	if !s.active || s.request != nil || busy || s.awaitsPeople() {
		return
	}
	last := s.lastReply()
	looping := s.spoke <= s.answered && last != nil && len(last.calls) > 0
	switch limits := s.config.Limits; {
	case s.failure != nil:
		s.emit(event.Event{Type: event.TurnFinished, Status: event.Failed, Error: s.failure.Error, Cause: s.failure.Cause})
	case s.due <= s.answered:
		s.emit(event.Event{Type: event.TurnFinished, Status: event.Done})
	case looping && s.stuck():
		s.limit(event.NoProgress, "The assistant got the same result from the same call three times running.")
	case looping && s.rounds >= limits.MaxRounds:
		s.limit(event.MaxRounds, fmt.Sprintf("The assistant used all %d rounds of this turn.", limits.MaxRounds))
	case limits.TokensPerUserPerDay > 0 && s.world.tokensToday()+s.tokens >= limits.TokensPerUserPerDay:
		s.emit(event.Event{
			Type: event.TurnFinished, Status: event.Limit, Cause: event.DailyTokens,
			Error: "This account has used its tokens for today. Retry after midnight UTC, or ask an admin to raise the limit.",
		})
	case !s.draining:
		s.askModel()
	}
}

func (s *step) askModel() {
	chosen := s.config.model(s.model)
	offered := s.world.tools().offer(s.config.SystemPrompt, s.found)
	history := s.history()
	if room := chosen.room() - offered.tokens; tokensOf(history) > room && s.trimTo(room*2/3, room) {
		history = s.history()
	}
	s.request = &request{saw: s.seq, model: chosen, offer: offered, history: history, began: s.now}
	s.do(s.request)
}

// stuck reports whether one call has had the same outcome in each of the last three rounds.
func (s *step) stuck() bool {
	if s.rounds < 3 || len(s.replies) < 3 {
		return false
	}
	recent := s.replies[len(s.replies)-3:]
	return slices.ContainsFunc(recent[2].calls, func(c *call) bool {
		same := func(o *call) bool { return o.outcome == c.outcome && o.proposedKey() == c.proposedKey() }
		return slices.ContainsFunc(recent[1].calls, same) && slices.ContainsFunc(recent[0].calls, same)
	})
}

func (s *step) limit(cause event.Cause, why string) {
	counts := map[string]int{}
	for _, r := range s.replies[max(0, len(s.replies)-s.rounds):] {
		for _, c := range r.calls {
			counts[fmt.Sprintf("%s (%s)", c.Tool, c.Status)]++
		}
	}
	var made []string
	for _, what := range slices.Sorted(maps.Keys(counts)) {
		made = append(made, fmt.Sprintf("%d × %s", counts[what], what))
	}
	s.emit(event.Event{
		Type: event.TurnFinished, Status: event.Limit, Cause: cause,
		Error: fmt.Sprintf("%s Its calls: %s. Send a message to continue.", why, strings.Join(made, ", ")),
	})
}

// orphanGrace lets a read whose reply has failed finish, if it is quick.
const orphanGrace = time.Second

func (s *step) finishReply(r *replied) {
	asked := s.request
	if asked == nil || asked.saw != r.saw {
		return
	}
	if r.err == nil {
		s.recordReply(r, event.Done)
		early := slices.Clone(s.lastReply().calls)
		for i, c := range r.reply.Calls {
			if !slices.ContainsFunc(early, func(e *call) bool { return e.Proposal.Index == i }) {
				s.admit(s.consider(c.Tool, c.Arguments), event.Event{Reply: r.saw, Index: i})
			}
		}
		return
	}
	for _, c := range s.open {
		if c.reply != nil && c.reply == s.draft {
			s.do(abort{c.ID, orphanGrace})
		}
	}
	if s.recordReply(r, event.Failed).Cause == event.Cause(model.ContextOverflow) {
		half := tokensOf(asked.history) / 2
		s.trimTo(half, half)
	}
}

func (s *step) recordReply(r *replied, status event.Status) *event.Event {
	asked := s.request
	s.request = nil
	if strings.TrimSpace(r.text) != "" {
		s.emit(event.Event{Type: event.Message, Role: model.Assistant, Text: r.text, Reply: asked.saw})
	}
	finished := event.Event{Type: event.ReplyFinished, Reply: asked.saw, Status: status, Round: &event.Round{
		Model: asked.model.Name, Offer: s.keepOffer(asked), Began: asked.began, FirstPart: r.firstPart,
		Usage: r.reply.Usage, Retries: r.reply.Retries, Truncated: r.reply.Truncated,
	}}
	if r.reasoning != "" || len(r.reply.Echo) > 0 || len(r.reply.Calls) > 0 {
		finished.Private = &event.Private{Reasoning: r.reasoning, Echo: asStored(r.reply.Echo)}
		for _, c := range r.reply.Calls {
			finished.Private.Calls = append(finished.Private.Calls, model.Call{ID: c.ID, Echo: asStored(c.Echo)})
		}
	}
	if r.err != nil {
		finished.Error, finished.Cause = r.err.Error(), event.Cause(model.Unavailable)
		if fault, ok := errors.AsType[*model.Error](r.err); ok {
			finished.Cause = event.Cause(fault.Fault)
		}
	} else if s.config.Limits.TokensPerUserPerDay > 0 {
		// Some providers report no usage.
		s.tokens += cmp.Or(r.reply.Usage.Input+r.reply.Usage.Output, asked.offer.tokens+tokensOf(asked.history)+tokens(len(r.text)))
	}
	return s.emit(finished)
}

// asStored makes JSON from outside fit for the log, and the same as it will read back.
func asStored(value jsontext.Value) jsontext.Value {
	if len(value) == 0 {
		return nil
	}
	return tool.Body(value)
}

// resume takes over a session whose node has gone, deciding what its work in flight came to.
func (s *step) resume() {
	s.emit(event.Event{Type: event.TurnResumed}) // also fences off the last owner, should it wake
	for _, c := range slices.Clone(s.open) {
		t := s.world.tools().get(c.Tool)
		unchanged := t != nil && t.Fingerprint() == c.Definition
		switch {
		case c.Status == event.Waiting:
		case c.Status == event.Proposed && unchanged:
			s.do(takePreview{tool: t, call: s.toolCall(c)})
		case c.Status == event.Proposed:
			s.fail(c, event.Errored, event.Interrupted, "The server restarted before this call could be shown for approval. It did not run.")
		case c.Level == policy.L1 && c.reply != nil && !c.reply.kept:
			s.fail(c, event.Cancelled, event.Interrupted, "The server restarted during this read.")
		case unchanged && t.Source != pageSource && (c.Level == policy.L1 || t.Idempotent) && s.runAgain(c, t, "the server restarted"):
		case c.Level == policy.L1:
			s.fail(c, event.Errored, event.Interrupted, "The server restarted during this read. It may be made again.")
		default:
			s.fail(c, event.Unknown, event.Interrupted, "The server stopped while this call ran.")
		}
	}
}
