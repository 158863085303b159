package httptool

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// Request is what one call adds to an Endpoint.
type Request struct {
	// Values fill the URL's placeholders. Each is a string, an encoding/json.Number, a bool, or a
	// []string to be joined by commas.
	Values map[string]any
	Query  Query
	Header http.Header // the endpoint's own headers override these
	Body   []byte      // JSON, unless Header names another Content-Type
}

const idempotencyKey = "Idempotency-Key"

var (
	userAgent   = []string{"Countersign"}
	acceptJSON  = []string{"application/json, */*;q=0.8"}
	contentJSON = []string{"application/json"}
)

// Send makes the request and returns the answer as a result. A call above L1 is a write: it carries
// its ID as Idempotency-Key, is sent at most once, and fails with tool.ErrUnknown when it may have
// happened. A status other than 2xx is a *tool.Failure.
func (e *Endpoint) Send(ctx context.Context, call tool.Call, r Request) (jsontext.Value, error) {
	request, err := e.build(call, r)
	if err != nil {
		return nil, err
	}
	client, write := Reads, call.Level != tool.L1
	if write {
		client, request.Header[idempotencyKey] = Writes, []string{call.ID}
	} else {
		// An empty key is not sent, but lets net/http try again when a pooled connection has gone stale.
		request.Header[idempotencyKey] = nil
	}
	response, err := client.Do(request.WithContext(ctx))
	if err != nil {
		return nil, WithoutURL(err)
	}
	defer response.Body.Close()
	body, err := readBody(response)
	if err != nil {
		err = fmt.Errorf("the answer (HTTP %d) broke off: %w", response.StatusCode, err)
		if write {
			err = fmt.Errorf("%w: %w", tool.ErrUnknown, err)
		}
		return nil, err
	}
	result := e.result(response, body)
	if succeeded(response) {
		return result, nil
	}
	return nil, &tool.Failure{Err: refusal(response.StatusCode, write), Body: result}
}

func (e *Endpoint) build(call tool.Call, r Request) (*http.Request, error) {
	if err := e.Check(r.Values); err != nil {
		return nil, fmt.Errorf("%w: %w", tool.ErrNotSent, err)
	}
	header := http.Header{"User-Agent": userAgent, "Accept": acceptJSON}
	request := &http.Request{Method: e.method, URL: e.url(r), Header: header}
	if len(r.Body) > 0 {
		header["Content-Type"], request.ContentLength = contentJSON, int64(len(r.Body))
		request.Body = io.NopCloser(bytes.NewReader(r.Body))
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(r.Body)), nil }
	}
	for name, values := range r.Header {
		header[name] = values
	}
	err := e.headers.Set(call.User, header.Set)
	request.Host = header.Get("Host")
	return request, err
}

func readBody(response *http.Response) ([]byte, error) {
	if size := response.ContentLength; size >= 0 && size <= 64<<10 {
		body := make([]byte, size)
		_, err := io.ReadFull(response.Body, body)
		return body, err
	}
	return io.ReadAll(io.LimitReader(response.Body, tool.MaxResult+1))
}

func succeeded(response *http.Response) bool { return response.StatusCode/100 == 2 }

func refusal(status int, write bool) error {
	err := fmt.Errorf("the backend answered HTTP %d %s", status, http.StatusText(status))
	switch {
	case write && (status == http.StatusBadGateway || status == http.StatusGatewayTimeout):
		return fmt.Errorf("%w: %w", tool.ErrUnknown, err)
	case status/100 == 3:
		return fmt.Errorf("%w, which was not followed; configure the final address", err)
	}
	return err
}
