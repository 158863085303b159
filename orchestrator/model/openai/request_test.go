package openai

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/countersign-dev/countersign/orchestrator/model"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// foreign is a history that another model wrote.
func foreign(t *testing.T) model.Request {
	return model.Request{
		System: "Be brief.",
		Tools:  []*tool.Tool{newTool(t, "find", `{"properties":{"at":{"type":"string","format":"uri"},"tags":{"type":"object","additionalProperties":true}}}`)},
		Messages: []model.Message{
			{Role: model.User, Text: "Look", Images: []model.Image{{MediaType: "image/png", Data: []byte("png")}}},
			{Role: model.Assistant, Calls: []model.Call{{ID: "call_abc", Tool: "find", Arguments: `{"at":`}}},
			{Role: model.Result},
			{Role: model.Notice, Text: "Approved."},
			{Role: model.Assistant},
		},
	}
}

func TestDefaultRequest(t *testing.T) {
	m := newModel(t, Config{Parameters: map[string]any{"temperature": 0, "seed": uint64(9007199254740993), "tool_choice": "auto"}})
	contains(t, encoded(m, foreign(t)), `"temperature":0`, `"seed":9007199254740993`, `"tool_choice"`, `"include_usage":true`, "!max_", "!reasoning",
		`"messages":[{"role":"system","content":"Be brief."},`+
			`{"role":"user","content":[{"type":"text","text":"Look"},{"type":"image_url","image_url":{"url":"data:image/png;base64,cG5n"}}]},`+
			`{"role":"assistant","content":"","tool_calls":[{"id":"call_abc","type":"function","function":{"name":"find","arguments":"{}"}}]},`+
			`{"role":"tool","tool_call_id":"call_abc","content":"(empty)"},{"role":"user","content":"Approved."}]}`)
	contains(t, encoded(m, hello), "!tool")
}

func TestQuirksAreLearnedOnce(t *testing.T) {
	for name, tt := range map[string]struct {
		refusal, accepts string
		retries          int
	}{
		"stream options": {"Unrecognized request argument supplied: stream_options", `"stream":true,"tools"`, 1},
		"Mistral ids":    {"Tool call id was call_abc but must be a-z, A-Z, 0-9, with a length of 9.", `"tool_call_id":"[a-zA-Z0-9]{9}"`, 1},
		"Mistral order":  {"Unexpected role 'user' after role 'tool'", `"assistant","content":"[^"]+"},{"role":"user"`, 1},
		"Gemini":         {"Function call is missing a thought_signature in functionCall parts.", `"thought_signature":"skip_thought_signature_validator"`, 1},
		"DeepSeek":       {"Missing `reasoning_content` field in the assistant message at message index 2", `"reasoning_content":""`, 1},
		"Kimi":           {"thinking is enabled but reasoning_content is missing in assistant tool call message", `"reasoning_content":" "`, 2},
		"keywords":       {`Unknown name "additionalProperties" at 'tools[0]'`, `"at":{"type":"string"},"tags":{"type":"object","properties":{}}}`, 1},
		"Responses":      {"Function tools with reasoning_effort are not supported in /v1/chat/completions. Please use /v1/responses instead.", `"input":\[`, 1},
	} {
		picky := func(w http.ResponseWriter, r *http.Request, body string) {
			switch {
			case !regexp.MustCompile(tt.accepts).MatchString(body):
				send(400, errorBody(tt.refusal))(w, r, body)
			case r.URL.Path == "/v1/responses":
				send(200, responsesStream)(w, r, body)
			default:
				sayDone(w, r, body)
			}
		}
		serving(t, name, picky, func(t *testing.T, p *provider) {
			m := newModel(t, Config{})
			first, second := ask(m, foreign(t)), ask(m, foreign(t))
			if first.err != nil || len(first.Retries) != tt.retries || second.text == "" || len(second.Retries) != 0 {
				t.Errorf("got %+v, then %+v", first, second)
			}
			contains(t, encoded(m, foreign(t)), p.bodies[len(p.bodies)-1])
		})
	}
	serving(t, "a change that did not help is forgotten", send(400, errorBody("bad stream_options")), func(t *testing.T, _ *provider) {
		m := newModel(t, Config{})
		ask(m, hello)
		contains(t, encoded(m, hello), "stream_options")
	})
}

func TestEchoes(t *testing.T) {
	call := delta(`"tool_calls":[{"function":{"name":"f"},"extra_content":{"google":{"thought_signature":"s"}}}]`) + done
	detail := func(fields string) string { return delta(`"reasoning_details":[{` + fields + `}]`) }
	for name, tt := range map[string]struct {
		stream string
		want   []string
	}{
		"never renamed":    {delta(`"reasoning":"a"`) + delta(`"reasoning":"b"`), []string{`"reasoning":"ab"`, "!reasoning_content"}},
		"on every message": {delta(`"reasoning_content":"a"`), []string{`"content":"Hi","reasoning_content":""`, `"reasoning_content":"a"`}},
		"even when empty":  {delta(`"reasoning_content":""`), []string{`"reasoning_content":"","tool_calls"`}},
		"no details":       {delta(`"reasoning_details":[]`), []string{`"reasoning_details":[]`}},
		"tags stay out":    {say("<think>a</think>"), []string{"!think", "!reasoning"}},
		"signed blocks": {
			detail(`"type":"reasoning.text","text":"a","signature":null`) + detail(`"type":"reasoning.text","text":"b","signature":"s"`) +
				detail(`"type":"reasoning.encrypted","data":"x"`) + detail(`"type":"reasoning.encrypted","data":"y"`),
			[]string{`[{"type":"reasoning.text","text":"ab","signature":"s"},{"type":"reasoning.encrypted","data":"x"},{"type":"reasoning.encrypted","data":"y"}]`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			earlier := model.Request{Messages: []model.Message{{Role: model.Assistant, Text: "Hi"}}}
			history := assemble(newModel(t, Config{}), strings.NewReader(tt.stream+call)).after(earlier)
			contains(t, encoded(newModel(t, Config{}), history), append(tt.want, `"thought_signature":"s"`, `!"by"`)...)
			for _, other := range []Config{{Model: "other"}, {BaseURL: "http://other.test/v1"}} {
				contains(t, encoded(newModel(t, other), history), "!reasoning", "!extra_content")
			}
		})
	}
	refusal := send(400, errorBody("'messages.1' : property 'reasoning_content' is unsupported"))
	serving(t, "refused back", inTurn(send(200, delta(`"reasoning_content":"a"`)+call), refusal, sayDone), func(t *testing.T, p *provider) {
		m := newModel(t, Config{})
		contains(t, ask(m, ask(m, hello).after(hello)).text+p.bodies[2], "Done.", "!reasoning")
	})
}

func TestHistoryIsPairedAndItsPrefixStable(t *testing.T) {
	m := newModel(t, Config{})
	ids := regexp.MustCompile(`"(?:tool_call_)?id":"([^"]*)"`)
	rapid.Check(t, func(t *rapid.T) {
		request, before := hello, ""
		for range rapid.IntRange(1, 5).Draw(t, "rounds") {
			var o outcome
			for _, id := range rapid.SliceOfN(rapid.SampledFrom([]string{"", "call_0", "call_1"}), 1, 3).Draw(t, "ids") {
				o.Calls = append(o.Calls, model.Call{ID: id, Tool: "old.tool", Arguments: "{}"})
			}
			request = o.after(request)
			body := encoded(m, request)
			uses := map[string]int{}
			for _, match := range ids.FindAllStringSubmatch(body, -1) {
				uses[match[1]]++
			}
			for id, n := range uses {
				if id == "" || n != 2 {
					t.Fatalf("id %q is used %d times in %s", id, n, body)
				}
			}
			if !isJSON([]byte(body)) || !strings.HasPrefix(body, before) || strings.Contains(body, "old.tool") {
				t.Fatalf("%s\ndoes not follow\n%s", body, before)
			}
			before = strings.TrimSuffix(body, "]}")
		}
	})
}

func TestNames(t *testing.T) {
	legal := regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)
	of := func(list ...string) names {
		var request model.Request
		for _, name := range list {
			request.Tools = append(request.Tools, &tool.Tool{Name: name})
		}
		return newNames(request)
	}
	rapid.Check(t, func(t *rapid.T) {
		list := rapid.SliceOfN(rapid.StringOfN(rapid.RuneFrom([]rune("a1._订")), 1, 80, -1), 1, 8).Draw(t, "names")
		for _, name := range list {
			wire := of(list...).wire(name)
			squatted := of(name, wire)
			if !legal.MatchString(wire) || of(list...).registered(wire) != name || wire != of(name).wire(name) ||
				squatted.registered(wire) != wire || squatted.registered(squatted.wire(name)) != name {
				t.Fatalf("%q became %q", name, wire)
			}
		}
	})
	serving(t, "round trip", send(200, piece("", of("订单.查询").wire("订单.查询"), "")+done), func(t *testing.T, _ *provider) {
		contains(t, listed(ask(newModel(t, Config{}), model.Request{Tools: []*tool.Tool{newTool(t, "订单.查询", "")}}).Calls), "订单.查询{}")
	})
}
