package rig

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/gorilla/websocket"
)

// Browser is a signed-in account that connects as the chat page does, and is sent rendered HTML.
type Browser struct{ Client }

// SignIn redeems a sign-in link for an account.
func (s *Site) SignIn(name string) (Browser, error) {
	link, err := s.Run("user", "link", name)
	if err != nil {
		return Browser{}, err
	}
	address, query, _ := strings.Cut(link, "?")
	form, _ := url.ParseQuery(query)
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	res, err := client.PostForm(address, form)
	if err != nil {
		return Browser{}, err
	}
	defer res.Body.Close()
	if len(res.Cookies()) == 0 {
		return Browser{}, fmt.Errorf("signing in gave %s and no cookie", res.Status)
	}
	return Browser{Client{Addr: s.Addr, Cookie: res.Cookies()[0].Name + "=" + res.Cookies()[0].Value}}, nil
}

// Tab is the chat page's socket.
type Tab struct {
	ws    *websocket.Conn
	sent  int
	Bytes int // received so far
}

// Open makes a session and connects to it.
func (b Browser) Open() (*Tab, error) {
	var out struct{ ID string }
	if status := b.Do("POST", "/api/sessions", nil, &out); status != http.StatusCreated {
		return nil, fmt.Errorf("POST /api/sessions: status %d", status)
	}
	ws, err := dial(fmt.Sprintf("ws://%s/chat/%s/ws?after=0", b.Addr, out.ID), b.header())
	return &Tab{ws: ws}, err
}

// Close drops the connection.
func (t *Tab) Close() { t.ws.Close() }

var waitingCard = regexp.MustCompile(`data-call="([^"]+)" data-status="waiting".*? data-digest="([^"]+)"`)

// Turn sends a message, confirms any card, and reads until an answer holding the given text has ended.
func (t *Tab) Turn(message, answer string) error {
	err := t.send(Frame{"type": "message", "text": message})
	for answered := false; err == nil; {
		var patch struct {
			Type, Message string
			Working       bool
			Items         []struct{ HTML string }
		}
		if err := t.read(&patch); err != nil {
			return err
		}
		if patch.Type == "error" {
			return errors.New(patch.Message)
		}
		for _, item := range patch.Items {
			answered = answered || strings.Contains(item.HTML, answer)
			if card := waitingCard.FindStringSubmatch(item.HTML); card != nil {
				err = t.send(Confirm(Event{CallID: card[1], Digest: card[2]}))
			}
		}
		if answered && !patch.Working {
			break
		}
	}
	return err
}

func (t *Tab) send(f Frame) error {
	t.sent++
	f["id"] = fmt.Sprint("frame-", t.sent)
	return t.ws.WriteJSON(f)
}

func (t *Tab) read(into any) error {
	_ = t.ws.SetReadDeadline(time.Now().Add(time.Minute))
	_, frame, err := t.ws.ReadMessage()
	if t.Bytes += len(frame); err != nil {
		return err
	}
	return json.Unmarshal(frame, into)
}
