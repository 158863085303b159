package server

import "time"

// applyRetention erases old content at start, and then often enough for the setting, at least hourly.
func (s *Server) applyRetention() {
	keep := s.config.Retention
	if keep <= 0 {
		return
	}
	for tick := time.Tick(min(max(keep/10, time.Second), time.Hour)); ; {
		if err := s.store.EraseBefore(s.life, time.Now().Add(-keep), s.engine.Unload); err != nil && s.life.Err() == nil {
			s.log.Error("old content was not all erased; the next run goes on", "error", err)
		}
		select {
		case <-s.life.Done():
			return
		case <-tick:
		}
	}
}
