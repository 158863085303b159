package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// The sources that the orchestrator itself names.
const (
	pageSource    = "(page)"
	builtinSource = "(built in)"
)

// What one request offers at most. Beyond that, the model searches for tools.
const (
	maxOffered      = 128
	maxOfferedBytes = 100_000
)

// toolbox is every tool that one session's owner may use now.
type toolbox struct {
	user   policy.User
	server *tool.Set
	pages  []*tool.Set // the page that was used last comes first
}

func (b toolbox) get(name string) *tool.Tool {
	switch name {
	case tool.WithdrawCall:
		return withdrawTool
	case tool.SearchTools:
		return searchTool
	}
	t := b.server.Get(name)
	for i := 0; t == nil && i < len(b.pages); i++ {
		t = b.pages[i].Get(name)
	}
	if t == nil || !t.OfferedTo(b.user) {
		return nil
	}
	return t
}

func (b toolbox) all() []*tool.Tool {
	tools := make([]*tool.Tool, 0, len(b.server.All())+2)
	for _, set := range append([]*tool.Set{b.server}, b.pages...) {
		for _, t := range set.All() {
			if b.get(t.Name) == t {
				tools = append(tools, t)
			}
		}
	}
	return tools
}

// offer is what a request holds besides the history.
type offer struct {
	system string
	tools  []*tool.Tool
	tokens int
}

func (b toolbox) offer(system string, found []string) offer {
	o := offer{system: system, tools: b.all()}
	if len(o.tools) >= maxOffered || sizeOf(o.tools...) > maxOfferedBytes {
		o.system += "\n\n" + catalogue(o.tools)
		o.tools = b.selection(o.tools, found)
	} else if len(o.tools) > 0 {
		o.tools = append(o.tools, withdrawTool)
	}
	o.tokens = tokens(len(o.system) + sizeOf(o.tools...))
	return o
}

// selection is the search tool, the sources that are small enough to offer whole, and the latest finds.
func (b toolbox) selection(all []*tool.Tool, found []string) []*tool.Tool {
	chosen := []*tool.Tool{searchTool, withdrawTool}
	sources := bySource(all)
	slices.SortStableFunc(sources, func(a, b []*tool.Tool) int { return len(a) - len(b) })
	for _, source := range sources {
		if len(chosen)+len(source) <= maxOffered/4 && sizeOf(chosen...)+sizeOf(source...) <= maxOfferedBytes/4 {
			chosen = append(chosen, source...)
		}
	}
	fixed, size := len(chosen), sizeOf(chosen...)
	for _, name := range slices.Backward(found) {
		t := b.get(name)
		if t != nil && !slices.Contains(chosen, t) && len(chosen) < maxOffered && size+sizeOf(t) <= maxOfferedBytes {
			chosen, size = append(chosen, t), size+sizeOf(t)
		}
	}
	slices.Reverse(chosen[fixed:])
	return chosen
}

func bySource(tools []*tool.Tool) (sources [][]*tool.Tool) {
	for start, i := 0, 1; i <= len(tools); i++ {
		if i == len(tools) || tools[i].Source != tools[start].Source {
			sources, start = append(sources, tools[start:i]), i
		}
	}
	return sources
}

func catalogue(tools []*tool.Tool) string {
	var counts []string
	for _, source := range bySource(tools) {
		counts = append(counts, fmt.Sprintf("%s (%d)", source[0].Source, len(source)))
	}
	return fmt.Sprintf("There are more tools than are listed, from: %s. Use %s to find the ones you need.", strings.Join(counts, ", "), tool.SearchTools)
}

func sizeOf(tools ...*tool.Tool) (bytes int) {
	const wrapping = 80
	for _, t := range tools {
		bytes += wrapping + len(t.Name) + len(t.Description) + len(t.Offered())
	}
	return bytes
}

var (
	withdrawTool = builtin(tool.WithdrawCall, "Withdraw a call whose call_status is pending, when the user has changed their mind.",
		"call_id", "The call_id from the pending result.", tool.Text{"en": "Withdraw a waiting call", "zh": "撤回等待中的调用"})
	searchTool = builtin(tool.SearchTools, "Find more tools by keywords. The tools found can then be called.",
		"query", "A few keywords for the action and its object, such as: list invoices.", tool.Text{"en": "Find tools for “{query}”", "zh": "查找“{query}”相关工具"})
)

func builtin(name, description, parameter, meaning string, summary tool.Text) *tool.Tool {
	t, err := tool.Compile(tool.Tool{
		Name: name, Description: description, Level: tool.L1, Source: builtinSource, Display: tool.Display{Summary: summary},
		Parameters: fmt.Appendf(nil, `{"type":"object","required":[%[1]q],"properties":{%[1]q:{"type":"string","maxLength":500,"description":%q}}}`, parameter, meaning),
		Run: func(context.Context, tool.Call) (jsontext.Value, error) {
			return nil, errors.New("a built-in tool runs inside its session's step")
		},
	})
	if err != nil {
		panic(err)
	}
	return t
}

func (s *step) runBuiltin(c *call, can candidate) {
	s.emit(event.Event{Type: event.CallStarted, CallID: c.ID, Tool: c.Tool, Level: policy.L1, Arguments: c.Arguments})
	end := event.Event{Status: event.OK}
	if can.tool == withdrawTool {
		end.Result = tool.String("The call was withdrawn.")
		if err := s.withdraw(can.args.Values["call_id"].(string), ""); err != nil {
			end.Status, end.Result = event.Errored, errorResult(err.Error())
		}
	} else {
		type hit struct {
			Name        string `json:"name"`
			Description string `json:"description"`
		}
		var hits []hit
		for _, t := range tool.Search(s.world.tools().all(), can.args.Values["query"].(string), 8) {
			hits, end.Found = append(hits, hit{t.Name, cut(t.Description, 160)}), append(end.Found, t.Name)
		}
		if end.Result = tool.JSON(hits); hits == nil {
			end.Result = tool.String("No tool matches. Try other keywords, in English too.")
		}
	}
	s.finish(c, end)
}

// keptOffer is an offer as it is stored, once, for the trace.
type keptOffer struct {
	System string   `json:"system"`
	Tools  []string `json:"tools"` // fingerprints
	Budget int      `json:"budget"`
	Images bool     `json:"images,omitzero"`
}

// offerRecord is an offer that has been stored, and its hash.
type offerRecord struct {
	offer
	model *Model
	hash  string
}

func (s *step) keepOffer(r *request) string {
	if last := &s.lastOffer; last.model == r.model && last.system == r.offer.system && slices.Equal(last.tools, r.offer.tools) {
		return last.hash
	}
	kept := keptOffer{System: r.offer.system, Tools: make([]string, len(r.offer.tools)), Budget: s.budget, Images: r.model.Images}
	for i, t := range r.offer.tools {
		kept.Tools[i] = s.keep(t)
	}
	body := tool.JSON(kept)
	hash := tool.Hash(body)
	s.definitions = append(s.definitions, Definition{hash, body})
	s.lastOffer = offerRecord{r.offer, r.model, hash}
	return hash
}
