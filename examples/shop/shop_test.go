package shop_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/examples/shop"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// desk is a shop as one person uses it.
type desk struct {
	*testing.T
	shop  *shop.Shop
	tools *tool.Set
	user  policy.User
}

func open(t *testing.T, dir string) desk {
	t.Helper()
	mock := httptest.NewServer(http.HandlerFunc(openMeteo))
	t.Cleanup(mock.Close)
	s, err := shop.Open(t.Context(), dir, shop.Options{WeatherURL: mock.URL, GeocodingURL: mock.URL + "/"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	tools, err := tool.NewSet("shop", s.Tools()...)
	if err != nil {
		t.Fatal(err)
	}
	return desk{t, s, tools, policy.User{Name: "ann", Role: policy.RoleAdmin}}
}

func openMeteo(w http.ResponseWriter, r *http.Request) {
	q := r.URL.Query()
	answer, ok := map[string]string{
		"/v1/search 上海 zh":              `{"results":[{"name":"上海","country":"中国","latitude":31.22222,"longitude":121.45806}]}`,
		"/v1/search Gap en":             `{"results":[{"name":"Gap","latitude":44.5,"longitude":6}]}`,
		"/v1/search A&count=9 en":       `{"generationtime_ms":0.5}`,
		"/v1/search Garbled en":         `<html>`,
		"/v1/forecast 31.2222 121.4581": `{"current":{"temperature_2m":0.0,"wind_speed_10m":11.2,"weather_code":71}}`,
		"/v1/forecast 44.5000 6.0000":   `{"current":{"temperature_2m":null}}`,
	}[r.URL.Path+" "+q.Get("name")+q.Get("latitude")+" "+q.Get("language")+q.Get("longitude")]
	if !ok {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	fmt.Fprint(w, answer)
}

// use returns a handler's result, or its error after "error: ".
func (d desk) use(handler tool.Handler, id, name, arguments string) string {
	args, err := d.tools.Get(name).Accept([]byte(arguments), d.user)
	var result jsontext.Value
	if err == nil {
		result, err = handler(d.Context(), tool.Call{ID: id, User: d.user, Arguments: args})
	}
	if err != nil {
		return "error: " + err.Error()
	}
	return string(result)
}

func (d desk) run(name, arguments string) string {
	return d.use(d.tools.Get(name).Run, rand.Text(), name, arguments)
}

func (d desk) wants(name, arguments, want string) {
	d.Helper()
	if got := d.run(name, arguments); !strings.Contains(got, want) {
		d.Errorf("%s %s: got %s, want %s", name, arguments, got, want)
	}
}

func (d desk) everything() string {
	return d.run("find_orders", `{}`) + d.run("daily_sales", `{}`) + d.run("get_order", `{"order_id":1003}`) +
		d.run("get_balances", `{}`) + d.run("list_staff", `{}`) + d.run("list_saved", `{}`)
}

func TestReads(t *testing.T) {
	d := open(t, t.TempDir())
	for _, tt := range [][3]string{
		{"get_order", `{"order_id":1010}`, `"paid":89.00,"refunded":89.00,"refundable":0.00`},
		{"get_order", `{"order_id":9007199254740993}`, "there is no order 9007199254740993"},
		{"find_orders", `{"customer":"alice","status":"cancelled"}`, `[{"order_id":1007,"customer":"Alice Chen","item":"USB-C cable","status":"cancelled","paid":0.00}]`},
		{"find_orders", `{"customer":"王"}`, `[{"order_id":1002`},
		{"find_orders", `{"customer":"%' OR 1 --"}`, `[]`},
		{"daily_sales", `{"days":3}`, `"sales":3280.00,"refunds":89.00}]`},
		{"search_help", `{"query":"How do Returns work?"}`, `[{"title":"Refunds"`},
		{"search_help", `{"query":"快递要几天"}`, `[{"title":"配送"`},
		{"search_help", `{"query":"zebra"}`, `[]`},
		{"get_weather", `{"city":"上海"}`, `{"city":"上海","country":"中国","conditions":"snow","temperature_c":0,"wind_kmh":11.2,`},
		{"get_weather", `{"city":"Gap"}`, "error: the weather service has no reading"},
		{"get_weather", `{"city":"A&count=9"}`, "error: no place called"},
		{"get_weather", `{"city":"Garbled"}`, "could not be read"},
		{"get_weather", `{"city":"Down"}`, "error: the weather service answered 503"},
	} {
		d.wants(tt[0], tt[1], tt[2])
	}
}

func TestAWriteDoesWhatItsPreviewSaysOnce(t *testing.T) {
	for _, tt := range [][4]string{
		{"refund_order", `{"order_id":1001,"amount":0.1}`, `"refunded":0.00,"refundable":299.00`, `"status":"delivered","refunded":0.10,"refundable":298.90`},
		{"refund_order", `{"order_id":1001,"amount":2.99e2}`, `"status":"delivered"`, `"status":"refunded","refunded":299.00`},
		{"change_address", `{"order_id":1003,"address":"柳岸路 9 号"}`, "Harbour Street", "柳岸路 9 号"},
		{"transfer_money", `{"from":"reserve","to":"marketing","amount":37.25}`, `"reserve":250000.00`, `{"marketing":12037.25,"reserve":249962.75}`},
		{"delete_record", `{"kind":"order","id":1007}`, "on_file", `"name":"USB-C cable","state":"deleted"`},
		{"change_permission", `{"name":"sam","permission":"editor"}`, "viewer", `{"name":"Sam","permission":"editor"}`},
	} {
		d, name, arguments := open(t, t.TempDir()), tt[0], tt[1]
		start := d.everything()
		sides := tool.Members(jsontext.Value(d.use(d.tools.Get(name).Preview, "c1", name, arguments)))
		if len(sides) != 2 || !strings.Contains(string(sides[0].Value), tt[2]) || d.everything() != start {
			t.Fatalf("%s: the preview is wrong, or changed the shop: %s", name, sides)
		}
		first := d.use(d.tools.Get(name).Run, "c1", name, arguments)
		changed := d.everything()
		if first != string(sides[1].Value) || !strings.Contains(first, tt[3]) || changed == start {
			t.Errorf("%s: previewed %s, got %s", name, sides[1].Value, first)
		}
		if again := d.use(d.tools.Get(name).Run, "c1", name, arguments); again != first || d.everything() != changed {
			t.Errorf("%s: a repeat gave %s, or changed the shop", name, again)
		}
	}
}

func TestARefusalReadsTheSameInPreviewAndRun(t *testing.T) {
	d := open(t, t.TempDir())
	start := d.everything()
	for _, tt := range [][3]string{
		{"refund_order", `{"order_id":1001,"amount":299.01}`, "only ¥299.00 left"},
		{"refund_order", `{"order_id":1010,"amount":1}`, "nothing left"},
		{"refund_order", `{"order_id":1,"amount":1}`, "no order 1"},
		{"refund_order", `{"order_id":1001,"amount":1.005}`, "amount: "},
		{"refund_order", `{"order_id":1001,"amount":-1}`, "amount: "},
		{"refund_order", `{"order_id":1001,"amount":1e30}`, "amount: "},
		{"change_address", `{"order_id":1004,"address":"x"}`, "already shipped"},
		{"change_address", `{"order_id":1003,"address":" "}`, "blank"},
		{"transfer_money", `{"from":"reserve","to":"reserve","amount":1}`, "the same"},
		{"transfer_money", `{"from":"marketing","to":"reserve","amount":12000.01}`, "only ¥12000.00"},
		{"delete_record", `{"kind":"order","id":1001}`, "has payments"},
		{"delete_record", `{"kind":"customer","id":1}`, "has orders"},
		{"delete_record", `{"kind":"customer","id":99}`, "no customer 99"},
		{"change_permission", `{"name":"Nora","permission":"viewer"}`, "only manager"},
		{"change_permission", `{"name":"Zed","permission":"viewer"}`, "nobody"},
	} {
		ran, previewed := d.run(tt[0], tt[1]), d.use(d.tools.Get(tt[0]).Preview, "c1", tt[0], tt[1])
		if ran != previewed || !strings.HasPrefix(ran, "error: ") || !strings.Contains(ran, tt[2]) {
			t.Errorf("%s %s: ran %s, previewed %s", tt[0], tt[1], ran, previewed)
		}
	}
	if d.everything() != start {
		t.Error("a refused call changed the shop")
	}
}

func TestRefundsAtOnceNeverExceedThePayment(t *testing.T) {
	d := open(t, t.TempDir())
	var group sync.WaitGroup
	var paid atomic.Int32
	for range 8 {
		group.Go(func() {
			if !strings.HasPrefix(d.run("refund_order", `{"order_id":1001,"amount":100}`), "error") {
				paid.Add(1)
			}
		})
	}
	group.Wait()
	d.wants("get_order", `{"order_id":1001}`, `"refundable":99.00`)
	if paid.Load() != 2 {
		t.Errorf("%d refunds succeeded", paid.Load())
	}
}

func TestLightWritesArePersonalAndCanBeUndone(t *testing.T) {
	d := open(t, t.TempDir())
	other := d
	other.user.Name = "bob"
	for _, tt := range [][3]string{{"save_draft", `{"text":"您好"}`, "您好"}, {"add_favourite", `{"order_id":1004}`, "1004"}} {
		name, arguments := tt[0], jsontext.Value(tt[1])
		for step := range 4 { // do, undo, redo, undo
			result := d.run(name, string(arguments))
			if listed := d.run("list_saved", `{}`); strings.Contains(listed, tt[2]) != (step%2 == 0) {
				t.Fatalf("after %s gave %s: %s", name, result, listed)
			}
			undo := d.tools.Get(name).Undo
			name = undo.Tool
			arguments, _ = undo.For(arguments, jsontext.Value(result))
			if step == 0 {
				other.wants("list_saved", `{}`, `{"drafts":[],"favourites":[]}`)
				other.wants(name, string(arguments), "error: ")
			}
		}
	}
	d.run("add_favourite", `{"order_id":1007}`)
	d.wants("add_favourite", `{"order_id":1007}`, "already a favourite")
	d.wants("delete_record", `{"kind":"order","id":1007}`, "deleted")
	d.wants("list_saved", `{}`, `"favourites":[]`)
}

func TestTheFileIsPrivateAndSeededOnce(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "我的 data #1 100%")
	d := open(t, dir)
	d.wants("delete_record", `{"kind":"customer","id":7}`, "deleted")
	d.shop.Close()
	open(t, dir).wants("delete_record", `{"kind":"customer","id":7}`, "no customer 7")
	info, err := os.Stat(filepath.Join(dir, "shop.db"))
	if err != nil || info.Size() == 0 || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("shop.db: %v, %v", info, err)
	}
}

func TestRules(t *testing.T) {
	d := open(t, t.TempDir())
	rules, err := policy.Compile(d.shop.Rules())
	if err != nil {
		t.Fatal(err)
	}
	fourEyes := policy.Hold{Approvers: []string{shop.Finance}, Quorum: 2, ExcludeRequester: true}
	for _, tt := range []struct {
		tool, arguments string
		hold            policy.Hold
		denied          bool
	}{
		{"refund_order", `{"amount":299.00}`, policy.Hold{}, false},
		{"refund_order", `{"amount":5000}`, fourEyes, false},
		{"transfer_money", `{"amount":2000.01}`, fourEyes, false},
		{"transfer_money", `{"amount":9000000}`, policy.Hold{}, true},
		{"change_address", `{}`, policy.Hold{Approvers: []string{policy.Requester}, GrantSeconds: 3600}, false},
	} {
		args, _ := tool.ParseArguments([]byte(tt.arguments))
		got := rules.Judge(policy.Subject{Tool: tt.tool, Level: d.tools.Get(tt.tool).Level, Arguments: args.Values, User: d.user})
		if got.Level != policy.L3 || !got.Hold.Equal(tt.hold) || (got.Deny != "") != tt.denied {
			t.Errorf("%s %s: %+v", tt.tool, tt.arguments, got)
		}
	}
}

func TestEveryToolIsWordedInBothLanguages(t *testing.T) {
	for _, each := range open(t, t.TempDir()).tools.All() {
		texts := map[string]tool.Text{"the summary": each.Display.Summary, "an example": {}}
		for _, example := range each.Examples {
			texts["an example"][example.Language] = example.Phrase
		}
		for _, part := range tool.Members(each.Parameters) {
			for _, property := range tool.Members(part.Value) {
				texts[property.Name] = each.Display.Fields[property.Name].Label
			}
		}
		for what, text := range texts {
			if text["en"] == "" || text["zh"] == "" {
				t.Errorf("%s: %s lacks a language", each.Name, what)
			}
		}
	}
}
