package server

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/templates/people"
	"github.com/countersign-dev/countersign/templates/ui"
)

const (
	listingSize = 50
	maxSearch   = 200 // bytes
)

func listingOf(c echo.Context, route string) people.Listing {
	page, _ := strconv.ParseUint(c.QueryParam("page"), 10, 20) // anything but a number is the first page
	query := strings.TrimSpace(c.QueryParam("q"))
	return people.Listing{Route: route, Query: strings.ToValidUTF8(query[:min(len(query), maxSearch)], ""), Page: int(page)}
}

// onePage picks a listing's page from the items whose text has every word of its query, and sets More.
func onePage[T any](listing *people.Listing, items []T, text func(T) string) []T {
	if words := strings.Fields(strings.ToLower(listing.Query)); len(words) > 0 {
		items = slices.DeleteFunc(slices.Clone(items), func(item T) bool {
			lower := strings.ToLower(text(item))
			return slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(lower, word) })
		})
	}
	items = items[min(len(items), listing.Page*listingSize):]
	listing.More = len(items) > listingSize
	return items[:min(len(items), listingSize)]
}

func toolText(t *tool.Tool) string {
	return t.Name + " " + t.Source + " " + string(t.Level) + " " + t.Description + " " + t.Display.Summary[ui.Chinese]
}

func (s *Server) showTools(c echo.Context) error {
	u := userOf(c)
	page := people.Catalogue{Listing: listingOf(c, "/tools"), SwitchedOff: s.store.SwitchedOff}
	tools, offered := s.engine.Tools(u), map[string]int{}
	for _, t := range tools {
		offered[t.Source]++
	}
	for _, health := range s.tools.Health() {
		source := people.Source{Name: health.Source, Tools: offered[health.Source], Down: health.Err != nil}
		// Errors and notes name hosts, commands and tools that are not everybody's business.
		if u.Operates() {
			if source.Notes = health.Notes; source.Down {
				source.Error = health.Err.Error()
			}
		}
		if u.Operates() || source.Tools > 0 {
			page.Sources = append(page.Sources, source)
		}
	}
	slices.SortFunc(page.Sources, func(a, b people.Source) int { return strings.Compare(a.Name, b.Name) })
	page.Off = s.switchedOffFor(u)
	page.Shown = onePage(&page.Listing, tools, toolText)
	return s.render(c, http.StatusOK, people.Tools(page))
}

// switchedOffFor lists the switches that are off, but for those of tools that u is not offered.
func (s *Server) switchedOffFor(u policy.User) (off []string) {
	for _, name := range s.store.Switches() {
		if t := s.tools.Tools().Get(name); name == store.AllWrites || t != nil && t.OfferedTo(u) {
			off = append(off, name)
		}
	}
	return off
}
