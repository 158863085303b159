package server

import (
	"cmp"
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/server/notify"
	"github.com/countersign-dev/countersign/templates/card"
	"github.com/countersign-dev/countersign/templates/ui"
)

// SiteSetting names the store's setting that keeps the address last served, for links made outside a request.
const SiteSetting = "site"

func (s *Server) deliverNotices() {
	notify.Courier{
		Configs: s.config.Notify, Store: s.store, Log: s.log, Definition: s.engine.Definition, Site: s.site,
		Summary: func(language string, t *tool.Tool, arguments jsontext.Value) string {
			return card.Title(ui.With(s.life, ui.Viewer{Language: language}), card.View{Call: &event.Call{Tool: t.Name, Arguments: arguments}, Tool: t})
		},
	}.Run(s.life)
}

// site is the address at which people reach the server, sub-path included.
func (s *Server) site(ctx context.Context) (string, error) {
	if origin := s.publicOrigin(); origin != "" {
		return origin + s.base, nil
	}
	served, err := s.store.Setting(ctx, SiteSetting)
	return cmp.Or(served, s.base), err
}
