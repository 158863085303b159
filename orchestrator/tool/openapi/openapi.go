// Package openapi makes a tool of each operation in an OpenAPI 2.0, 3.0 or 3.1 document.
//
// A document is read one operation at a time and never as a whole typed model: real documents have
// faults, and one must not cost the other operations. Schemas keep their order and their digits.
package openapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/countersign-dev/countersign/internal/document"
	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/orchestrator/tool/httptool"
)

// Config names a document and the server that it describes. Include and Exclude also match
// "tag:NAME" and "METHOD /path".
type Config struct {
	Spec                string            `yaml:"spec" jsonschema:"required" jsonschema_description:"The document: a JSON or YAML file, or its URL."`
	BaseURL             string            `yaml:"base_url" jsonschema_description:"Replaces the document's server address, base path included."`
	Headers             tool.Headers      `yaml:"headers" jsonschema_description:"Sent with each request. A value may hold {user.name}, {user.email}, {user.role} or {user.groups}."`
	Credentials         map[string]string `yaml:"credentials" jsonschema_description:"Fixed values that the model never sees, by the name of a parameter or of an API key scheme."`
	tool.SourceSettings `yaml:",inline"`
}

// Remote reports whether Spec is a URL.
func (c Config) Remote() bool {
	scheme, _, _ := strings.Cut(strings.ToLower(c.Spec), "://")
	return scheme == "http" || scheme == "https"
}

const (
	maxDocument  = 64 << 20
	fetchTimeout = time.Minute
	firstRetry   = time.Second
	lastRetry    = time.Minute
)

type source struct {
	name    string
	config  Config
	closed  context.Context
	close   context.CancelFunc
	retries sync.WaitGroup
}

// New makes a source whose tools are named name_<operationId>. It reads nothing until it is opened.
// An error starts with the key at fault.
func New(name string, c Config) (tool.Source, error) {
	if err := c.Headers.Check(); err != nil {
		return nil, fmt.Errorf("headers: %w", err)
	}
	switch {
	case c.Spec == "":
		return nil, errors.New("spec: it is empty; name the document's file or URL")
	case c.BaseURL != "" && (!absolute(c.BaseURL) || strings.ContainsAny(c.BaseURL, "?#{")):
		return nil, errors.New("base_url: this is not a plain http:// or https:// address; write one such as https://shop.example/api, and put keys under credentials")
	case c.BaseURL == "" && c.Remote() && len(c.Headers)+len(c.Credentials) > 0:
		return nil, errors.New("spec: a downloaded document could send your credentials to any host; add base_url")
	}
	s := &source{name: name, config: c}
	s.closed, s.close = context.WithCancel(context.Background())
	return s, nil
}

func absolute(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
}

// Open reads the document. If it cannot be downloaded, the source keeps trying.
func (s *source) Open(ctx context.Context, report func(tool.Report)) {
	first := s.load(ctx)
	report(first)
	if first.Err == nil || !s.config.Remote() {
		return
	}
	s.retries.Go(func() {
		for wait := firstRetry; ; wait = min(2*wait, lastRetry) {
			select {
			case <-s.closed.Done():
				return
			case <-time.After(wait):
			}
			if next := s.load(s.closed); next.Err == nil {
				report(next)
				return
			}
		}
	})
}

func (s *source) Close() error {
	s.close()
	s.retries.Wait()
	return nil
}

func (s *source) load(ctx context.Context) tool.Report {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	file, err := s.fetch(ctx)
	if err != nil {
		return tool.Report{Err: fmt.Errorf("the document cannot be read: %w; check spec", err)}
	}
	defer file.Close()
	root, err := document.Read(file, maxDocument)
	if err != nil {
		return tool.Report{Err: fmt.Errorf("the document cannot be read: %w", err)}
	}
	doc, err := newSpec(root, s.config)
	if err != nil {
		return tool.Report{Err: err}
	}
	return doc.tools(s.name)
}

func (s *source) fetch(ctx context.Context) (io.ReadCloser, error) {
	if !s.config.Remote() {
		return os.Open(s.config.Spec)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.config.Spec, nil)
	if err != nil {
		return nil, errors.New("its URL is malformed")
	}
	if base, _ := url.Parse(s.config.BaseURL); httptool.SameOrigin(base, request.URL) {
		for name, value := range s.config.Headers.Shared() {
			request.Header.Set(name, value)
		}
	}
	response, err := httptool.Reads.Do(request)
	if err != nil {
		return nil, httptool.WithoutURL(err)
	}
	if response.StatusCode != http.StatusOK {
		response.Body.Close()
		return nil, fmt.Errorf("its server answered HTTP %d", response.StatusCode)
	}
	return response.Body, nil
}
