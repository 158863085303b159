package server

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/templates/chat"
	"github.com/countersign-dev/countersign/templates/ui"
)

// readPalette reads what a request seeks, and lists the visitor's server tools, then the page's functions.
// Those come in the request, since a chat that has not begun has no socket to have offered them on.
func (s *Server) readPalette(c echo.Context) (sought string, tools []*tool.Tool, err error) {
	var body struct {
		Tool      string                      `json:"tool"`
		Functions []orchestrator.PageFunction `json:"functions"`
	}
	if err := readJSON(c, &body); err != nil {
		return "", nil, err
	}
	u := userOf(c)
	tools = s.engine.Tools(u)
	// Functions that are refused cannot be called, and the page is told why when it offers them.
	if inPage, err := s.engine.PageTools(body.Functions); err == nil && u.Acts() {
		tools = slices.Concat(tools, inPage.All())
	}
	return body.Tool, tools, nil
}

// showPalette lists the visitor's tools that match what follows a "/", those named so first.
func (s *Server) showPalette(c echo.Context) error {
	const most = 50
	sought, tools, err := s.readPalette(c)
	if err != nil {
		return err
	}
	query := strings.ToLower(sought)
	var named, described []*tool.Tool
	for _, t := range tools {
		if strings.Contains(strings.ToLower(t.Name), query) {
			named = append(named, t)
		} else if strings.Contains(strings.ToLower(t.Description+" "+t.Display.Summary.In(ui.Chinese)), query) {
			described = append(described, t)
		}
	}
	slices.SortStableFunc(named, func(a, b *tool.Tool) int {
		return cmp.Compare(strings.Index(strings.ToLower(a.Name), query), strings.Index(strings.ToLower(b.Name), query))
	})
	found := slices.Concat(named, described)
	return s.render(c, http.StatusOK, chat.Palette(found[:min(len(found), most)]))
}

func (s *Server) showToolDialog(c echo.Context) error {
	sought, tools, err := s.readPalette(c)
	if err != nil {
		return err
	}
	for _, t := range tools {
		if t.Name == sought {
			return s.render(c, http.StatusOK, chat.ToolDialog(t))
		}
	}
	return orchestrator.ErrNotFound
}
