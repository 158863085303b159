package openai

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/model"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

const maxQuotedRunes = 400

// failure is a failed attempt. Only its public form leaves the package.
type failure struct {
	fault      model.Fault
	what       string // in our words
	said       string // in the provider's, which may hold a secret
	body       string // all that the provider answered, in lower case
	transient  bool
	retryAfter time.Duration
}

func (f *failure) Error() string { return f.what }

func (f *failure) public(secrets *strings.Replacer) *model.Error {
	said := []rune(strings.Join(strings.Fields(secrets.Replace(f.said)), " "))
	if len(said) == 0 {
		return &model.Error{Fault: f.fault, Detail: f.what + "."}
	}
	if len(said) > maxQuotedRunes {
		said = append(said[:maxQuotedRunes], '…')
	}
	return &model.Error{Fault: f.fault, Detail: f.what + ": " + strings.TrimRight(string(said), ".。") + "."}
}

func asFailure(err error) *failure {
	if failed, ok := errors.AsType[*failure](err); ok {
		return failed
	}
	return &failure{fault: model.Incomplete, what: "The connection to the model broke", said: err.Error(), transient: true}
}

func tooLarge(format string, limit int) *failure {
	return &failure{fault: model.Incomplete, what: fmt.Sprintf(format, limit)}
}

// Providers share no codes for these, so their words are matched.
var (
	noCredit = regexp.MustCompile(`insufficient[ _](user_)?(quota|balance|credit|funds)|exceeded_current_quota|billing_(hard_limit|not_active)|` +
		`credit balance|(out of|no|more) credits|credits are depleted|spend(ing)? limit|arrearage|余额不足|欠费`)
	overflow = regexp.MustCompile(`context[ _](length|window|size)|(prompt|input) (is )?too long|too many tokens|token limit|maximum prompt length|` +
		`input token count.*exceeds|reduce the length|range of input length|request_too_large|prompt exceeds max|exceeds the limit of \d+|上下文|超长`)
	noModel = regexp.MustCompile(`model_not_found|(unknown|invalid|no such) model|model.{0,100}(not found|not exist)|模型不存在`)
	badKey  = regexp.MustCompile(`invalid[ _]api[ _]key|api[ _]key[ _](not valid|invalid)|incorrect api key|authentication_error`)
	tooFast = regexp.MustCompile(`rate[ _]limit|too many requests`)
	busy    = regexp.MustCompile(`overloaded|server_error|internal[ _](server )?error|unavailable`)
)

// refusal reads an error body. The status is 0 for an error inside a stream.
func refusal(status int, body []byte, retryAfter time.Duration) *failure {
	said, code := explain(body, 0)
	text := strings.ToLower(string(body) + " " + said)
	f := &failure{said: said, body: text}
	status = cmp.Or(status, code)
	switch {
	case status == http.StatusPaymentRequired || noCredit.MatchString(text),
		// Gemini uses OpenAI's sentence for a limit that lifts within a minute.
		strings.Contains(text, "exceeded your current quota") && !strings.Contains(text, "resource_exhausted"):
		f.fault, f.what = model.OutOfCredit, "The provider's account is out of credit"
	case status == http.StatusUnauthorized || badKey.MatchString(text):
		// These messages quote parts of the key.
		f.fault, f.what, f.said = model.Unauthorized, "The provider did not accept the key", ""
	case status == http.StatusForbidden:
		f.fault, f.what = model.Unauthorized, "The provider denied access"
	case status == http.StatusTooManyRequests || status == 0 && tooFast.MatchString(text):
		f.fault, f.what, f.transient = model.RateLimited, "The provider is limiting requests", true
	case strings.Contains(text, "tool_use_failed"): // Groq's name for a fault in the reply, not the request
		f.fault, f.what, f.transient = model.Incomplete, "The model wrote a tool call that the provider could not use", true
	case status == http.StatusRequestEntityTooLarge || overflow.MatchString(text):
		f.fault, f.what = model.ContextOverflow, "The chat is too long for the model"
	case status >= 500 || status == http.StatusRequestTimeout || status == 0 && busy.MatchString(text):
		f.fault, f.what, f.transient = model.Unavailable, "The provider failed", true
	case status == http.StatusNotFound || noModel.MatchString(text):
		f.fault, f.what = model.UnknownModel, "The provider has no such model or address"
	case status/100 == 3:
		f.fault, f.what = model.Unreachable, "The model's server redirects to another address"
	default:
		f.fault, f.what = model.Refused, "The provider refused the request"
	}
	if status != 0 {
		f.what += fmt.Sprintf(" (HTTP %d)", status)
	}
	if f.retryAfter = retryAfter; f.transient && retryAfter > maxRetryAfter {
		f.what += fmt.Sprintf(" and asks for a wait of %s", retryAfter.Round(time.Second))
	}
	return f
}

// explain finds the message, and an HTTP status if there is one, however an error is nested.
func explain(body jsontext.Value, depth int) (message string, status int) {
	const maxDepth = 6
	var fields struct {
		Error   jsontext.Value `json:"error"`
		Message jsontext.Value `json:"message"`
		Detail  jsontext.Value `json:"detail"`
		Code    jsontext.Value `json:"code"`
	}
	switch {
	case depth > maxDepth || absent(body) || body[0] == '<': // a proxy's HTML page explains nothing
		return "", 0
	case body.Kind() == '[':
		if items := tool.Items(body); len(items) > 0 {
			return explain(items[0], depth+1)
		}
	case body.Kind() == '{' && decode(body, &fields) == nil:
		if code, _ := strconv.Atoi(tool.Plain(fields.Code)); code >= 400 && code < 600 {
			status = code
		}
		for _, inner := range []jsontext.Value{fields.Error, fields.Message, fields.Detail} {
			if message, code := explain(inner, depth+1); message != "" {
				return message, cmp.Or(code, status)
			}
		}
	}
	return tool.Plain(body), status
}

func retryAfter(header http.Header) time.Duration {
	if wait, err := time.ParseDuration(header.Get("Retry-After-Ms") + "ms"); err == nil {
		return wait
	}
	if wait, err := time.ParseDuration(header.Get("Retry-After") + "s"); err == nil {
		return wait
	}
	if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return time.Until(at)
	}
	return 0
}
