package offline_test

import (
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/countersign-dev/countersign/examples/shop"
	"github.com/countersign-dev/countersign/orchestrator/model"
	"github.com/countersign-dev/countersign/orchestrator/model/offline"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

var admin = policy.User{Name: "admin", Role: policy.RoleAdmin}

func shopTools(t testing.TB) *tool.Set {
	t.Helper()
	noWeather := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(noWeather.Close)
	s, err := shop.Open(t.Context(), t.TempDir(), shop.Options{WeatherURL: noWeather.URL, GeocodingURL: noWeather.URL})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	tools, err := tool.NewSet("shop", s.Tools()...)
	if err != nil {
		t.Fatal(err)
	}
	return tools
}

func answer(t testing.TB, tools *tool.Set, history ...model.Message) model.Message {
	t.Helper()
	m := model.Message{Role: model.Assistant}
	reply, err := offline.New().Stream(t.Context(), model.Request{Messages: history, Tools: tools.All()}, func(p model.Part) { m.Text += p.Text })
	if err != nil {
		t.Fatal(err)
	}
	m.Calls = reply.Calls
	return m
}

func user(text string) model.Message { return model.Message{Role: model.User, Text: text} }

func written(calls []model.Call) string {
	var lines []string
	for _, c := range calls {
		lines = append(lines, c.Tool+c.Arguments)
	}
	return strings.Join(lines, " ")
}

// turn plays a message to its end, running reads and previewing or running writes.
func turn(t testing.TB, tools *tool.Set, message string) (calls []model.Call, said string) {
	t.Helper()
	history := []model.Message{user(message)}
	for range 3 {
		reply := answer(t, tools, history...)
		history, calls, said = append(history, reply), append(calls, reply.Calls...), said+reply.Text
		if len(reply.Calls) == 0 {
			return calls, said
		}
		for _, c := range reply.Calls {
			called, status := tools.Get(c.Tool), "invalid"
			handler := called.Run
			if called.Preview != nil {
				handler = called.Preview
			}
			var result jsontext.Value
			args, err := called.Accept([]byte(c.Arguments), admin)
			if err == nil {
				status = "error"
				result, err = handler(t.Context(), tool.Call{ID: rand.Text(), User: admin, Arguments: args})
			}
			if err != nil {
				result = tool.JSON(map[string]string{"call_status": status, "error": err.Error()})
			}
			history = append(history, model.Message{Role: model.Result, Text: string(result)})
		}
	}
	t.Fatalf("%q never ends: %s", message, written(calls))
	return nil, ""
}

func TestEveryExampleOfTheShopReachesItsTool(t *testing.T) {
	tools := shopTools(t)
	samples := map[string][2]string{
		"order_id": {"1003", "1003"}, "amount": {"¥37.25", "37.25元"}, "reason": {"it broke", "破损"}, "address": {"9 Willow Road, Suzhou", "柳岸路 9 号"},
		"customer": {"Alice Chen", "王芳"}, "status": {"shipped", "已发货"}, "days": {"7", "7"}, "query": {"refund", "退款"}, "city": {"New York", "上海"},
		"from": {"reserve", "备用金账户"}, "to": {"marketing", "营销账户"}, "name": {"Sam", "小周"}, "permission": {"editor", "编辑"},
		"kind": {"order", "订单"}, "id": {"1007", "1007"}, "text": {"Sorry, and thanks.", "您好，抱歉。"}, "draft_id": {"1", "1"},
	}
	for _, each := range tools.All() {
		for _, example := range each.Examples {
			language := map[string]int{"zh": 1}[example.Language]
			message := regexp.MustCompile(`\{\w+\}`).ReplaceAllStringFunc(example.Phrase, func(name string) string {
				return samples[strings.Trim(name, "{}")][language]
			})
			for _, message := range []string{message, example.Starter} {
				if message == "" {
					continue
				}
				calls, said := turn(t, tools, message)
				if len(calls) == 0 || calls[len(calls)-1].Tool != each.Name {
					t.Errorf("%q gave %q, not %s", message, written(calls), each.Name)
				} else if _, err := each.Accept([]byte(calls[len(calls)-1].Arguments), admin); err != nil {
					t.Errorf("%q: %v", message, err)
				}
				// Both starters for a favourite name one order, so the second finds it there already.
				if message == example.Starter && each.Level != tool.L2 && !strings.HasPrefix(said, [2]string{"Done", "已完成"}[language]) {
					t.Errorf("the starter %q ended with %q", message, said)
				}
			}
		}
	}
}

func TestMessages(t *testing.T) {
	tools := shopTools(t)
	const read = `get_order{"order_id":1001}`
	for message, want := range map[string]string{
		"Refund order 1001":                        read + ` refund_order{"order_id":1001,"amount":299.00}`,
		"  please REFUND the order #1001, thanks!": read + ` refund_order{"order_id":1001,"amount":299.00}`,
		"请帮我给 订单１００１ 退款，谢谢。":                       read + ` refund_order{"order_id":1001,"amount":299.00}`,
		"Refund order 4":                           `get_order{"order_id":4}`,
		"refund ￥1,299.50 on order 1002":           `refund_order{"amount":1299.50,"order_id":1002}`,
		"refund order 1001, 50 yuan":               `refund_order{"order_id":1001,"amount":50}`,
		"refund order 1001 -50":                    `refund_order{"order_id":1001,"amount":-50}`,
		"订单1001退款０．１０元":                            `refund_order{"order_id":1001,"amount":0.10}`,
		"refund order 1001 .5":                     "",
		"订单1001退款5万":                               "",
		"don't refund order 1001":                  "",
		"不要给订单1001退款":                              "",
		"yes":                                      "",
		"确认":                                       "",
		"":                                         "",
		"ｓｈｏｗ　ｏｒｄｅｒ　9007199254740993？":                                    `get_order{"order_id":9007199254740993}`,
		"查一下订单 1001":                                                      read,
		"Show me order 1001 and show order 1001":                          read,
		"show order 1001 and weather in Trinidad and Tobago; daily sales": read + ` get_weather{"city":"Trinidad and Tobago"} daily_sales{}`,
		"查看订单1001，并且收藏订单1004":                                             read + ` add_favourite{"order_id":1004}`,
		"查看已发货的订单":                                                        `find_orders{"status":"shipped"}`,
		"查一下上海的天气":                                                        `get_weather{"city":"上海"}`,
		"What’s the weather in The Hague?":                                `get_weather{"city":"The Hague"}`,
		"保存草稿：您好，已退款！":                                                    `save_draft{"text":"您好，已退款！"}`,
		"Save a draft: Sorry and \"thanks\".\nAnn":                        `save_draft{"text":"Sorry and \"thanks\".\nAnn"}`,
		`/refund_order order_id=1001 amount=0.10 reason="a \"b\" and c"`:  `refund_order{"order_id":1001,"amount":0.10,"reason":"a \"b\" and c"}`,
		`/save_draft text=007`:                                            `save_draft{"text":"007"}`,
		`/get_order order_id=abc`:                                         `get_order{"order_id":"abc"}`,
		`/list_staff`:                                                     `list_staff{}`,
		`/get_order 1001`:                                                 "",
		`/save_draft text="open`:                                          "",
		`/nothing a=1`:                                                    "",
	} {
		calls, said := turn(t, tools, message)
		if got := written(calls); got != want || said == "" {
			t.Errorf("%q: got %s, want %s; said %q", message, got, want, said)
		}
	}
}

func TestWhatItSays(t *testing.T) {
	tools := shopTools(t)
	for message, want := range map[string]string{
		"hello":                     "\n- Refund order 1001\n",
		"你好":                        "\n- 给订单 1001 退款\n",
		"find orders for 赵六":        "Done: Find orders. Nothing was found.",
		"show order 1001 and dance": "I did not understand “dance”",
		"refund order 1010":         "cannot use what I looked up: Refundable ¥0.00.",
		"refund order 4":            "Failed: Read order 4. Reason: there is no order 4",
		"给订单1001退款":                 "已完成：为订单 1001 退款 ¥299.00。",
	} {
		if _, said := turn(t, tools, message); !strings.Contains(said, want) {
			t.Errorf("%q: said %q, want %q", message, said, want)
		}
	}
}

func TestOutcomesAreToldTruthfullyAndNeverRepeated(t *testing.T) {
	tools := shopTools(t)
	ask := user("refund 50 on order 1001")
	proposed := answer(t, tools, ask)
	for outcome, want := range map[string]string{
		`"ok","edited_by":"olga","changes":[{"field":"amount","from":50,"to":0.10}],"result":{}`: "Done: Refund ¥0.10 on order 1001. olga changed Amount from ¥50.00 to ¥0.10.",
		`"rejected","error":"This call was rejected.","by":"olga","reason":"![x](y)\n# no"`:      `Rejected, so not run: Refund ¥50.00 on order 1001. Decided by olga. Reason: !\[x\](y) # no`,
		`"denied","error":"Too large."`: "Not allowed, so not run: Refund ¥50.00 on order 1001. Reason: Too large.",
		`"ok","edited_by":"olga","changes":[{"field":"reason","to":"Torn"}],"result":{}`: "Done: Refund ¥50.00 on order 1001. olga set Reason to Torn.",
		`"expired"`:   "Nobody decided in time",
		`"unknown"`:   "This may or may not have happened",
		`"cancelled"`: "Cancelled",
		`"novel"`:     "I cannot tell",
	} {
		direct := answer(t, tools, ask, proposed, model.Message{Role: model.Result, Text: `{"call_status":` + outcome + `}`})
		history := []model.Message{ask, proposed, {Role: model.Result, Text: `{"call_status":"pending"}`}, user("yes")}
		waiting := answer(t, tools, history...)
		late := answer(t, tools, append(history, waiting, model.Message{
			Role: model.Notice, Text: "[tool data]\n" + `{"tool":"refund_order","arguments":{"order_id":1001,"amount":50},"call_status":` + outcome + `}`,
		})...)
		if !strings.HasPrefix(direct.Text, want) || late.Text != direct.Text || !strings.HasPrefix(waiting.Text, "Still waiting") {
			t.Errorf("%s: said %q, %q and %q", outcome, direct.Text, waiting.Text, late.Text)
		}
		if len(direct.Calls)+len(waiting.Calls)+len(late.Calls) > 0 {
			t.Errorf("%s: the call was made again", outcome)
		}
	}
}

func TestAnEarlierSuccessIsNotGivenAsTheAnswer(t *testing.T) {
	notice := model.Message{Role: model.Notice, Text: "[tool data]\n" + `{"tool":"add_favourite","arguments":{"order_id":1004},"call_status":"ok"}`}
	if reply := answer(t, shopTools(t), notice, user("show order 1001")); reply.Text != "" || len(reply.Calls) != 1 {
		t.Errorf("said %q, and made %d calls", reply.Text, len(reply.Calls))
	}
}

func TestToolsWithoutExamplesAreOfferedAsCommands(t *testing.T) {
	tools, err := tool.NewSet("test", tool.Tool{
		Name: "ping", Run: shopTools(t).Get("list_staff").Run,
		Parameters: jsontext.Value(`{"required":["loud"],"properties":{"loud":{"type":["boolean","null"]},"tags":{"type":"array"}}}`),
	})
	if err != nil {
		t.Fatal(err)
	}
	if said := answer(t, tools, user("hello")).Text; !strings.HasSuffix(said, "- /ping loud=…") {
		t.Errorf("said %q", said)
	}
	if got := written(answer(t, tools, user(`/ping loud=TRUE tags='["a b"]'`)).Calls); got != `ping{"loud":true,"tags":["a b"]}` {
		t.Errorf("got %s", got)
	}
}

func TestPageContextIsNoPartOfTheRequest(t *testing.T) {
	tools := shopTools(t)
	const message = "Refund 5 on order 1002"
	got, want := answer(t, tools, user(message+model.PageContext+`{"page":"订单"}`)), answer(t, tools, user(message))
	if got.Text != want.Text || len(got.Calls) != 1 || written(got.Calls) != written(want.Calls) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestNumbersKeepTheirDigits(t *testing.T) {
	tools := shopTools(t)
	rapid.Check(t, func(rt *rapid.T) {
		amount := rapid.StringMatching(`(0|[1-9][0-9]{0,24})(\.[0-9]{1,12})?`).Draw(rt, "amount")
		form := rapid.SampledFrom([]string{"refund order 1001 for ¥%.", "订单1001退款%元", "/refund_order order_id=1001 amount=%"}).Draw(rt, "form")
		if got := written(answer(t, tools, user(strings.Replace(form, "%", amount, 1))).Calls); got != `refund_order{"order_id":1001,"amount":`+amount+`}` {
			rt.Fatalf("got %s", got)
		}
	})
}

func TestAnyMessageGetsAnAnswer(t *testing.T) {
	tools := shopTools(t)
	word := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"weather in ", "order ", "1001", " and ", "；", "天气", "保存草稿", "/save_draft text=", `"`, "\xff", "，"}))
	rapid.Check(t, func(rt *rapid.T) {
		reply := answer(t, tools, user(strings.Join(rapid.SliceOfN(word, 0, 8).Draw(rt, "words"), "")))
		if reply.Text == "" && len(reply.Calls) == 0 {
			rt.Fatal("no answer")
		}
	})
}

func BenchmarkPlan(b *testing.B) {
	tools := shopTools(b)
	for name, message := range map[string]string{"usual": "Refund order 1001", "long": strings.Repeat("查询上海天气"+strings.Repeat("x", 380)+"；", 10)} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				answer(b, tools, user(message))
			}
		})
	}
}
