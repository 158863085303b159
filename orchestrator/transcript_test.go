package orchestrator

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/model"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

var update = flag.Bool("update", false, "rewrite what the transcripts in testdata expect")

// TestTranscripts plays the scripts in testdata, whose notation testdata/README.md explains.
func TestTranscripts(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txt")
	if len(files) == 0 {
		t.Fatal("there are no transcripts")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			want := strings.Split(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n")
			got := play(t, want)
			if *update {
				if err := os.WriteFile(file, []byte(strings.Join(got, "\n")), 0o600); err != nil {
					t.Fatal(err)
				}
				return
			}
			for i := range max(len(got), len(want)) {
				if g, w := append(got, "")[i], append(want, "")[i]; g != w {
					t.Fatalf("%s:%d\n got: %s\nwant: %s\nRun with -update and read the diff.", file, i+1, g, w)
				}
			}
		})
	}
}

func play(t *testing.T, script []string) (played []string) {
	var p *player
	for _, line := range script {
		if !strings.HasPrefix(line, "    ") {
			played = append(played, line)
		}
		if strings.HasPrefix(line, "== ") {
			p = &player{sim: newSim(t)}
		} else if command, ok := strings.CutPrefix(line, "> "); ok {
			p.out = nil
			p.do(command)
			played = append(played, p.out...)
		}
	}
	return played
}

// player runs one script's lines, and words what comes of them.
type player struct {
	*sim
	out   []string
	slow  bool     // previews wait for the script
	seen  string   // the digest of the last previewed edit
	shown []string // the last request, of which the next shows only what is new
}

var filler = regexp.MustCompile(`<(\d+) bytes>`)

func (p *player) do(line string) {
	line = filler.ReplaceAllStringFunc(line, func(size string) string { return strings.Repeat("x", number(filler.FindStringSubmatch(size)[1])) })
	subject, rest, _ := strings.Cut(line, " ")
	verb, object, _ := strings.Cut(rest, " ")
	switch subject {
	case "model":
		p.hear(p.modelSignal(verb, object))
	case "tool":
		status, result, _ := strings.Cut(object, " ")
		if status == "asks" {
			p.hear(asked{verb, result, []byte(`{"type":"object","required":["size"]}`)})
		} else {
			p.hear(p.outcome(verb, event.Status(status), result))
		}
	case "wait":
		wait, _ := time.ParseDuration(verb)
		p.now = p.now.Add(wait)
	case "sweep", "review":
		p.hear(woken{review: subject == "review"})
	case "previews":
		p.slow = verb == "stall"
	case "restart":
		p.report(p.crash())
	case "set":
		p.configure(verb, object)
	default:
		p.hear(p.command(subject, CommandType(verb), object))
	}
	for !p.slow && len(p.previews) > 0 {
		p.hear(p.nextPreview())
	}
}

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

func (p *player) configure(what, value string) {
	name, rest, _ := strings.Cut(value, " ")
	switch limits := &p.config.Limits; what {
	case "rules":
		p.setRules(value)
	case "order":
		p.order = value
	case "role":
		p.users[name] = policy.User{Name: name, Role: policy.Role(rest)}
	case "off", "on":
		p.off[value] = what == "off"
	case "redefined":
		p.redefine(value)
	case "removed":
		p.changeTools(func(tools []tool.Tool) []tool.Tool {
			return slices.DeleteFunc(tools, func(t tool.Tool) bool { return t.Name == value })
		})
	case "extra_tools":
		p.changeTools(func(tools []tool.Tool) []tool.Tool {
			for i := range number(value) {
				tools = append(tools, tool.Tool{Name: fmt.Sprint("extra", i), Level: tool.L1})
			}
			return append(tools, tool.Tool{Name: "list_invoices", Description: "List invoices.", Level: tool.L1})
		})
	case "prefetch":
		p.config.Prefetch = append(p.config.Prefetch, Prefetch{Tool: value})
	case "context":
		p.config.Models[0].ContextWindow = number(value)
	default:
		*map[string]*int{"max_rounds": &limits.MaxRounds, "pending": &limits.PendingPerUser, "daily_tokens": &limits.TokensPerUserPerDay}[what] = number(value)
	}
}

func (m *sim) setRules(text string) {
	var rules []policy.Rule
	err := yaml.Unmarshal([]byte(text), &rules)
	if err == nil {
		m.config.Rules, err = policy.Compile(rules)
	}
	if err != nil {
		m.t.Fatalf("%s: %v", text, err)
	}
}

func (p *player) modelSignal(verb, object string) signal {
	p.require(p.request != nil, "the model has not been asked, so it cannot go on: %s %s", verb, object)
	r := &replied{saw: p.request.saw}
	switch verb {
	case "says":
		r.text = object
	case "fails":
		r.err = &model.Error{Fault: model.Fault(object), Detail: "It failed."}
	default:
		for written := range strings.SplitSeq(object, " | ") {
			name, arguments, _ := strings.Cut(written, " ")
			r.reply.Calls = append(r.reply.Calls, model.Call{ID: "call_0", Tool: name, Arguments: cmp.Or(arguments, "{}")})
		}
		if last := len(r.reply.Calls) - 1; verb == "writes" {
			return movedOn{r.saw, last, r.reply.Calls[last]}
		}
	}
	return r
}

var option = regexp.MustCompile(`^(c\d+|\w+=\S+)( |$)`)

func (p *player) command(by string, kind CommandType, rest string) *order {
	o := &order{Command: Command{Type: kind}, by: p.users[by]}
	for ; option.MatchString(rest); rest = rest[len(option.FindString(rest)):] {
		switch key, value, _ := strings.Cut(option.FindStringSubmatch(rest)[1], "="); key {
		case "id":
			o.ID = value
		case "model":
			o.Model = value
		case "tool":
			o.Tool = value
		case "replaces":
			o.Replaces = int64(number(value))
		case "card":
			o.Digest = p.log[number(value)-1].Digest
		case "seen":
			o.Seen = p.seen
		case "grant":
			o.Grant = true
		case "happened":
			o.Happened = new(value == "yes")
		case "attach":
			o.attachments = []event.Attachment{{Name: value, MediaType: strings.Replace(value, ".", "/", 1)}}
		case "context":
			o.Context = []byte(strings.ReplaceAll(value, "_", " "))
		case "after":
			o.cut = &replied{text: value}
		default:
			if o.CallID = key; p.witness.calls[key] != nil && p.witness.calls[key].Card != nil {
				o.Digest = p.witness.calls[key].Card.Digest
			}
		}
	}
	if strings.HasPrefix(rest, "{") {
		o.Arguments = []byte(rest)
	} else {
		o.Text, o.Reason, o.Note = rest, rest, rest
	}
	return o
}

func (p *player) hear(sig signal) {
	st, refusals := p.step(stored, false, sig)
	p.report(st)
	if o, ok := sig.(*order); refusals[0] != nil {
		refusal := AsError(refusals[0])
		p.say("refused %s: %s", strings.TrimSuffix(string(refusal.Code)+"/"+string(refusal.Cause), "/"), refusal.Message)
	} else if ok && o.ack.Digest != "" {
		p.seen = o.ack.Digest
		p.say("shown %s", o.ack.Preview)
	}
}
