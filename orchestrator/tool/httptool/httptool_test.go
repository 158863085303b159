package httptool_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/orchestrator/tool/httptool"
)

var (
	asker = policy.User{Name: "张三", Role: policy.RoleUser, Groups: []string{"a,b", "c"}}
	read  = tool.Settings{Level: tool.L1}
)

func serve(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func compile(t testing.TB, c httptool.Config) *tool.Tool {
	t.Helper()
	c.Name = "t"
	made, err := httptool.New(c)
	if err != nil {
		t.Fatal(err)
	}
	compiled, err := tool.Compile(made)
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

func call(ctx context.Context, t *tool.Tool, handler tool.Handler, arguments string) (jsontext.Value, error) {
	args, err := t.Accept([]byte(arguments), asker)
	if err != nil {
		return nil, err
	}
	return handler(ctx, tool.Call{ID: "c1", User: asker, Level: t.Level, Arguments: args})
}

func run(t *testing.T, c httptool.Config, arguments string) (jsontext.Value, error) {
	t.Helper()
	made := compile(t, c)
	return call(t.Context(), made, made.Run, arguments)
}

func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	fmt.Fprint(w, strings.Join(strings.Fields(strings.Join(
		[]string{r.Method, r.RequestURI, string(body), r.Header.Get("Idempotency-Key"), r.Header.Get("X-Who")}, " ")), " "))
}

var anyObject = jsontext.Value(`{"type":"object"}`)

func TestRequests(t *testing.T) {
	base := serve(t, echo)
	for _, tt := range []struct{ method, path, arguments, want string }{
		{"", "/o/{id}/refund", `{"z":0.10,"id":9007199254740993,"a":1e2}`, `POST /o/9007199254740993/refund {"z":0.10,"a":1e2} c1`},
		{"put", "/o/{id}", `{"id":"a/b?c#d e+"}`, `PUT /o/a%2Fb%3Fc%23d%20e%2B {} c1`},
		{"GET", "/订单/a%2Fb/{编号}", `{"编号":"七"}`, `GET /%E8%AE%A2%E5%8D%95/a%2Fb/%E4%B8%83 c1`},
		{"GET", "/s?v=2", `{"q":"a&b=c","n":[1,2.50],"no":null,"o":{"k":true}}`, `GET /s?v=2&q=a%26b%3Dc&n=1&n=2.50&o=%7B%22k%22%3Atrue%7D c1`},
		{"DELETE", "?term={q}&page={page}", `{"q":"x&y"}`, `DELETE /?term=x%26y c1`},
	} {
		got, err := run(t, httptool.Config{Method: tt.method, URL: base + tt.path, Parameters: anyObject}, tt.arguments)
		if tool.Plain(got) != tt.want {
			t.Errorf("got %s, %v; want %s", tool.Plain(got), err, tt.want)
		}
	}
}

func TestAnyTextStaysOneValue(t *testing.T) {
	var got [2]string
	mux := http.NewServeMux()
	mux.HandleFunc("/o/{id}/x", func(_ http.ResponseWriter, r *http.Request) { got = [2]string{r.PathValue("id"), r.FormValue("q")} })
	made := compile(t, httptool.Config{Method: "GET", URL: serve(t, mux.ServeHTTP) + "/o/{id}/x", Settings: read})
	rapid.Check(t, func(r *rapid.T) {
		text := "x" + rapid.String().Draw(r, "text")
		_, err := call(t.Context(), made, made.Run, string(tool.JSON(map[string]string{"id": text, "q": text})))
		if err != nil || got != [2]string{text, text} {
			r.Fatalf("got %q, %v", got, err)
		}
	})
}

func TestArgumentsCannotLeaveTheirPlace(t *testing.T) {
	made := compile(t, httptool.Config{Method: "GET", URL: "http://127.0.0.1/o/{id}?tenant=a", Parameters: anyObject})
	for _, arguments := range []string{`{}`, `{"id":""}`, `{"id":"."}`, `{"id":".."}`, `{"id":null}`, `{"id":["a"]}`, `{"id":"1","tenant":"b"}`, `{"id":"1","Tenant":"b"}`} {
		if _, err := made.Accept([]byte(arguments), asker); err == nil {
			t.Errorf("%s was accepted", arguments)
		}
	}
}

func TestWriteIsSentOnce(t *testing.T) {
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/again")
			w.WriteHeader(code)
			fmt.Fprint(w, `{"why":"no"}`)
		}
	}
	for name, tt := range map[string]struct {
		handler       http.HandlerFunc
		unknown, body bool
	}{
		"dropped":  {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, true, false},
		"silent":   {func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, true, false},
		"cut":      {func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "9") }, true, false},
		"502":      {status(502), true, true},
		"504":      {status(504), true, true},
		"500":      {status(500), false, true},
		"409":      {status(409), false, true},
		"redirect": {status(307), false, true},
	} {
		t.Run(name, func(t *testing.T) {
			var hits atomic.Int32
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			made := compile(t, httptool.Config{Method: "DELETE", URL: serve(t, func(w http.ResponseWriter, r *http.Request) {
				if hits.Add(1) == 1 {
					return // leaves a connection that could be reused
				}
				if name == "silent" {
					time.AfterFunc(time.Millisecond, cancel)
				}
				tt.handler(w, r)
			})})
			if _, err := call(ctx, made, made.Run, `{}`); err != nil {
				t.Fatal(err)
			}
			_, err := call(ctx, made, made.Run, `{}`)
			failure, failed := errors.AsType[*tool.Failure](err)
			if err == nil || errors.Is(err, tool.ErrUnknown) != tt.unknown || errors.Is(err, tool.ErrNotSent) || hits.Load() != 2 ||
				failed != tt.body || failed && string(failure.Body) != `{"why":"no"}` {
				t.Errorf("got %v after %d requests", err, hits.Load())
			}
		})
	}
}

func TestFailingToConnect(t *testing.T) {
	server := httptest.NewServer(nil)
	server.Close()
	address := strings.Replace(server.URL, "//", "//me:hunter2@", 1) + "/hunter2?key=hunter2"
	for _, level := range []policy.Level{tool.L1, tool.L3} {
		_, err := run(t, httptool.Config{URL: address, Settings: tool.Settings{Level: level}}, `{}`)
		if err == nil || errors.Is(err, tool.ErrUnknown) || level == tool.L3 && !errors.Is(err, tool.ErrNotSent) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", level, err)
		}
	}
}

func TestReadsKeepHeadersToTheirOrigin(t *testing.T) {
	other := serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Referer()); echo(w, r) })
	base := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if to := r.FormValue("to"); to != "" {
			http.Redirect(w, r, to, http.StatusFound)
			return
		}
		echo(w, r)
	})
	c := httptool.Config{Method: "GET", URL: base, Headers: tool.Headers{"X-Who": "{user.name};{user.groups}"}, Settings: read}
	for to, want := range map[string]string{"/here": "GET /here " + url.PathEscape("张三") + ";a%2Cb,c", other + "/there": "GET /there"} {
		if got, err := run(t, c, `{"to":"`+to+`"}`); tool.Plain(got) != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
	if got, err := run(t, httptool.Config{URL: base + "?to=/here", Settings: read}, `{"q":1}`); err == nil {
		t.Errorf("a POST lost its arguments in a redirect and gave %s", got)
	}
	c.Headers = tool.Headers{"X-Who": "{user.email}"}
	if _, err := run(t, c, `{}`); !errors.Is(err, tool.ErrNotSent) {
		t.Errorf("without an email: %v", err)
	}
}

func TestAnswers(t *testing.T) {
	for _, tt := range []struct{ contentType, body, want string }{
		{"application/json", "\uFEFF{ \"id\": 9007199254740993, \"a\": 0.10 }", `{"id":9007199254740993,"a":0.10}`},
		{"application/json; charset=GBK", "{\"city\":\"\xb3\xc9\xb6\xbc\"}", `{"city":"成都"}`},
		{"text/plain; charset=utf-8", "you sent 0123456789abcdef", `"you sent ` + tool.Masked + `"`},
		{"image/png", "\x89PNG", `{"type":"image","mimeType":"image/png","data":"iVBORw=="}`},
		{"application/pdf", "%PDF\xff", `{"type":"file","mimeType":"application/pdf",`},
		{"text/plain", "", `{"status":200}`},
		{"text/plain; charset=utf-16le", strings.Repeat("a\x00", tool.MaxResult), `{"cut":`},
		{"text/csv", "\uFEFF" + strings.Repeat("a", tool.MaxResult), `{"cut":`},
		{"text/csv", "\xff\xfe\x10\x62\xfd\x90", `"成都"`},
	} {
		got, err := run(t, httptool.Config{Headers: tool.Headers{"Authorization": "Bearer 0123456789abcdef"}, URL: serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", tt.contentType)
			fmt.Fprint(w, tt.body)
		})}, `{}`)
		if !strings.HasPrefix(string(got), tt.want) {
			t.Errorf("%s: got %.80s, %v; want %s", tt.contentType, got, err, tt.want)
		}
	}
}

func TestQuotedCredentialsAreMaskedHoweverTheyAreWritten(t *testing.T) {
	base := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		// PHP escapes slashes, and .NET plus signs.
		fmt.Fprintf(w, `{"got":"%s"}`, strings.NewReplacer("/", `\/`, "+", `\u002B`).Replace(r.Header.Get("Authorization")))
	})
	for scheme, c := range map[string]httptool.Config{
		"Bearer": {URL: base, Headers: tool.Headers{"Authorization": "Bearer c2VjcmV0/a2V5+MTIzNA=="}},
		"Basic":  {URL: strings.Replace(base, "//", "//shop:long-password@", 1)},
	} {
		if got, err := run(t, c, `{}`); string(got) != `{"got":"`+scheme+" "+tool.Masked+`"}` {
			t.Errorf("got %s, %v", got, err)
		}
	}
}

func TestPreviewIsARead(t *testing.T) {
	base := serve(t, echo)
	for host, want := range map[string]string{base: `POST /preview {"id":"7"} me`, serve(t, echo): `POST /preview {"id":"7"}`} {
		made := compile(t, httptool.Config{URL: base + "/{id}", Headers: tool.Headers{"x-who": "me"}, Preview: &httptool.Preview{URL: host + "/preview"}})
		if got, err := call(t.Context(), made, made.Preview, `{"id":"7"}`); tool.Plain(got) != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
}

func TestFaultyConfigs(t *testing.T) {
	const address = "http://127.0.0.1/hunter2"
	for want, c := range map[string]httptool.Config{
		"method: ":        {Method: "FETCH", URL: address},
		"url: this":       {URL: "http://{host}/hunter2"},
		"url: what":       {URL: address + "#x"},
		"url: {id}":       {URL: address + "/{id}", Parameters: jsontext.Value(`{"properties":{"order":{}}}`)},
		"headers: header": {URL: address, Headers: tool.Headers{"A": "hunter2\n"}},
		"preview: it is":  {URL: address, Preview: &httptool.Preview{URL: address}},
	} {
		if _, err := httptool.New(c); err == nil || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func BenchmarkRead(b *testing.B) {
	made := compile(b, httptool.Config{Settings: read, URL: serve(b, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"order":"1042","status":"paid"}`)
	})})
	b.ReportAllocs()
	for b.Loop() {
		if _, err := call(b.Context(), made, made.Run, `{"order":"1042"}`); err != nil {
			b.Fatal(err)
		}
	}
}
