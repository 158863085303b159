package openai

import (
	"context"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/countersign-dev/countersign/orchestrator/model"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// assemble plays a stream once, without retries or a server.
func assemble(m *Model, stream io.Reader) *outcome {
	defer swapTransport(canned(func() io.Reader { return stream }))()
	o := &outcome{drafts: map[int]string{}}
	reply := &assembly{emit: o.take, author: m.author}
	if failed := m.attempt(context.Background(), nil, quirks(m.learned.Load()), reply); failed != nil {
		o.err = failed.public(m.secrets)
	} else {
		o.Reply = reply.result(nil)
	}
	return o
}

func TestStreams(t *testing.T) {
	const first, second, a1, b2 = `"index":0,"id":"x",`, `"index":1,"id":"y",`, `{"a":1}`, `{"b":2}`
	const more = `"index":0,`
	padded := func(text, filler string) string {
		return strings.Replace(say(text), "}\n", `,"obfuscation":"`+filler+"\"}\n", 1)
	}
	var flood string
	for i := range maxCalls + 1 {
		flood += piece(fmt.Sprintf(`"index":%d,`, i), "f", "")
	}
	for name, tt := range map[string]struct {
		stream, text, reasoning, calls, early, err string
		truncated                                  bool
	}{
		"BOM and CRLF":         {stream: "\ufeff" + strings.ReplaceAll(say("a")+say("b")+done, "\n", "\r\n"), text: "ab"},
		"no blank lines":       {stream: strings.ReplaceAll(say("a")+say("b")+done, "\n\n", "\n"), text: "ab"},
		"empty and multi-line": {stream: "data:\n\nevent: ping\ndata: 1\n\nid: 7\ndata: {\"choices\":\ndata: [{\"delta\":{\"content\":\"a\"}}]}\n\n" + done, text: "a"},
		"finish reason alone":  {stream: say("a") + strings.TrimSpace(finish("stop")), text: "a"},
		"neither ending":       {stream: say("a"), text: "a", err: "ended before"},
		"cut inside a line":    {stream: say("a") + finish("stop") + `data: {"choi`, text: "a", err: "could not be read"},
		"nothing after DONE":   {stream: say("a") + done + say("b"), text: "a"},
		"padded chunks":        {stream: padded("a", "x") + padded("b\n", "") + padded(`"`, "Yz9") + done, text: "ab\n\""},
		"more than text":       {stream: say("a") + delta(`"content":"b","reasoning":"c"`) + done, text: "ab", reasoning: "c"},
		"plain JSON": {
			stream: "{\n \"choices\": [{\"message\": {\n\n\"content\": \"a\", \"tool_calls\": [\n{\"function\":{\"name\":\"f\"}},\n{\"function\":{\"name\":\"f\",\"arguments\":{\"a\":1}}}]}}]\n}",
			text:   "a", calls: "f{} f" + a1,
		},
		"plain JSON error":    {stream: errorBody("Bad thing"), err: "Bad thing"},
		"a web page":          {stream: "<html>\n<p>Sign in</p>", err: "base_url"},
		"error line":          {stream: `error: {"code":400,"message":"exceeds the context size"}` + "\n\n" + done, err: "too long for the model"},
		"string error":        {stream: ": hi\n\n" + `data: {"error":"Bad thing"}` + "\n\n" + done, err: "Bad thing"},
		"plain error event":   {stream: "event: error\ndata: Bad thing\n\n" + done, err: "Bad thing"},
		"array error":         {stream: "data: [" + errorBody("Bad thing") + "]\n\n" + done, err: "Bad thing"},
		"null error":          {stream: `data: {"error":null,"choices":[{"delta":{"content":"a"}}]}` + "\n\n" + done, text: "a"},
		"long text":           {stream: say("a") + finish("length") + done, text: "a", truncated: true},
		"length with a call":  {stream: piece(first, "f", a1) + finish("length") + piece(second, "g", b2) + finish("stop") + done, err: "output limit"},
		"unknown reason":      {stream: piece(first, "f", a1) + finish("sensitive") + piece(second, "g", b2) + done, err: "sensitive"},
		"stop on every chunk": {stream: piece(first, "f", `{"a"`) + finish("stop") + piece(more, "", `:1}`) + finish("stop"), calls: "f" + a1},
		"early calls":         {stream: piece(first, "f", a1) + piece(second, "g", b2) + done, calls: "f" + a1 + " g" + b2, early: "f" + a1},
		"odd indexes":         {stream: piece(`"index":-1,`, "f", a1) + piece(`"index":9000000,`, "g", b2) + done, calls: "f" + a1 + " g" + b2, early: "f" + a1},
		"interleaved":         {stream: piece(first, "f", "") + piece(second, "g", "") + piece(more, "", a1) + piece(`"index":1,`, "", b2) + done, calls: "f" + a1 + " g" + b2},
		"a new id each time":  {stream: piece(first, "f", `{"a"`) + piece(`"index":0,"id":"z",`, "", `:1}`) + done, calls: "f" + a1},
		"one index, no ids":   {stream: piece(more, "f", a1) + piece(more, "f", b2) + done, calls: "f" + a1 + " f" + b2, early: "f" + a1},
		"a repeat is no call": {stream: piece(first, "f", a1) + piece(first, "f", a1) + done, calls: "f" + a1 + a1},
		"placeholder":         {stream: piece(first, "f", "{}") + piece(first, "f", `{"a"`) + piece(more, "", ":1}") + done, calls: "f" + a1},
		"spaced placeholder":  {stream: piece(first, "f", "{} ") + piece(more, "", a1) + done, calls: "f" + a1},
		"placeholder emitted": {stream: piece(first, "f", "{}") + piece(second, "g", b2) + piece(more, "", a1) + done, early: "f{}", err: "already finished"},
		"placeholders first":  {stream: piece(first, "f", "{}") + piece(second, "g", "{}") + piece(more, "", a1) + done, calls: "f" + a1 + " g{}"},
		"never reformatted":   {stream: piece(first, "no.such", `{"a": 0.10, "a":`) + piece(second, "g", b2) + done, calls: `no.such{"a": 0.10, "a": g` + b2},
		"grown after release": {stream: piece(first, "f", a1) + piece(second, "g", b2) + piece(more, "", "x") + done, early: "f" + a1, err: "already finished"},
		"thought":             {stream: say("\n<think>a<b</think>\n\nc <think>") + done, reasoning: "a<b", text: "c <think>"},
		"unclosed thought":    {stream: say("<think>a</thi") + done, reasoning: "a</thi"},
		"almost a tag":        {stream: say("<thi") + done, text: "<thi"},
		"reasoning twice":     {stream: delta(`"reasoning":"a","reasoning_content":"a"`) + delta(`"reasoning":"b","reasoning_content":"b"`) + done, reasoning: "ab"},
		"too many calls":      {stream: flood, err: "more than 128"},
		"endless line":        {stream: "data: " + strings.Repeat("x", maxEventBytes+1), err: "piece of the reply"},
		"endless arguments":   {stream: piece(first, "f", "") + strings.Repeat(piece(more, "", strings.Repeat("x", 1<<20)), 9), err: "larger than 8 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			o := assemble(newModel(t, Config{}), strings.NewReader(tt.stream))
			got := []any{o.text, o.reasoning, listed(o.Calls), listed(o.early), o.Truncated, o.err != nil}
			if want := []any{tt.text, tt.reasoning, tt.calls, tt.early, tt.truncated, tt.err != ""}; !reflect.DeepEqual(got, want) {
				t.Errorf("got %#v (%v), want %#v", got, o.err, want)
			}
			contains(t, fmt.Sprint(o.err), tt.err)
		})
	}
}

func TestUsageAndMergedText(t *testing.T) {
	stream := say("a") + say("b") + finish("stop") + `data: {"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":5,` +
		`"prompt_tokens_details":{"cached_tokens":4},"completion_tokens_details":{"reasoning_tokens":2}}}` + "\n\n" + done
	o := assemble(newModel(t, Config{}), strings.NewReader(stream))
	if o.Usage != (model.Usage{Input: 9, Cached: 4, Output: 5, Reasoning: 2}) || o.parts != 1 {
		t.Errorf("got %+v", o)
	}
}

func split(t *rapid.T, text string) (pieces []string) {
	for rest := []rune(text); len(rest) > 0; {
		n := rapid.IntRange(1, min(len(rest), 9)).Draw(t, "runes")
		pieces, rest = append(pieces, string(rest[:n])), rest[n:]
	}
	return pieces
}

func TestAnyChunkingGivesTheSameReply(t *testing.T) {
	m := newModel(t, Config{})
	words := rapid.StringOf(rapid.RuneFrom([]rune("ab <>/{}\"\\\n,:订😀")))
	rapid.Check(t, func(t *rapid.T) {
		thought, text := words.Draw(t, "thought"), "A"+words.Draw(t, "text")
		var stream string
		for _, part := range split(t, "<think>"+thought+"</think>\n"+text) {
			stream += say(part)
		}
		var calls []model.Call
		drafts := map[int]string{}
		for i := range rapid.IntRange(0, 3).Draw(t, "calls") {
			drafts[i] = `{"k":` + string(tool.String(words.Draw(t, "value"))) + `}`
			calls = append(calls, model.Call{ID: fmt.Sprint("c", i), Tool: "f", Arguments: drafts[i]})
			index := rapid.SampledFrom([]string{"", `"index":0,`, fmt.Sprintf(`"index":%d,`, i+1)}).Draw(t, "index")
			stream += piece(fmt.Sprintf(`%s"id":"c%d",`, index, i), "f", "")
			for _, part := range split(t, rapid.SampledFrom([]string{"", "{}"}).Draw(t, "placeholder")+drafts[i]) {
				stream += piece(index, "", part)
			}
		}
		var reads []io.Reader
		for rest := stream + done; rest != ""; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "bytes")
			reads, rest = append(reads, strings.NewReader(rest[:n])), rest[n:]
		}
		o := assemble(m, io.MultiReader(reads...))
		got := []any{o.err, o.text, o.reasoning, o.Calls, o.drafts, listed(o.early)}
		if want := []any{nil, text, thought, calls, drafts, listed(calls[:max(len(calls)-1, 0)])}; !reflect.DeepEqual(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

// FuzzStream checks that no stream panics, depends on how it arrives, or takes back an emitted call.
func FuzzStream(f *testing.F) {
	for _, d := range dialects(f) {
		f.Add(strings.Join(d.Responses[0].Lines, "\n"), false)
	}
	f.Add(responsesStream, true)
	models := map[bool]*Model{false: newModel(f, Config{}), true: newModel(f, Config{API: "responses"})}
	f.Fuzz(func(t *testing.T, stream string, responses bool) {
		whole := assemble(models[responses], strings.NewReader(stream))
		slow := assemble(models[responses], iotest.OneByteReader(strings.NewReader(stream)))
		if whole.fault() != slow.fault() || whole.text != slow.text || !reflect.DeepEqual(whole.Reply, slow.Reply) {
			t.Fatalf("at once %+v, byte by byte %+v", whole, slow)
		}
		if whole.err == nil && len(whole.early) > 0 && (len(whole.early) >= len(whole.Calls) || listed(whole.early) != listed(whole.Calls[:len(whole.early)])) {
			t.Fatalf("emitted %v of %v", whole.early, whole.Calls)
		}
	})
}
