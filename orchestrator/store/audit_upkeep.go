package store

import (
	"context"
	"time"

	"golang.org/x/time/rate"
)

const (
	upkeepTick = 250 * time.Millisecond
	// The index waits for this much quiet, but no longer than maxIndexLag, so that the first query
	// after a busy day is not slow.
	quietSpell  = 3 * time.Second
	maxIndexLag = time.Minute
)

// sealSoon says that a session has come to rest.
func (s *Store) sealSoon() {
	select {
	case s.rested <- struct{}{}:
	default:
	}
}

// sealAtRest seals a quiet server's turns as they end. It leaves a busy one's, and failures, to keepSealed.
func (s *Store) sealAtRest() {
	for pace := rate.NewLimiter(rate.Every(5*time.Second), 16); pace.Wait(s.life) == nil; {
		select {
		case <-s.life.Done():
		case <-s.rested:
			_ = s.Seal(s.life)
		}
	}
}

// keepSealed seals what has moved at the next tick or, on a busy server, about once a second.
func (s *Store) keepSealed() {
	pace := rate.NewLimiter(1, 8)
	s.upkeep("the audit record is not being sealed", func(ctx context.Context) error {
		if pace.Tokens() < 1 {
			return nil
		}
		moved, err := s.seal(ctx)
		if moved > 0 {
			pace.Allow()
		}
		return err
	})
}

// keepIndexed catches up when the server is quiet.
func (s *Store) keepIndexed() {
	last := time.Now()
	s.upkeep("the search index is falling behind", func(ctx context.Context) error {
		moved := time.UnixMilli(s.index.moved.Load())
		if time.Since(last) < maxIndexLag && (moved.Before(last) || time.Since(moved) < quietSpell) {
			return nil
		}
		last = time.Now()
		return s.catchUp(ctx, "")
	})
}

// upkeep runs a chore at every tick until the store closes. After a failure it says so and rests.
func (s *Store) upkeep(failure string, chore func(context.Context) error) {
	const rest = 5 * time.Second
	for pause, said := upkeepTick, ""; ; {
		select {
		case <-s.life.Done():
			return
		case <-time.After(pause):
		}
		err := chore(s.life)
		if pause = upkeepTick; err == nil {
			said = ""
		} else if pause = rest; err.Error() != said && s.life.Err() == nil {
			said = err.Error()
			s.log.Error(failure, "error", err)
		}
	}
}

// sealAtClose leaves nothing unsealed after a clean stop. What it cannot seal, the next start does.
func (s *Store) sealAtClose() {
	if s.writer == nil || s.life.Err() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(s.life, 5*time.Second)
	defer cancel()
	if err := s.Seal(ctx); err != nil {
		s.log.Warn("the latest events were not sealed", "error", err)
	}
}
