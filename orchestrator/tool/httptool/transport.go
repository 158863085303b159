package httptool

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

const (
	connectTimeout = 10 * time.Second
	maxRedirects   = 5
)

// Reads is the client for requests that change nothing. It reuses connections, and follows
// redirects without taking any configured header to another origin.
var Reads = &http.Client{Transport: pooled(), CheckRedirect: redirectRead}

// Writes is the client for requests that must not be sent twice. It follows no redirect, and its
// errors wrap tool.ErrNotSent or tool.ErrUnknown.
var Writes = &http.Client{
	Transport:     once{unpooled()},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func newTransport() *http.Transport {
	return &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		DialContext:            (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSHandshakeTimeout:    connectTimeout,
		TLSClientConfig:        &tls.Config{ClientSessionCache: tls.NewLRUClientSessionCache(0)},
		MaxResponseHeaderBytes: 1 << 20,
	}
}

func pooled() *http.Transport {
	t := newTransport()
	t.ForceAttemptHTTP2, t.MaxIdleConnsPerHost, t.IdleConnTimeout = true, 1024, time.Minute
	return t
}

// unpooled avoids both cases in which net/http sends a request again: a reused connection, and HTTP/2.
func unpooled() *http.Transport {
	t := newTransport()
	t.DisableKeepAlives, t.Protocols = true, new(http.Protocols)
	t.Protocols.SetHTTP1(true)
	return t
}

type once struct{ transport http.RoundTripper }

func (o once) RoundTrip(request *http.Request) (*http.Response, error) {
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	response, err := o.transport.RoundTrip(request.WithContext(httptrace.WithClientTrace(request.Context(), trace)))
	switch {
	case err == nil:
		return response, nil
	case connected.Load():
		return nil, fmt.Errorf("%w: the request was sent and no answer came: %w", tool.ErrUnknown, err)
	default:
		return nil, fmt.Errorf("%w: could not connect: %w", tool.ErrNotSent, err)
	}
}

func redirectRead(next *http.Request, via []*http.Request) error {
	// A 301 or 302 turns a POST into a GET without its arguments, whose answer would be to another question.
	dropsBody := next.Method != via[len(via)-1].Method && next.Response.StatusCode != http.StatusSeeOther
	if len(via) > maxRedirects || dropsBody {
		return http.ErrUseLastResponse
	}
	next.Header.Del("Referer")
	for _, earlier := range via {
		if !SameOrigin(earlier.URL, next.URL) {
			if next.Body != nil && next.Body != http.NoBody {
				return http.ErrUseLastResponse // a body may hold credentials too
			}
			next.Header = http.Header{"Accept": next.Header["Accept"], "User-Agent": userAgent}
		}
	}
	return nil
}

// SameOrigin reports whether credentials meant for from may go to to: the same host and port, and no step down from HTTPS.
func SameOrigin(from, to *url.URL) bool {
	return strings.EqualFold(from.Host, to.Host) && (from.Scheme == to.Scheme || to.Scheme == "https")
}

// WithoutURL strips a client's error of the URL, which may hold a secret.
func WithoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}
