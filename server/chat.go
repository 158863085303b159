package server

import (
	"context"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/templates/chat"
	"github.com/countersign-dev/countersign/templates/ui"
)

const (
	turnsShown  = 20 // at first, and at each step back
	chatsListed = 40
)

func (s *Server) chatRoutes(e *echo.Echo) {
	e.GET("/", s.showChat, s.signedIn)
	e.GET("/chat/:session", s.showChat, s.signedIn)
	e.GET("/chat/:session/earlier", s.showEarlier, s.signedIn)
	e.GET("/chat/:session/ws", s.followChat, s.signedIn)
	e.GET("/chat/:session/export", s.exportChat, s.signedIn)
	e.POST("/chat/:session/attachments", s.addAttachment, s.signedIn)
	e.GET("/chat/:session/attachments/:id", s.serveAttachment, s.signedIn)
	e.GET("/chats", s.showChats, s.signedIn)
	e.GET("/switches", s.showSwitchedOff, s.signedIn)
	e.POST("/palette", s.showPalette, s.signedIn)
	e.POST("/palette/form", s.showToolDialog, s.signedIn)
}

func (s *Server) showChat(c echo.Context) (err error) {
	var session orchestrator.Session
	if c.Param("session") != "" {
		session, err = s.ownSession(c)
	} else if !userOf(c).Acts() {
		return s.redirect(c, "/audit")
	}
	if err != nil {
		return err
	}
	view, err := s.chatView(c, session)
	if err != nil {
		return err
	}
	list, err := s.chatList(c, session.ID)
	if err != nil {
		return err
	}
	return s.render(c, http.StatusOK, chat.Page(view, list))
}

// chatView is a session's last turns. The zero session is a chat that has not begun.
func (s *Server) chatView(c echo.Context, session orchestrator.Session) (view chat.View, err error) {
	view = chat.View{Session: s.chatSession(session), Models: s.engine.Models(), Demo: s.options.Demo, Off: s.switchedOffFor(userOf(c))}
	var window store.Window
	if session.Seq > 0 {
		window, err = s.store.Window(c.Request().Context(), session, session.Seq, turnsShown)
	} else {
		view.Starters = chat.Starters(s.engine.Tools(userOf(c)), s.viewer(c).Language)
	}
	view.Transcript, view.First = chat.Fold(window.Events, window.Last), window.First
	return view, err
}

func (s *Server) chatSession(session orchestrator.Session) chat.Session {
	return chat.Session{
		ID: session.ID, Title: session.Title, Offline: s.engine.Models()[0].Name == OfflineModel,
		Store: s.store, Tools: s.tools, Definition: s.engine.Definition,
	}
}

func (s *Server) showEarlier(c echo.Context) error {
	session, before, err := s.ownSessionAt(c, "before")
	if err != nil {
		return err
	}
	window, err := s.store.Window(c.Request().Context(), session, before-1, turnsShown)
	if err != nil {
		return err
	}
	shown := s.chatSession(session)
	transcript, err := shown.Earlier(c.Request().Context(), window)
	if err != nil {
		return err
	}
	return s.render(c, http.StatusOK, chat.Stretch(shown, transcript, window.First))
}

// Frames that only the chat page gets.
var (
	chatHeartbeat = []byte(`{"type":"heartbeat"}`)
	chatReload    = []byte(`{"type":"reload"}`)
)

// followChat is the chat page's socket: patches from the seq that the page shows.
func (s *Server) followChat(c echo.Context) error {
	session, after, err := s.ownSessionAt(c, "after")
	if err != nil {
		return err
	}
	shown := session
	shown.Seq = min(after, session.Seq)
	var window store.Window
	if shown.Seq > 0 {
		if window, err = s.store.Window(c.Request().Context(), shown, shown.Seq, turnsShown); err != nil {
			return err
		}
	}
	live, greeting, err := chat.NewLive(ui.With(context.Background(), s.viewer(c)), s.chatSession(session), chat.Fold(window.Events, window.Last))
	if err != nil {
		return err
	}
	k, err := s.upgrade(c, chatHeartbeat)
	if err != nil {
		return err
	}
	if after > session.Seq {
		greeting = chatReload // the database was restored from before what the page shows
	} else if greeting == nil {
		greeting = chatHeartbeat
	}
	_ = k.write(greeting) // a broken socket fails its first read too
	s.follow(k, session, shown.Seq, true, live.Encode)
	return nil
}

func (s *Server) showChats(c echo.Context) error {
	list, err := s.chatList(c, c.QueryParam("current"))
	if err != nil {
		return err
	}
	return s.render(c, http.StatusOK, chat.Chats(list))
}

func (s *Server) chatList(c echo.Context, current string) (list chat.List, err error) {
	ctx, owner := c.Request().Context(), userOf(c).Name
	list = chat.List{Current: current, Query: strings.TrimSpace(c.QueryParam("q"))}
	if list.Query != "" {
		list.Chats, err = s.store.SearchChats(ctx, owner, list.Query, chatsListed)
		return list, err
	}
	before, err := timeParam(c, "before")
	if err != nil {
		return list, err
	}
	chats, more, err := s.store.ChatPage(ctx, owner, before, chatsListed)
	list.More = more
	for _, listed := range chats {
		list.Chats = append(list.Chats, store.ChatHit{Chat: listed})
	}
	return list, err
}

func (s *Server) showSwitchedOff(c echo.Context) error {
	return s.render(c, http.StatusOK, ui.SwitchedOff(s.switchedOffFor(userOf(c)), false))
}
