package telemetry

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	resource "go.opentelemetry.io/proto/otlp/resource/v1"
	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

// Collector takes traces as OTLP over HTTP. OpenTelemetry's own exporter would link gRPC into every
// binary, and spans that are read from the log need none of its SDK.
type Collector struct {
	url      string
	header   http.Header
	resource resource.Resource
}

// CollectorFromEnvironment reads the standard OTEL_ variables. It returns nil if they name no endpoint.
func CollectorFromEnvironment() (*Collector, error) {
	setting := func(name string) string {
		return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
	}
	c := &Collector{url: setting("ENDPOINT"), header: http.Header{"Content-Type": {"application/x-protobuf"}}}
	if c.url == "" || strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") || strings.EqualFold(os.Getenv("OTEL_TRACES_EXPORTER"), "none") {
		return nil, nil
	}
	if u, err := url.Parse(c.url); err != nil || u.Scheme != "http" && u.Scheme != "https" || strings.EqualFold(setting("PROTOCOL"), "grpc") {
		return nil, errors.New("traces are sent as OTLP over HTTP only; set OTEL_EXPORTER_OTLP_ENDPOINT to an address such as http://localhost:4318, and OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf")
	}
	if os.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") == "" {
		c.url = strings.TrimRight(c.url, "/") + "/v1/traces"
	}
	for name, value := range pairs(setting("HEADERS")) {
		c.header.Set(name, value)
	}
	attributes := pairs(os.Getenv("OTEL_RESOURCE_ATTRIBUTES"))
	attributes["service.name"] = cmp.Or(os.Getenv("OTEL_SERVICE_NAME"), attributes["service.name"], "countersign")
	for name, value := range attributes {
		c.resource.Attributes = append(c.resource.Attributes, text(name, value))
	}
	return c, nil
}

// pairs reads a list such as a=1,b=x%20y.
func pairs(list string) map[string]string {
	all := map[string]string{}
	for pair := range strings.SplitSeq(list, ",") {
		name, value, found := strings.Cut(pair, "=")
		if value, err := url.PathUnescape(strings.TrimSpace(value)); found && err == nil {
			all[strings.TrimSpace(name)] = value
		}
	}
	return all
}

func (c *Collector) send(ctx context.Context, spans []*trace.Span) error {
	// TracesData has the wire format of the export request, whose package needs gRPC.
	body, err := proto.Marshal(&trace.TracesData{ResourceSpans: []*trace.ResourceSpans{{Resource: &c.resource, ScopeSpans: []*trace.ScopeSpans{{Spans: spans}}}}})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = c.header
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return errors.Unwrap(err) // without the URL, which may hold a key
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10) // so that the connection is used again
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the collector answered %s", response.Status)
	}
	return nil
}
