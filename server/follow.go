package server

import (
	"errors"

	"github.com/gorilla/websocket"
	"github.com/labstack/echo/v4"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
)

// encoder turns a batch of a session's events into frames for one socket.
type encoder func([]*event.Event) ([][]byte, error)

// follower joins a session's feed to a socket.
type follower struct {
	socket *socket
	encode encoder
}

func (f follower) Deliver(events []*event.Event) error {
	frames, err := f.encode(events)
	if err != nil || len(frames) == 0 {
		return err
	}
	return f.socket.write(frames...)
}

func (f follower) Drop(reason error) {
	why := "reconnect"
	if errors.Is(reason, orchestrator.ErrSlow) {
		why = "too slow; reconnect from the last seq"
	}
	go f.socket.close(websocket.CloseTryAgainLater, why)
}

// follow sends a socket a session's events after a seq, and hands the session the socket's frames.
func (s *Server) follow(k *socket, session orchestrator.Session, after int64, drafts bool, encode encoder) {
	feed := s.engine.Follow(session, after, drafts, follower{k, encode})
	k.listen(func(u policy.User, command orchestrator.Command, refused error) {
		if refused != nil {
			feed.Send(orchestrator.Frame(command.ID, nil, refused))
		} else {
			feed.Handle(u, command)
		}
	}, feed.Close)
}

// followEvents is the socket of the public API: every event as JSON.
func (s *Server) followEvents(c echo.Context) error {
	session, after, err := s.ownSessionAt(c, "after")
	if err != nil {
		return err
	}
	if after > session.Seq {
		return refusal(orchestrator.Invalid, "This session has %d events, fewer than after says. Read it again from 0.", session.Seq)
	}
	k, err := s.upgrade(c, nil)
	if err == nil {
		s.follow(k, session, after, false, asJSON)
	}
	return err
}

func asJSON(events []*event.Event) ([][]byte, error) {
	frames := make([][]byte, len(events))
	for i, e := range events {
		frames[i] = e.JSON()
	}
	return frames, nil
}
