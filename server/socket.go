package server

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/gorilla/websocket"
	"github.com/labstack/echo/v4"

	"github.com/countersign-dev/countersign/internal/spawn"
	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

const (
	// pingEvery is under the minute after which proxies commonly cut a quiet connection.
	pingEvery  = 25 * time.Second
	maxSilence = 2*pingEvery + 10*time.Second
	// closeSignedOut is the close code for a socket whose credential no longer holds.
	closeSignedOut = 4401
)

// Small and pooled buffers keep a waiting chat cheap. The guard has checked the origin.
var upgrader = websocket.Upgrader{
	ReadBufferSize: 512, WriteBufferSize: 16 << 10, WriteBufferPool: &sync.Pool{},
	CheckOrigin: func(*http.Request) bool { return true }, Subprotocols: []string{frameProtocol},
}

// socket is one WebSocket of a signed-in visitor.
type socket struct {
	server  *Server
	visitor visitor // as at the upgrade
	conn    *websocket.Conn
	wire    *batchConn
	// heartbeat, if set, goes with each ping, for browsers, whose scripts cannot see pings.
	heartbeat []byte

	writing sync.Mutex
}

// upgrade makes a socket. The handler then calls listen and returns, which frees the request's memory.
func (s *Server) upgrade(c echo.Context, heartbeat []byte) (*socket, error) {
	if !websocket.IsWebSocketUpgrade(c.Request()) {
		return nil, refusal(orchestrator.Invalid, "This route is a WebSocket. If a proxy stands before the server, have it pass the Upgrade header on.")
	}
	k := &socket{server: s, visitor: visitorOf(c), heartbeat: heartbeat}
	if err := s.sockets.reserve(k.visitor.Name, s.config.Limits.ConnectionsPerUser); err != nil {
		return nil, err
	}
	batching := &batchingWriter{ResponseWriter: c.Response()}
	conn, err := upgrader.Upgrade(batching, c.Request(), nil)
	if err != nil {
		s.sockets.remove(k)
		return nil, refusal(orchestrator.Invalid, "The WebSocket handshake failed.")
	}
	k.conn, k.wire = conn, batching.conn
	s.sockets.add(k)
	return k, nil
}

// listen passes each frame to handle, with the account as it is at that moment, or with the reason why
// the frame is refused. Once the socket has closed it calls closed.
func (k *socket) listen(handle func(policy.User, orchestrator.Command, error), closed func()) {
	heard := func(string) error { return k.conn.SetReadDeadline(time.Now().Add(maxSilence)) }
	k.conn.SetPongHandler(heard)
	k.conn.SetReadLimit(16 * maxBody) // up to here, a frame that is too large is only refused
	go func() {
		defer closed()
		defer k.server.sockets.remove(k)
		defer k.conn.Close()
		for heard("") == nil {
			_, frame, err := k.conn.NextReader()
			if err != nil {
				return
			}
			// Handling a frame grows a stack, which would stay with every idle socket.
			handled := make(chan struct{})
			spawn.Go(func() {
				defer close(handled)
				k.receive(frame, handle)
			})
			<-handled
		}
	}()
}

func (k *socket) receive(frame io.Reader, handle func(policy.User, orchestrator.Command, error)) {
	text, err := io.ReadAll(io.LimitReader(frame, maxBody+1))
	if err != nil {
		return // the next read fails too
	}
	var command orchestrator.Command
	if len(text) > maxBody {
		err = tooLarge(maxBody)
	} else {
		err = decode(text, &command)
	}
	if err != nil {
		handle(k.visitor.User, orchestrator.Command{ID: frameID(text)}, err)
	} else if now, err := k.recheck(); !errors.Is(err, errSignedOut) {
		handle(now.User, command, err)
	}
}

// frameID finds the id of a frame that cannot be read whole.
func frameID(text []byte) string {
	for _, m := range tool.Members(text) {
		if m.Name == "id" && m.Value.Kind() == '"' && len(m.Value) < 300 {
			return tool.Plain(m.Value)
		}
	}
	return ""
}

// recheck closes the socket if its credential no longer holds.
func (k *socket) recheck() (visitor, error) {
	now, err := k.server.refresh(context.Background(), k.visitor)
	if errors.Is(err, errSignedOut) {
		k.close(closeSignedOut, "signed out")
	}
	return now, err
}

// write sends text frames, in one system call if they are small.
func (k *socket) write(frames ...[]byte) error {
	k.writing.Lock()
	defer k.writing.Unlock()
	k.wire.gather()
	for _, frame := range frames {
		if err := k.conn.WriteMessage(websocket.TextMessage, frame); err != nil {
			return err
		}
	}
	return k.wire.flush()
}

func (k *socket) ping() {
	err := k.conn.WriteControl(websocket.PingMessage, nil, time.Now().Add(writePatience))
	if err == nil && k.heartbeat != nil {
		err = k.write(k.heartbeat)
	}
	if err != nil {
		_ = k.conn.Close()
	}
}

func (k *socket) close(code int, reason string) {
	// A peer that does not read must not hold up the close.
	timer := time.AfterFunc(time.Second, func() { _ = k.conn.Close() })
	defer timer.Stop()
	_ = k.conn.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(code, reason), time.Now().Add(time.Second))
	_ = k.wire.flush()
	_ = k.conn.Close()
}
