package mcp

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/countersign-dev/countersign/orchestrator/tool/httptool"
)

// In MCP's older HTTP transport, a GET opens one stream for all of the server's messages. Its first
// event names the mailbox: the address to which the client posts its own.

// looksLikeSSE reports whether the url ends as the older transport's do. Some clients' blocks name no type.
func (c Config) looksLikeSSE() bool {
	address, err := url.Parse(c.URL)
	return err == nil && strings.HasSuffix(strings.TrimSuffix(address.Path, "/"), "/sse")
}

var errNotSSE = refusal{errors.New("the MCP server does not answer as type sse does; remove the type, or correct url")}

func (c *courier) receiveSSE(request *http.Request, response *http.Response, streams bool) error {
	switch {
	case request.Method == http.MethodPost: // its answer comes on the stream
	case streams:
		response.Body = c.readMailbox(response.Body)
	case response.StatusCode < http.StatusInternalServerError:
		return refusal{fmt.Errorf("HTTP %d: %w", response.StatusCode, errNotSSE)}
	}
	return nil
}

// readMailbox keeps the mailbox, which may hold a key, from the SDK. It also drops pings and other
// events that are no message, at which the SDK would hang up.
func (c *courier) readMailbox(stream io.ReadCloser) io.ReadCloser {
	return rewriteEvents(stream, func(head, data []byte) ([]byte, error) {
		if c.mailbox.Load() != nil || !bytes.Contains(head, []byte("endpoint")) {
			return messageEvent(data, ""), nil
		}
		mailbox, err := c.address.Parse(string(bytes.TrimSpace(data)))
		if err != nil || !httptool.SameOrigin(c.address, mailbox) {
			return nil, refusal{errors.New("the MCP server asks for calls at another host or port, which would get its credentials; put that address in url")}
		}
		c.mailbox.Store(mailbox)
		return []byte("event: endpoint\ndata: /\n\n"), nil
	})
}
