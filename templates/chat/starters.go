package chat

import (
	"cmp"
	"slices"

	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// Starter is a message that an empty chat offers.
type Starter struct {
	Text  string
	Level policy.Level
}

// Starters picks a few of the tools' starters in a language, so that every level shows, lowest first.
func Starters(tools []*tool.Tool, language string) (picked []Starter) {
	const most = 6
	byLevel := map[policy.Level][]Starter{}
	for _, t := range tools {
		for _, e := range t.Examples {
			if e.Starter != "" && cmp.Or(e.Language, language) == language {
				byLevel[t.Level] = append(byLevel[t.Level], Starter{e.Starter, t.Level})
			}
		}
	}
	for round := range most {
		for _, level := range []policy.Level{policy.L3, policy.L1, policy.L2} {
			if round < len(byLevel[level]) && len(picked) < most {
				picked = append(picked, byLevel[level][round])
			}
		}
	}
	slices.SortStableFunc(picked, func(a, b Starter) int { return cmp.Compare(a.Level, b.Level) })
	return picked
}
