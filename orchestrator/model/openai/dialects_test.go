package openai

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/model"
)

// dialect is an invented exchange that shows how a real provider differs from OpenAI.
type dialect struct {
	name      string
	Responses []struct {
		Status  int               `json:"status"`
		Headers map[string]string `json:"headers"`
		Lines   []string          `json:"lines"`
	} `json:"responses"`
	Expect struct {
		Calls []struct {
			Tool      string         `json:"tool"`
			Arguments jsontext.Value `json:"arguments"`
		} `json:"calls"`
		Text    string   `json:"text"`
		Outcome string   `json:"outcome"`
		Next    []string `json:"next_request_contains"`
	} `json:"expect"`
}

func dialects(t testing.TB) (all []dialect) {
	files, _ := filepath.Glob("testdata/*.json")
	for _, file := range files {
		d := dialect{name: filepath.Base(file)}
		if data, _ := os.ReadFile(file); decode(data, &d) != nil {
			t.Fatalf("%s is not a dialect", file)
		}
		all = append(all, d)
	}
	if len(all) == 0 {
		t.Fatal("no dialects in testdata")
	}
	return all
}

func TestDialects(t *testing.T) {
	for _, d := range dialects(t) {
		var answers []answer
		for _, r := range d.Responses {
			answers = append(answers, send(r.Status, strings.Join(r.Lines, "\n"), "Retry-After", r.Headers["Retry-After"]))
		}
		if d.Expect.Outcome != "failed" {
			answers = append(answers, sayDone)
		}
		serving(t, d.name, inTurn(answers...), d.play)
	}
}

func (d dialect) play(t *testing.T, p *provider) {
	m, request := newModel(t, Config{}), hello
	var got, want []model.Call
	var last *outcome
	var said string
	for more := true; more; more = len(last.Calls) > 0 {
		last = ask(m, request)
		request, said, got = last.after(request), said+last.text, append(got, last.Calls...)
	}
	got = slices.DeleteFunc(got, func(c model.Call) bool { return !isJSON([]byte(c.Arguments)) })
	for i := range got {
		got[i].Arguments = string(marshal(jsontext.Value(got[i].Arguments)))
	}
	for _, c := range d.Expect.Calls {
		want = append(want, model.Call{Tool: c.Tool, Arguments: string(marshal(c.Arguments))})
	}
	if listed(got) != listed(want) || strings.TrimSuffix(said, "Done.") != d.Expect.Text {
		t.Errorf("got %s and %q; want %s and %q", listed(got), said, listed(want), d.Expect.Text)
	}
	if d.Expect.Outcome != "any" && (last.fault() != "") != (d.Expect.Outcome == "failed") {
		t.Errorf("ended with %v, want %s", last.err, d.Expect.Outcome)
	}
	contains(t, p.bodies[len(p.bodies)-1], d.Expect.Next...)
}
