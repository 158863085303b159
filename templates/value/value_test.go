package value

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/a-h/templ"
	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

func html(t testing.TB, c templ.Component) string {
	t.Helper()
	var out strings.Builder
	if err := c.Render(t.Context(), &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func wantAll(t *testing.T, markup string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if unwanted, not := strings.CutPrefix(part, "!"); strings.Contains(markup, unwanted) == not {
			t.Errorf("want %q in %.3000s", part, markup)
		}
	}
}

var prices = Options{Route: "/calls/c", Display: tool.Display{Fields: map[string]tool.Field{
	"price": {Label: tool.Text{"en": "Price", "zh": "价格"}, Currency: "CNY", Minor: true},
}}}

func TestMoneyIsExact(t *testing.T) {
	for _, tt := range []struct {
		currency  string
		minor     bool
		raw, want string
	}{
		{"CNY", true, `2500`, "¥25.00"},
		{"CNY", false, `5000`, "¥5,000.00"},
		{"CNY", false, `-123456.5`, "-¥123,456.50"},
		{"CNY", false, `0.005`, "¥0.005"},
		{"CNY", false, `5e3`, "¥5,000.00"},
		{"CNY", true, `9007199254740993123`, "¥90,071,992,547,409,931.23"},
		{"USD", false, `"10.99"`, "US$10.99"},
		{"JPY", true, `2500`, "JP¥2,500"},
		{"KWD", true, `2500`, "KWD2.500"},
		{"CNY", false, `"free"`, "free"},
		{"CNY", false, `1e300`, "1e300"},
		{"", false, `0.10`, "0.10"},
	} {
		if got := (tool.Field{Currency: tt.currency, Minor: tt.minor}).Format(jsontext.Value(tt.raw), "en"); got != tt.want {
			t.Errorf("%+v: got %s", tt, got)
		}
	}
}

func TestVisible(t *testing.T) {
	for _, ordinary := range []string{"王芳\u3000ok\r\n\tx", "👨\u200d👩\u200d👧 ❤\ufe0f 1\ufe0f\u20e3 👩🏽\u200d⚕\ufe0f 🏳\ufe0f\u200d🌈", "🏴" + flagTags[1], "שלום"} {
		if got := Visible(ordinary); got != ordinary {
			t.Errorf("%q became %q", ordinary, got)
		}
	}
	for text, want := range map[string]string{
		"a\u202eb":              "a⟨U+202E⟩b",
		"1\u200d0\ufe0f":        "1⟨U+200D⟩0⟨U+FE0F⟩",
		"❤\ufe0f\ufe0f":         "❤\ufe0f⟨U+FE0F⟩",
		"🏴\U000E0068\U000E007F": "🏴⟨U+E0068⟩⟨U+E007F⟩",
		"a\rb\x00\u3164":        "a⟨U+000D⟩b⟨U+0000⟩⟨U+3164⟩",
	} {
		if got := Visible(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestResults(t *testing.T) {
	for result, want := range map[string][]string{
		`[{"id":9007199254740993,"price":2500},{"note":"<b>"}]`: {"<table>", ">Price</th>", "9007199254740993", "¥25.00", "&lt;b&gt;", "2 rows", "result.csv?at="},
		`{"a/b":[{"x":1}]}`:                                         {"result.csv?at=%2Fa~1b"},
		`{"a":null,"b":"","c":[],"d":true}`:                         {"<dl", ">null<", "empty text", ">none<", "Yes"},
		`[{"type":"image","mimeType":"image/png","data":"AAAA"}]`:   {`<img src="/calls/c/image?at=%2F0"`, "!AAAA"},
		`{"type":"image","mimeType":"image/svg+xml","data":"AAAA"}`: {"!<img"},
		`[1,{"a":2}]`: {"<ul>", "!<table>"},
	} {
		wantAll(t, html(t, Result(jsontext.Value(result), nil, prices)), want...)
	}
}

func TestPreviews(t *testing.T) {
	for preview, want := range map[string][]string{
		`{"before":{"id":1,"price":100,"a":{"b":1}},"after":{"id":1,"price":200,"a":{"b":2},"new":3}}`: {
			"<del><bdi>¥1.00", "<ins><bdi>¥2.00", "a › b", "<ins><bdi>3", "<td><bdi>1</bdi></td><td><bdi>1</bdi></td>",
		},
		`{"before":{"id":7},"after":null}`:                                       {"<del><bdi>7", "!<ins>"},
		`{"before":"a","after":"b"}`:                                             {"<del><bdi>a", "<ins><bdi>b"},
		`{"rows_affected":1,"before":[{"id":5,"n":1}],"after":[{"id":5,"n":2}]}`: {"rows_affected", "<del><bdi>1", "<ins><bdi>2", "!<del><bdi>5"},
		`{"rows_affected":1,"before":[{"id":5}],"after":[]}`:                     {`data-side="before"`, "no rows"},
		`{"fee":3}`: {"<dl", "!<table>"},
	} {
		wantAll(t, html(t, Preview(jsontext.Value(preview), prices)), want...)
	}
}

func TestCharts(t *testing.T) {
	o := prices
	for kind, mark := range map[string]string{"bar": "<rect", "line": "<circle"} {
		o.Display.Chart = &tool.Chart{Kind: kind, Rows: "rows", X: "day", Y: []string{"price", "missing"}}
		for _, rows := range []string{`{"day":"Mon","price":2500},{"day":"Tue","price":-100},{"price":null}`, `{"day":"Mon","price":0}`} {
			wantAll(t, html(t, Result(jsontext.Value(`{"rows":[`+rows+`]}`), nil, o)), `role="img"`, "Price by day", mark, "<table>", "!NaN", "!Inf")
		}
		wantAll(t, html(t, Result(jsontext.Value(`{"rows":[{"price":"NaN"}]}`), nil, o)), "!<figure")
	}
}

func TestAToolsOwnViewMayFail(t *testing.T) {
	result := jsontext.Value(`{"total":42}`)
	own := func(jsontext.Value) tool.Component { return templ.Raw("<output>") }
	wantAll(t, html(t, Result(result, own, prices)), "<output>", "!42")
	for _, broken := range []func(jsontext.Value) tool.Component{
		func(jsontext.Value) tool.Component { panic("broken") },
		func(jsontext.Value) tool.Component { return nil },
		func(jsontext.Value) tool.Component {
			return templ.ComponentFunc(func(_ context.Context, w io.Writer) error {
				_, _ = io.WriteString(w, "<output>")
				return errors.New("broken")
			})
		},
	} {
		wantAll(t, html(t, Result(result, broken, prices)), "42", "!<output>")
	}
}

func largeResults() map[string]jsontext.Value {
	var sparse []string
	for i := range 200_000 {
		sparse = append(sparse, fmt.Sprintf(`{"key%d":"some text"}`, i))
	}
	return map[string]jsontext.Value{
		"records": jsontext.Value(`[` + strings.Repeat(`{"id":1,"name":"some customer"},`, 160_000) + `{}]`),
		"sparse":  jsontext.Value(`[` + strings.Join(sparse, ",") + `]`),
		"text":    tool.String(strings.Repeat("长文本 ", 500_000)),
	}
}

func TestLargeResultsStaySmallInAChat(t *testing.T) {
	for name, result := range largeResults() {
		markup := html(t, templ.Join(Result(result, nil, prices), Raw("JSON", result, prices)))
		if wantAll(t, markup, `href="/calls/c/result"`, "!\uFFFD", "!<bdi>…"); len(markup) > 100<<10 {
			t.Errorf("%s: %d bytes of markup", name, len(markup))
		}
	}
}

func BenchmarkLargeResult(b *testing.B) {
	for name, result := range largeResults() {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				html(b, Result(result, nil, prices))
			}
		})
	}
}

func TestCSV(t *testing.T) {
	file, ok := CSV(jsontext.Value(`{"rows":[{"id":9007199254740993,"=x":"=1+1","price":-2500},{"id":2,"name":"王芳","price":null}]}`), "/rows", prices.Display, "zh")
	rows, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(string(file), "\uFEFF"))).ReadAll()
	if got := fmt.Sprintf("%q", rows); !ok || err != nil || got != `[["id" "'=x" "价格" "name"] ["9007199254740993\t" "'=1+1" "-25.00" ""] ["2" "" "" "王芳"]]` {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestAnyTextStaysText(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		text := tool.String("<x-bad>" + rapid.String().Draw(r, "text"))
		record := string(tool.Object([]tool.Member{{Name: tool.Plain(text), Value: text}}))
		source := jsontext.Value(`{"before":[` + record + `],"after":` + rapid.SampledFrom([]string{record, "[]", "null", "[{}]", string(text)}).Draw(r, "after") + `}`)
		markup := html(t, templ.Join(Preview(source, prices), Result(source, nil, prices), Raw("JSON", source, prices)))
		if strings.Contains(markup, "<x-bad>") || Visible(markup) != markup {
			r.Fatal(markup)
		}
	})
}
