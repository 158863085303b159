package sqltool_test

import (
	"bytes"
	"errors"
	"io"
	"net"
	"net/url"
	"testing"

	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/orchestrator/tool/sqltool"
)

// cutAtCommit passes a client's bytes on, and hangs up on it as it sends COMMIT.
type cutAtCommit struct{ client, server net.Conn }

func (c cutAtCommit) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte("COMMIT")) {
		c.client.Close()
	}
	return c.server.Write(p)
}

func TestLostCommitIsUnknown(t *testing.T) {
	s := postgresShop(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	dsn, _ := url.Parse(s.dsn)
	go func(address string) {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", address)
			if err != nil {
				return
			}
			go func() { _, _ = io.Copy(client, server); client.Close() }()
			go func() { _, _ = io.Copy(cutAtCommit{client, server}, client); server.Close() }()
		}
	}(dsn.Host)
	dsn.Host, dsn.RawQuery = listener.Addr().String(), "sslmode=disable"
	s.open(sqltool.Config{DSN: dsn.String()})
	if _, err := s.use("execute", "DELETE FROM items", ""); !errors.Is(err, tool.ErrUnknown) || errors.Is(err, tool.ErrNotSent) {
		t.Errorf("got %v", err)
	}
}
