package notify

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A redirect would turn the POST into a GET, whose success says nothing.
var client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// refusal is a service's answer, by numbers alone: its words may repeat the URL, which is a secret.
type refusal struct {
	status     int
	code       *int64
	retryAfter time.Duration
}

func (r *refusal) Error() string {
	if r.code != nil {
		return fmt.Sprintf("the service answered with error code %d; check the bot's URL, secret, keywords and rate limit", *r.code)
	}
	return fmt.Sprintf("the answer (HTTP %d) was not a success; check the URL", r.status)
}

func (p preset) post(ctx context.Context, address, secret string, m message) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, nil)
	if err != nil {
		return withoutURL(err)
	}
	request.Header.Set("Content-Type", "application/json; charset=utf-8")
	body := p.prepare(request, m, secret, time.Now())
	request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	response, err := client.Do(request)
	if err != nil {
		return withoutURL(err)
	}
	defer response.Body.Close()
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 32)
	refused := &refusal{status: response.StatusCode, code: p.codeIn(response.Body), retryAfter: time.Duration(seconds) * time.Second}
	if refused.status/100 == 2 && (p.code == "" || refused.code != nil && *refused.code == 0) {
		return nil
	}
	return refused
}

func (p preset) codeIn(answer io.Reader) (code *int64) {
	var members map[string]jsontext.Value
	if p.code == "" || json.UnmarshalRead(io.LimitReader(answer, 64<<10), &members) != nil || json.Unmarshal(members[p.code], &code) != nil {
		return nil
	}
	return code
}

func withoutURL(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}
