package mcp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/orchestrator/tool/httptool"
)

// A refusal is a server's answer that it did not take a request, with the remedy.
type refusal struct{ error }

// A slashRedirect sends a client from /mcp to /mcp/ or back, as Python servers do.
type slashRedirect struct{ to string }

func (slashRedirect) Error() string {
	return "the MCP server redirects; add or remove the slash at the end of url"
}

// A courier carries the SDK's requests. The SDK is given no OAuth handler, because with one it
// sends a call again after a 401 or 403.
type courier struct {
	life    context.Context
	name    string
	address *url.URL
	headers tool.Headers
	tokens  tokenFile

	sse     bool
	mailbox atomic.Pointer[url.URL]
}

func httpTransport(life context.Context, name string, c Config) sdk.Transport {
	address, _ := url.Parse(c.URL) // New has checked it
	client := &http.Client{Transport: &courier{life: life, name: name, address: address, headers: c.Headers, tokens: tokensOf(name, c), sse: c.sse}}
	// The SDK quotes its endpoint in errors, and a path or query may hold a key, so it gets neither.
	endpoint := address.Scheme + "://" + address.Host
	if c.sse {
		return &sdk.SSEClientTransport{Endpoint: endpoint, HTTPClient: client, MaxEventSize: 3 * maxMessage}
	}
	return &sdk.StreamableClientTransport{Endpoint: endpoint, HTTPClient: client, MaxEventSize: 3 * maxMessage}
}

func (c *courier) RoundTrip(request *http.Request) (*http.Response, error) {
	f, _ := request.Context().Value(flightKey{}).(*flight)
	// A flight's later requests only cancel the call or resume its stream.
	isCall := f != nil && !f.posted.Swap(true)
	ctx, release := c.bound(request)
	request = request.Clone(ctx)
	request.URL = cmp.Or(c.mailbox.Load(), c.address)
	if user := c.address.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	response, err := c.send(request, f, isCall)
	if err != nil {
		release()
		return nil, err
	}
	response.Body = releasing{response.Body, release}
	if isCall {
		f.status.Store(int32(response.StatusCode))
	}
	if err := c.receive(request, response, f, isCall); err != nil {
		response.Body.Close()
		return nil, err
	}
	return response, nil
}

// bound ends a request with the link. The farewell that frees the server's session gets a moment more.
func (c *courier) bound(request *http.Request) (context.Context, func()) {
	if request.Method == http.MethodDelete {
		return context.WithTimeout(request.Context(), time.Second)
	}
	ctx, cancel := context.WithCancel(request.Context())
	forget := context.AfterFunc(c.life, cancel)
	return ctx, func() { forget(); cancel() }
}

func (c *courier) send(request *http.Request, f *flight, isCall bool) (*http.Response, error) {
	transport, headers, user := httptool.Reads.Transport, c.headers.Shared(), policy.User{}
	if f != nil {
		headers, user = c.headers, f.call.User
		if isCall && f.writes() {
			transport = httptool.Writes.Transport
			request.Header.Set("Idempotency-Key", f.call.ID)
		}
	}
	if err := headers.Set(user, request.Header.Set); err != nil {
		return nil, err
	}
	if request.Header.Get("Authorization") == "" {
		token, err := c.tokens.access(request.Context())
		if err != nil {
			return nil, fmt.Errorf("%w: %w", tool.ErrNotSent, refusal{fmt.Errorf("%w; run countersign mcp login %s", err, c.name)})
		}
		if token != "" {
			request.Header.Set("Authorization", "Bearer "+token)
		}
	}
	return transport.RoundTrip(request)
}

func (c *courier) receive(request *http.Request, response *http.Response, f *flight, isCall bool) error {
	flightID := ""
	if f != nil {
		flightID = f.id
	}
	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	streams := response.StatusCode/100 == 2 && mediaType == "text/event-stream"
	switch status := response.StatusCode; {
	case (request.Method == http.MethodPost || c.sse) && status == http.StatusUnauthorized:
		c.tokens.expire(request.Context(), strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer "))
		return refusal{fmt.Errorf("the MCP server wants credentials (HTTP 401); run countersign mcp login %s, or correct its headers", c.name)}
	case status/100 == 3:
		return redirection(c.address, response)
	case c.sse:
		return c.receiveSSE(request, response, streams)
	case streams:
		response.Body = preserveEvents(response.Body, flightID)
	default:
		// A faulty body is found here, since in the SDK it would end the other calls too.
		message, err := preserveBody(response.Body)
		if err == nil && message == nil && isCall && status != http.StatusNotFound {
			err = errors.New("the answer is not an MCP message")
		}
		if err != nil {
			return err
		}
		response.Body.Close()
		response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(message)), int64(len(message))
	}
	return nil
}

func redirection(from *url.URL, response *http.Response) error {
	if to, err := response.Location(); err == nil && to.Scheme == from.Scheme && to.Host == from.Host &&
		strings.TrimSuffix(to.Path, "/") == strings.TrimSuffix(from.Path, "/") {
		to.RawQuery, to.User = from.RawQuery, from.User
		return slashRedirect{to.String()}
	}
	return refusal{fmt.Errorf("the MCP server redirects (HTTP %d), which is not followed; put the final address in url", response.StatusCode)}
}

type releasing struct {
	io.ReadCloser
	release func()
}

func (r releasing) Close() error {
	defer r.release()
	return r.ReadCloser.Close()
}
