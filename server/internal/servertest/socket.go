package servertest

import (
	"crypto/rand"
	"errors"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/countersign-dev/countersign/orchestrator/event"
)

// Socket is a client's WebSocket.
type Socket struct {
	*websocket.Conn

	skipped []*event.Event
	t       testing.TB
}

// Dial returns the handshake's status and, if that is 101, a socket that lasts as long as the test.
func (c *Client) Dial(path string) (*Socket, int) {
	c.t.Helper()
	dialer := websocket.Dialer{TLSClientConfig: c.Transport.TLSClientConfig, HandshakeTimeout: patience}
	conn, response, err := dialer.Dial("ws"+strings.TrimPrefix(c.URL, "http")+path, c.Header)
	if response == nil {
		c.t.Fatal(err)
	}
	defer response.Body.Close()
	if err != nil {
		return nil, response.StatusCode
	}
	c.t.Cleanup(func() { _ = conn.Close() })
	return &Socket{Conn: conn, t: c.t}, response.StatusCode
}

// Connect opens the session's socket from its first event.
func (c *Chat) Connect() *Socket {
	c.t.Helper()
	k, status := c.Dial(c.Path + "/ws")
	if k == nil {
		c.t.Fatalf("the socket was refused with %d", status)
	}
	return k
}

// Send sends a string as it is, or a value as JSON.
func (k *Socket) Send(frame any) {
	k.t.Helper()
	Check(k.t, k.WriteMessage(websocket.TextMessage, encode(frame)))
}

// Next reads a frame.
func (k *Socket) Next() *event.Event {
	k.t.Helper()
	Check(k.t, k.SetReadDeadline(time.Now().Add(patience)))
	_, text, err := k.ReadMessage()
	Check(k.t, err)
	e, err := event.Decode(text, nil)
	Check(k.t, err)
	return e
}

// first takes the earliest frame that matches, and keeps the others for later.
func (k *Socket) first(matches func(*event.Event) bool) *event.Event {
	k.t.Helper()
	for i := 0; ; i++ {
		if i == len(k.skipped) {
			k.skipped = append(k.skipped, k.Next())
		}
		if e := k.skipped[i]; matches(e) {
			k.skipped = append(k.skipped[:i], k.skipped[i+1:]...)
			return e
		}
	}
}

// Await takes the earliest frame of a type.
func (k *Socket) Await(kind event.Type) *event.Event {
	k.t.Helper()
	return k.first(func(e *event.Event) bool { return e.Type == kind })
}

// Ask sends a frame with an id, and returns the code of its refusal, or nothing for an ack.
func (k *Socket) Ask(frame Frame) string {
	k.t.Helper()
	frame = maps.Clone(frame)
	if frame["id"] == nil {
		frame["id"] = rand.Text()
	}
	k.Send(frame)
	return k.first(func(e *event.Event) bool { return e.ID == frame["id"] }).Code
}

// Closed reads until the socket closes, and returns the close code.
func (k *Socket) Closed() int {
	k.t.Helper()
	Check(k.t, k.SetReadDeadline(time.Now().Add(patience)))
	for {
		if _, _, err := k.ReadMessage(); err != nil {
			closed, ok := errors.AsType[*websocket.CloseError](err)
			if !ok {
				k.t.Fatal(err)
			}
			return closed.Code
		}
	}
}
