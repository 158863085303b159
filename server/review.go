package server

import (
	"cmp"
	"time"
)

// reviewPatience is how long a start waits for the inboxes to be right. A longer review goes on while serving.
const reviewPatience = 5 * time.Second

func (s *Server) startReview() {
	done := make(chan struct{})
	s.jobs.Go(func() {
		defer close(done)
		s.reviewWaitingCalls()
	})
	select {
	case <-done:
	case <-time.After(reviewPatience):
	}
}

// reviewWaitingCalls moves waiting calls to the right inboxes after the rules have changed.
func (s *Server) reviewWaitingCalls() {
	const setting = "reviewed_rules"
	reviewed, err := s.store.Setting(s.life, setting)
	if err == nil && reviewed == s.rules.Key() {
		return
	}
	for after := ""; err == nil; {
		var sessions []string
		if sessions, err = s.store.WaitingSessions(s.life, after, 64); len(sessions) == 0 {
			break
		}
		after, err = sessions[len(sessions)-1], cmp.Or(s.engine.Review(sessions), s.life.Err())
	}
	if err == nil {
		err = s.store.Set(s.life, setting, s.rules.Key())
	}
	if err != nil && s.life.Err() == nil {
		s.log.Error("waiting calls were not all held to the new rules; each still is when it is decided", "error", err)
	}
}
