package server

import (
	"bufio"
	"net"
	"net/http"
	"sync"
	"time"
)

// writePatience is how long a socket may take to accept one buffer before it is dropped.
const writePatience = 15 * time.Second

const batchBytes = 32 << 10

var batchBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, batchBytes) }}

// batchConn lets several frames leave in one system call, which the WebSocket library cannot do itself.
type batchConn struct {
	net.Conn
	mu     sync.Mutex
	buffer *bufio.Writer // nil unless gathering
	out    patientWriter
}

func (c *batchConn) gather() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.buffer == nil {
		c.buffer = batchBuffers.Get().(*bufio.Writer)
		c.buffer.Reset(&c.out)
	}
}

func (c *batchConn) flush() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.buffer == nil {
		return nil
	}
	err := c.buffer.Flush()
	c.buffer.Reset(nil)
	batchBuffers.Put(c.buffer)
	c.buffer = nil
	return err
}

func (c *batchConn) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.buffer != nil {
		return c.buffer.Write(p)
	}
	return c.out.Write(p)
}

// SetWriteDeadline does nothing: the patientWriter sets deadlines.
func (c *batchConn) SetWriteDeadline(time.Time) error { return nil }

// patientWriter gives each part of a long write its own deadline, so that slow is not taken for stalled.
type patientWriter struct {
	conn    net.Conn
	renewed time.Time
}

func (w *patientWriter) Write(p []byte) (written int, err error) {
	for n := 0; written < len(p) && err == nil; written += n {
		if time.Since(w.renewed) > time.Second { // moving a deadline for each token is dear
			w.renewed = time.Now()
			_ = w.conn.SetWriteDeadline(w.renewed.Add(writePatience))
		}
		n, err = w.conn.Write(p[written:min(len(p), written+4*batchBytes)])
	}
	return written, err
}

// batchingWriter hands the upgrader a batchConn.
type batchingWriter struct {
	http.ResponseWriter
	conn *batchConn
}

func (w *batchingWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := http.NewResponseController(w.ResponseWriter).Hijack()
	w.conn = &batchConn{Conn: conn, out: patientWriter{conn: conn}}
	return w.conn, buffered, err
}
