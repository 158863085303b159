package server

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/a-h/templ"
	"github.com/gorilla/websocket"
	"github.com/labstack/echo/v4"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/server/auth"
	"github.com/countersign-dev/countersign/templates/chat"
	"github.com/countersign-dev/countersign/templates/embed"
	"github.com/countersign-dev/countersign/templates/ui"
)

// frameProtocol is the subprotocol of a framed chat's sockets.
const frameProtocol = "countersign"

// embedRoutes let other sites show the chat. A site's token is no credential: only the frame, which is
// of this origin, can trade it for a pass, and the site's scripts cannot look into the frame.
func (s *Server) embedRoutes(e *echo.Echo) {
	if s.config.Embed == nil {
		return
	}
	e.GET("/embed.js", serveElement)
	e.GET("/embed", s.showFrame)
	e.POST("/embed/pass", s.givePass)
	e.POST("/embed/chat", s.showFramedChat, s.signedIn)
}

// fromFrame reads what a framed chat, which has no cookies, sends in their place: the header
// Countersign-NAME or, since a socket takes no headers, the subprotocol NAME.VALUE.
func fromFrame(r *http.Request, name string) string {
	for _, offered := range websocket.Subprotocols(r) {
		if value, ok := strings.CutPrefix(offered, name+"."); ok {
			return value
		}
	}
	return r.Header.Get("Countersign-" + name)
}

func serveElement(c echo.Context) error {
	header := c.Response().Header()
	header.Set("Cross-Origin-Resource-Policy", "cross-origin")
	header.Set("Access-Control-Allow-Origin", "*")
	header.Set("Cache-Control", "public, max-age=300")
	return writeAsset(c, "element.js")
}

func (s *Server) showFrame(c echo.Context) error {
	origin, allowed := c.QueryParam("origin"), s.config.Embed.Origins
	if !slices.Contains(allowed, origin) {
		return refusal(orchestrator.Forbidden, "The site %.100q may not show the chat. Add it to embed.origins.", origin)
	}
	c.Response().Header().Set("Content-Security-Policy", strings.Replace(contentPolicy, "frame-ancestors 'none'", "frame-ancestors "+strings.Join(allowed, " "), 1))
	viewer := ui.Viewer{Base: s.base, Theme: c.QueryParam("theme"), Language: ui.MatchLanguage(c.QueryParam("lang"), c.Request().Header.Get("Accept-Language"))}
	return s.render(c, http.StatusOK, templ.ComponentFunc(func(ctx context.Context, w io.Writer) error {
		return embed.Frame(origin).Render(ui.With(ctx, viewer), w)
	}))
}

// givePass trades a token for a pass that lasts as long. Asked with a pass of the same account, it
// extends that one, so that the frame's socket stays open.
func (s *Server) givePass(c echo.Context) error {
	// The guard lets a site through if it shares an origin with this server.
	if origin := c.Request().Header.Get("Origin"); origin == "null" || slices.Contains(s.config.Embed.Origins, origin) {
		return refusal(orchestrator.Forbidden, "The chat must be served from another origin than the page that embeds it, or that page's scripts could press Confirm. Give it its own host name or port.")
	}
	var body struct {
		Token string `json:"token"`
	}
	if err := readJSON(c, &body); err != nil {
		return err
	}
	guest, err := auth.ReadEmbedToken(s.config.Embed.Secret, body.Token)
	if err != nil {
		return err
	}
	ctx, pass := c.Request().Context(), fromFrame(c.Request(), "Pass")
	u, err := s.store.AdmitGuest(ctx, guest.ID, guest.Email)
	if err != nil {
		return err
	}
	if pass != "" {
		err = s.store.ExtendPass(ctx, u.Name, store.HashSecret(pass), guest.Expires)
	}
	if pass == "" || errors.Is(err, orchestrator.ErrNotFound) {
		pass, err = s.store.Issue(ctx, u.Name, store.Credential{Kind: store.GuestPass, User: u.Name, Expires: guest.Expires})
	}
	if err != nil {
		return err
	}
	return writeJSON(c, http.StatusOK, map[string]any{"pass": pass, "milliseconds": time.Until(guest.Expires).Milliseconds()})
}

// showFramedChat draws the session that the page remembers or, if that is gone or is the last user's, a
// new chat with starters from the page's functions.
func (s *Server) showFramedChat(c echo.Context) error {
	const recentChats = 10
	var body struct {
		Session   string                      `json:"session"`
		Functions []orchestrator.PageFunction `json:"functions"`
	}
	if err := readJSON(c, &body); err != nil {
		return err
	}
	ctx, u := c.Request().Context(), userOf(c)
	session, err := s.engine.Session(ctx, u, body.Session)
	if errors.Is(err, orchestrator.ErrNotFound) {
		session = orchestrator.Session{}
	} else if err != nil {
		return err
	}
	view, err := s.chatView(c, session)
	if err != nil {
		return err
	}
	var tools []*tool.Tool
	for _, f := range body.Functions {
		tools = append(tools, &tool.Tool{Level: cmp.Or(f.Level, policy.L3), Examples: f.Examples})
	}
	view.Starters = chat.Starters(append(tools, s.engine.Tools(u)...), s.viewer(c).Language)
	recent, err := s.store.Chats(ctx, u.Name, time.Time{}, recentChats)
	if err != nil {
		return err
	}
	return s.render(c, http.StatusOK, embed.Chat(view, recent))
}
