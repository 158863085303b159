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
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// maxImage leaves room for base64 within tool.MaxResult.
const maxImage = tool.MaxResult/4*3 - 1024

func (e *Endpoint) result(response *http.Response, body []byte) jsontext.Value {
	if len(body) == 0 {
		return fmt.Appendf(nil, `{"status":%d}`, response.StatusCode)
	}
	charset := ""
	if contentType := response.Header.Get("Content-Type"); contentType != contentJSON[0] {
		kind, parameters, _ := mime.ParseMediaType(contentType)
		textual := kind == "" || strings.HasPrefix(kind, "text/") || strings.HasSuffix(kind, "json") || strings.HasSuffix(kind, "xml")
		switch {
		case !textual && strings.HasPrefix(kind, "image/") && len(body) <= maxImage:
			return fmt.Appendf(nil, `{"type":"image","mimeType":%s,"data":"%s"}`, tool.String(kind), base64.StdEncoding.EncodeToString(body))
		case !textual && !utf8.Valid(body):
			return fmt.Appendf(nil, `{"type":"file","mimeType":%s,"note":"The answer is a file that cannot be shown."}`, tool.String(kind))
		}
		charset = parameters["charset"]
	}
	return e.mask(tool.Body(decode(body, charset)), succeeded(response))
}

// decode goes by a byte order mark, and else by the declared charset.
func decode(body []byte, charset string) []byte {
	var declared transform.Transformer = transform.Nop
	if encoding, err := htmlindex.Get(charset); err == nil {
		declared = encoding.NewDecoder()
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(declared), body) // these decoders replace what they cannot read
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

// mask takes the result and not the body, in which a backend may have escaped any character.
func (e *Endpoint) mask(result jsontext.Value, success bool) jsontext.Value {
	for _, secret := range e.secrets {
		if len(secret) < shortSecret || success && len(secret) < longSecret {
			continue
		}
		quoted := tool.String(secret)
		if written := quoted[1 : len(quoted)-1]; bytes.Contains(result, written) {
			result = tool.Body(bytes.ReplaceAll(result, written, []byte(tool.Masked)))
		}
	}
	return result
}

var credentialName = regexp.MustCompile(`(?i)auth|token|key|secret|cookie|pass|sig`)

func credentials(u *url.URL, headers tool.Headers) (secrets []string) {
	if password, ok := u.User.Password(); ok {
		secrets = append(secrets, base64.StdEncoding.EncodeToString([]byte(u.User.Username()+":"+password)), password)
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
