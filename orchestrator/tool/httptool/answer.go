package httptool

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// maxImage leaves room for base64 within tool.MaxResult.
const maxImage = tool.MaxResult/4*3 - 1024

func (e *Endpoint) result(response *http.Response, body []byte) jsontext.Value {
	if len(body) == 0 {
		return fmt.Appendf(nil, `{"status":%d}`, response.StatusCode)
	}
	if contentType := response.Header.Get("Content-Type"); contentType != contentJSON[0] {
		kind, parameters, _ := mime.ParseMediaType(contentType)
		textual := kind == "" || strings.HasPrefix(kind, "text/") || strings.HasSuffix(kind, "json") || strings.HasSuffix(kind, "xml")
		switch {
		case !textual && strings.HasPrefix(kind, "image/") && len(body) <= maxImage:
			return fmt.Appendf(nil, `{"type":"image","mimeType":%s,"data":"%s"}`, tool.String(kind), base64.StdEncoding.EncodeToString(body))
		case !textual && !utf8.Valid(body):
			return fmt.Appendf(nil, `{"type":"file","mimeType":%s,"note":"The answer is a file that cannot be shown."}`, tool.String(kind))
		}
		body = decode(body, parameters["charset"])
	}
	return tool.Body(e.mask(bytes.TrimPrefix(body, []byte("\uFEFF")), succeeded(response)))
}

func decode(body []byte, charset string) []byte {
	encoding, err := htmlindex.Get(charset)
	if err != nil || strings.EqualFold(charset, "utf-8") {
		return body
	}
	text, _ := encoding.NewDecoder().Bytes(body) // these decoders replace what they cannot read
	if len(body) > tool.MaxResult && len(text) <= tool.MaxResult {
		// The answer was cut before it shrank, and tool.Body knows that only by its length.
		text = append(text, bytes.Repeat([]byte{' '}, tool.MaxResult+1-len(text))...)
	}
	return text
}

// Backends quote credentials, mostly in errors. A short one may also be an ordinary word, so a
// successful answer is searched for long ones only.
const (
	shortSecret = 6
	longSecret  = 16
)

func (e *Endpoint) mask(body []byte, success bool) []byte {
	for _, secret := range e.secrets {
		if len(secret) >= longSecret || !success && len(secret) >= shortSecret {
			body = bytes.ReplaceAll(body, []byte(secret), []byte(tool.Masked))
		}
	}
	return body
}

var credentialName = regexp.MustCompile(`(?i)auth|token|key|secret|cookie|pass|sig`)

func credentials(u *url.URL, headers tool.Headers) (secrets []string) {
	if password, ok := u.User.Password(); ok {
		secrets = append(secrets, password)
	}
	for name, values := range u.Query() {
		if credentialName.MatchString(name) && !placeholder.MatchString(values[0]) {
			secrets = append(secrets, values[0], escape(values[0]))
		}
	}
	for name, value := range headers.Shared() {
		if credentialName.MatchString(name) {
			secrets = append(secrets, value[strings.LastIndexByte(value, ' ')+1:]) // without "Bearer "
		}
	}
	return secrets
}

// Hide masks one more credential wherever an answer quotes it. Call it before the first Send.
func (e *Endpoint) Hide(secret string) { e.secrets = append(e.secrets, secret) }
