package store

import (
	"context"
	"slices"
)

// QueueChoices lists the tools and the requesters that a queue has calls of, so many of each, by name.
func (s *Store) QueueChoices(ctx context.Context, f QueueFilter, most int) (tools, requesters []string, err error) {
	clause, args := QueueFilter{Queue: f.Queue, Viewer: f.Viewer}.where()
	pairs, err := list(ctx, s, func(i *QueueItem) []any { return []any{&i.Tool, &i.Requester} }, `SELECT DISTINCT tool, requester FROM queue WHERE `+clause, args...)
	for _, pair := range pairs {
		tools, requesters = append(tools, pair.Tool), append(requesters, pair.Requester)
	}
	first := func(names []string) []string {
		slices.Sort(names)
		names = slices.Compact(names)
		return names[:min(len(names), most)]
	}
	return first(tools), first(requesters), err
}
