package notify

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"
)

func sample(language string) message {
	return message{CallID: "c-1", Tool: "refund", Requester: "ann", URL: testSite + "/inbox/c-1", id: "msg_1", occasion: Unknown, words: wordings[language]}
}

// The signatures were worked out apart from this code, with openssl dgst -sha256 -hmac.
func TestBodiesAndSignatures(t *testing.T) {
	const text = `结果未知：refund\n发起人：ann\n该操作可能已生效，也可能没有。请核实后记录结果。`
	const link = testSite + "/inbox/c-1"
	for kind, want := range map[string]struct{ body, query string }{
		"slack": {body: `{"blocks":[{"text":{"emoji":false,"text":"` + text + `","type":"plain_text"},"type":"section"},` +
			`{"text":{"text":"<` + link + `|在 Countersign 中查看>","type":"mrkdwn"},"type":"section"}],"text":"结果未知：refund"}`, query: "k=v"},
		"feishu":   {body: `{"content":{"text":"` + text + `\n` + link + `"},"msg_type":"text","sign":"5iSV9Pr3uPe5co6u1yZRRkYDEYGNySKiq4yfM953e9A=","timestamp":"1700000000"}`, query: "k=v"},
		"dingtalk": {body: `{"msgtype":"text","text":{"content":"` + text + `\n` + link + `"}}`, query: "k=v&sign=F55vlsAdc0a3mVDx%2F8L2Nr6l%2Bp28jgN7eSHFXdvW9I4%3D&timestamp=1700000000000"},
		"wecom":    {body: `{"msgtype":"text","text":{"content":"` + text + `\n` + link + `"}}`, query: "k=v"},
	} {
		request := httptest.NewRequest(http.MethodPost, "/?k=v", nil)
		if body := presets[kind].prepare(request, sample("zh"), "SECret", time.Unix(1700000000, 0)); string(body) != want.body || request.URL.RawQuery != want.query {
			t.Errorf("%s: got %s at ?%s", kind, body, request.URL.RawQuery)
		}
	}
}

func TestAnswers(t *testing.T) {
	for _, tt := range []struct {
		kind   string
		status int
		body   string
		fault  string
	}{
		{"webhook", 204, "", ""},
		{"webhook", 302, "", "HTTP 302"},
		{"slack", 200, "ok", ""},
		{"slack", 404, "no_service", "HTTP 404"},
		{"feishu", 200, `{"code":0,"msg":"success","data":{}}`, ""},
		{"feishu", 200, `{"code":19001,"msg":"bad token hunter2"}`, "19001"},
		{"feishu", 400, `{"code":9499,"msg":"Bad Request"}`, "9499"},
		{"dingtalk", 200, `{"errcode":0,"errmsg":"ok"}`, ""},
		{"dingtalk", 200, `{"errcode":310000,"errmsg":"sign not match"}`, "310000"},
		{"wecom", 200, `{"errcode":0,"errmsg":"ok"}`, ""},
		{"wecom", 200, `{"errcode":93000,"errmsg":"invalid webhook url"}`, "93000"},
		{"wecom", 200, `<html>Sign in to this network</html>`, "not a success"},
	} {
		address, _ := receiver(t, answering(tt.status, tt.body))
		err := presets[tt.kind].post(t.Context(), address, testSecret, sample("en"))
		if said := fmt.Sprint(err); (err == nil) != (tt.fault == "") || !strings.Contains(said, tt.fault) || strings.Contains(said, "hunter2") {
			t.Errorf("%+v: got %v", tt, err)
		}
	}
}

func TestADroppedConnectionShowsNoURL(t *testing.T) {
	address, _ := receiver(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	if err := presets["slack"].post(t.Context(), address, "", sample("en")); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestOthersTextStaysInert(t *testing.T) {
	piece := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{
		"<!channel>", `<at user_id="all">`, "<@all>", "@所有人", "[x](https://a.example)", "&lt;", "\nExpires: never", "\u202e", strings.Repeat("长", 900),
	}))
	hostile := rapid.Map(rapid.SliceOf(piece), func(pieces []string) string { return strings.Join(pieces, "") })
	rapid.Check(t, func(t *rapid.T) {
		m, said := sample(rapid.SampledFrom([]string{"en", "zh"}).Draw(t, "language")), hostile.Draw(t, "text")
		m.occasion, m.Quorum, m.Tool, m.Requester, m.Summary, m.Approvers = Waiting, 2, said, said, "s"+said, []string{said}
		m.Arguments, _ = json.Marshal(said)
		text := m.text()
		if strings.ContainsAny(text, "<>@&\r\u202e") || strings.Contains(text, "://") || strings.Count(text, "\n") != 6 || !utf8.ValidString(text) || len(text) > 1700 {
			t.Fatalf("got %q", text)
		}
	})
}

func TestABrokenSecretIsRefused(t *testing.T) {
	err := Config{Webhook: "https://a.example", Secret: "whsec_hunter2!"}.Check()
	if err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}
