package store

import "context"

// QueueChoices lists the tools and the requesters that a queue has calls of, so many of each, by name.
func (s *Store) QueueChoices(ctx context.Context, f QueueFilter, most int) (tools, requesters []string, err error) {
	clause, args := QueueFilter{Queue: f.Queue, Viewer: f.Viewer}.where()
	distinct := func(name string) ([]string, error) {
		return column[string](ctx, s, `SELECT DISTINCT `+name+` FROM queue WHERE `+clause+` ORDER BY 1 LIMIT ?`, append(args, most)...)
	}
	if tools, err = distinct("tool"); err == nil {
		requesters, err = distinct("requester")
	}
	return tools, requesters, err
}
