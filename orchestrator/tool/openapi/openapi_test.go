package openapi_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/orchestrator/tool/openapi"
)

const shop, legacy = "testdata/shop.yaml", "testdata/legacy.yaml"

func open(t testing.TB, c openapi.Config) (*tool.Set, tool.Health) {
	t.Helper()
	source, err := openapi.New("x", c)
	if err != nil {
		t.Fatal(err)
	}
	var registry tool.Registry
	registry.Open(t.Context(), "x", source)
	t.Cleanup(func() { registry.Close() })
	return registry.Tools(), registry.Health()[0]
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func write(t testing.TB, text string) string {
	path := filepath.Join(t.TempDir(), "spec")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	kind := r.Header.Get("Content-Type")
	if _, boundary, ok := strings.Cut(kind, "boundary="); ok {
		kind, body = "multipart", []byte(strings.ReplaceAll(string(body), boundary, ""))
	}
	parts := fmt.Sprintln(r.Method, r.RequestURI, r.Header.Get("X-Note"), r.Header.Get("Shop-Request-Id"), r.Header.Get("Cookie"), kind, string(body))
	fmt.Fprint(w, strings.Join(strings.Fields(parts), " "))
}

func TestRequests(t *testing.T) {
	base := serve(t, echo) + "/api/"
	for _, tt := range []struct{ spec, tool, arguments, want string }{
		{shop, "listOrders", `{"state":["a b","c"],"ids":[1,"2,3"],"any":[1,2]}`, `GET /api/orders?state=a%20b&state=c&ids=1,2%2C3&any=1%7C2&key=k1`},
		{shop, "listOrders", `{"range":{"from":0.10},"page":{"size":5},"where":[1]}`, `GET /api/orders?range%5Bfrom%5D=0.10&size=5&where=%5B1%5D&key=k1`},
		{shop, "listOrders", `{"X-Note":"hi","theme":"a; b=c"}`, `GET /api/orders?key=k1 hi theme=a%3B%20b%3Dc`},
		{shop, "listOrders", `{"X-Note":"a\nb"}`, `X-Note: is sent as a header, so it cannot hold a line break or a control character`},
		{shop, "listOrders", `{"page":{"customer":"bob"}}`, `page: cannot hold customer, which is another parameter`},
		{shop, "listOrders", `{"key":"mine"}`, `key: is not a parameter of this tool`},
		{shop, "refund", `{"amount":5.10,"id":9007199254740993}`, `POST /api/orders/9007199254740993/refund?key=k1 c1 application/json {"amount":5.10}`},
		{shop, "put_customers_by_customer", `{"customer":"a/b","body":{"customer":"c"}}`, `PUT /api/customers/a%2Fb?key=k1 application/merge-patch+json {"customer":"c"}`},
		{shop, "put_customers_by_customer", `{"customer":".."}`, `customer: is part of the URL's path, so it must be text or a number, and not empty, "." or ".."`},
		{shop, "addCategory", `{"children":[{"children":[{"name":1}]}]}`, `children/0/children/0/name: got number, want string`},
		{shop, "addNote", `{"text":"a&b","meta":{"k":"v"}}`, `POST /api/notes?key=k1 application/x-www-form-urlencoded text=a%26b&meta%5Bk%5D=v`},
		{shop, "putNote", `{"text":"成都"}`, `PUT /api/notes?key=k1 multipart -- Content-Disposition: form-data; name="text" 成都 ----`},
		{legacy, "delete_users_by_userId", `{"userId":7,"body":[1,2]}`, `DELETE /api/users/7 application/json [1,2]`},
		{legacy, "post", `{"to":["a","b"],"tag":[1,2]}`, `POST /api/chat.post?tag=1&tag=2 application/x-www-form-urlencoded to=a,b&token=t1`},
	} {
		credentials := map[string]map[string]string{shop: {"shopKey": "k1"}, legacy: {"token": "t1"}}[tt.spec]
		tools, _ := open(t, openapi.Config{Spec: tt.spec, BaseURL: base, Credentials: credentials})
		made := tools.Get("x_" + tt.tool)
		var result []byte
		args, err := made.Accept([]byte(tt.arguments), policy.User{})
		if err == nil {
			result, err = made.Run(t.Context(), tool.Call{ID: "c1", Level: made.Level, Arguments: args})
		}
		got := tool.Plain(result)
		if err != nil {
			got = err.Error()
		}
		if got != tt.want {
			t.Errorf("got  %s\nwant %s", got, tt.want)
		}
	}
}

func TestSchemasAndNotes(t *testing.T) {
	tools, health := open(t, openapi.Config{Spec: shop})
	const want = `{"type":"object","properties":{"id":{"type":"integer","maximum":9223372036854775807},` +
		`"reason":{"type":["string","null"],"enum":["late","404",null]},"amount":{"type":"number","exclusiveMinimum":0.10},"code":{}},` +
		`"additionalProperties":false,"required":["id","amount"]}`
	refund := tools.Get("x_refund")
	if string(refund.Parameters) != want || refund.Level != tool.L3 || refund.Target != "POST https://eu.shop.example/v1/orders/{id}/refund" {
		t.Errorf("got %s at %s for %s", refund.Parameters, refund.Level, refund.Target)
	}
	if offered := string(tools.Get("x_listOrders").Offered()); strings.Contains(offered, `"key"`) || strings.Contains(offered, "token") {
		t.Errorf("a credential is offered: %s", offered)
	}
	notes := strings.Join(health.Notes, "\n")
	for _, want := range []string{
		`skipped broken (GET /unusable, line 46): "#/components/parameters/gone" refers to nothing`,
		"its body is application/xml", "is outside the document", "it uploads a file", `"token" is a credential`, "^(?!x)",
	} {
		if !strings.Contains(notes, want) {
			t.Errorf("no note says %s:\n%s", want, notes)
		}
	}
}

func TestReferencesIn31KeepTheirSiblings(t *testing.T) {
	const rest = `
paths: {/a: {get: {parameters: [{name: n, in: query, schema: {$ref: "#/x-n", maximum: 5}}]}}}
x-n: {type: integer, maximum: 9}`
	for version, accepted := range map[string]bool{"3.0.3": true, "3.1.0": false} {
		tools, _ := open(t, openapi.Config{Spec: write(t, "openapi: "+version+rest), BaseURL: "http://127.0.0.1"})
		if _, err := tools.Get("x_get_a").Accept([]byte(`{"n":7}`), policy.User{}); (err == nil) != accepted {
			t.Errorf("%s: got %v", version, err)
		}
	}
}

func TestSelectionAndBinding(t *testing.T) {
	bind := map[string]tool.Settings{"*": {Bind: map[string]string{"customer": "user.name"}}}
	for want, settings := range map[string]tool.SourceSettings{
		"x_listOrders":          {Tools: bind}, // the others lack the argument, or have a second way to set it
		"x_refund":              {Include: []string{"tag:orders"}, Exclude: []string{"list*"}},
		"x_addNote x_putNote":   {Include: []string{"* /notes"}},
		"x_listOrders x_refund": {Include: []string{"tag:ord*"}},
	} {
		tools, _ := open(t, openapi.Config{Spec: shop, SourceSettings: settings})
		var names []string
		for _, made := range tools.All() {
			names = append(names, made.Name)
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestReferencesCannotMultiply(t *testing.T) {
	text := "openapi: 3.1.0\npaths: {/a: {post: {requestBody: {content: {application/json: {schema: {$ref: '#/s0'}}}}}}}\ns40: {type: string}\n"
	for i := range 40 {
		text += fmt.Sprintf("s%d: {properties: {a: {$ref: '#/s%d'}, b: {$ref: '#/s%[2]d'}}}\n", i, i+1)
	}
	tools, health := open(t, openapi.Config{Spec: write(t, text), BaseURL: "http://127.0.0.1"})
	if made := tools.Get("x_post_a"); made == nil || len(made.Parameters) > 16<<10 {
		t.Errorf("got %+v", health)
	}
}

func TestUnusableDocuments(t *testing.T) {
	for path, want := range map[string]string{
		"testdata/absent.yaml":           "cannot be read",
		write(t, "\r\n"):                 "is empty",
		write(t, "<html></html>"):        "not an OpenAPI 2 or 3 document",
		write(t, "openapi: 3.1.0\n\tx:"): "line 2",
		legacy:                           "set base_url",
	} {
		if _, health := open(t, openapi.Config{Spec: path}); health.Err == nil || !strings.Contains(health.Err.Error(), want) {
			t.Errorf("got %v, want %s", health.Err, want)
		}
	}
}

func TestDownloadIsRetriedAndKeepsCredentialsHome(t *testing.T) {
	var requests atomic.Int32
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Key") != "" {
			t.Error("the document's server got the API's credentials")
		}
		if requests.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		http.ServeFile(w, r, legacy)
	})
	c := openapi.Config{Spec: address, Headers: tool.Headers{"X-Key": "k"}}
	if _, err := openapi.New("x", c); err == nil {
		t.Error("a downloaded document may choose where credentials go")
	}
	c.BaseURL = serve(t, echo)
	source, _ := openapi.New("x", c)
	defer source.Close()
	reports := make(chan tool.Report, 2)
	source.Open(t.Context(), func(r tool.Report) { reports <- r })
	if first, second := <-reports, <-reports; first.Err == nil || len(second.Tools) != 2 {
		t.Errorf("got %v, then %+v", first.Err, second)
	}
}

func BenchmarkOpen700Operations(b *testing.B) {
	var text strings.Builder
	text.WriteString("openapi: 3.0.3\npaths:\n")
	for i := range 700 {
		fmt.Fprintf(&text, "  /r%d/{id}:\n    post:\n      requestBody:\n        content:\n          application/json:\n            schema:\n              properties:\n", i)
		for j := range 20 {
			fmt.Fprintf(&text, "                f%d: {type: string, description: %s}\n", j, strings.Repeat("Some words. ", 20))
		}
	}
	c := openapi.Config{Spec: write(b, text.String()), BaseURL: "http://127.0.0.1"}
	b.SetBytes(int64(text.Len()))
	for b.Loop() {
		if tools, health := open(b, c); len(tools.All()) != 700 {
			b.Fatal(health.Err, health.Notes)
		}
	}
}
