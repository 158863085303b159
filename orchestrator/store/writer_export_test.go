package store

import (
	"context"
	"time"
)

// AskWriter reads one value on the connection that commits.
func (s *Store) AskWriter(ctx context.Context, query string) (value string, err error) {
	err = s.write(ctx, func(t *tx) error { return one(ctx, t, []any{&value}, query) })
	return value, err
}

// HoldWriter keeps the writer busy until so many jobs wait for it.
func (s *Store) HoldWriter(ctx context.Context, jobs int, start func()) error {
	return s.write(ctx, func(*tx) error {
		for start(); len(s.writer.jobs) < jobs; {
			time.Sleep(time.Millisecond)
		}
		return nil
	})
}
