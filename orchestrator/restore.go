package orchestrator

import (
	"context"
	"slices"
	"time"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
)

// Restored brings a session from a backup to rest, since anything that was open in it may have gone
// on afterwards: its calls end as unknown, its grants lapse and its turn ends. It returns how many calls
// an operator must now settle. No Engine may be running on the store.
func Restored(ctx context.Context, store Store, session string) (unknown int, err error) {
	head, err := store.Session(ctx, session)
	if err != nil {
		return 0, err
	}
	s := &step{state: newState(session, head.Owner, shortened), now: time.Now().UTC().Truncate(time.Millisecond)}
	s.floor, s.seq = head.Floor, max(head.Floor-1, 0)
	if err := (&Engine{config: Config{Store: store}}).fold(ctx, s.state, head.Seq); err != nil {
		return 0, err
	}
	for _, c := range slices.Clone(s.open) {
		if c.Level == policy.L1 {
			s.fail(c, event.Cancelled, event.Restored, "The server was restored from a backup made during this read.")
			continue
		}
		unknown++
		s.fail(c, event.Unknown, event.Restored, "The server was restored from a backup in which this call had not ended. It may have run since.")
	}
	for _, g := range slices.Clone(s.grants) {
		s.emit(event.Event{Type: event.GrantRevoked, CallID: g.Grant, Grant: g.Grant, Rule: g.Rule, Cause: event.Restored})
	}
	if s.active {
		s.emit(event.Event{
			Type: event.TurnFinished, Status: event.Failed, Cause: event.Restored,
			Error: "The server was restored from a backup made during this turn. Check what has been done before you ask again.",
		})
	}
	if len(s.events) == 0 {
		return 0, nil
	}
	return unknown, store.Append(s.appendTo(head))
}
