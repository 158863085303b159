package server

import (
	"cmp"
	"mime"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/templates/chat"
)

// exportChat answers with a whole chat as a file.
func (s *Server) exportChat(c echo.Context) error {
	session, err := s.ownSession(c)
	if err != nil {
		return err
	}
	format := c.QueryParam("format")
	if format != "md" && format != "json" {
		return refusal(orchestrator.Invalid, "The format must be md or json.")
	}
	ctx, transcript := s.pageContext(c), &chat.Transcript{}
	for after := int64(0); after < session.Seq; {
		events, err := s.store.Events(ctx, session.ID, after)
		if err != nil || len(events) == 0 {
			return cmp.Or[error](err, orchestrator.ErrNotFound)
		}
		for _, e := range events {
			transcript.Apply(e)
			after = e.Seq
		}
	}
	export, err := chat.NewExport(ctx, s.chatSession(session), transcript)
	if err != nil {
		return err
	}
	name := cmp.Or(session.Title, session.ID) + "." + format
	c.Response().Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	if format == "json" {
		return c.Blob(http.StatusOK, "application/json", export.JSON())
	}
	return c.Blob(http.StatusOK, "text/markdown; charset=utf-8", export.Markdown(ctx))
}
