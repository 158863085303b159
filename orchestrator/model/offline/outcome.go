package offline

import (
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/model"
)

// outcome is how a call ended, in the form in which the orchestrator tells a model.
type outcome struct {
	Status   string         `json:"call_status"`
	Note     string         `json:"note"`
	Error    jsontext.Value `json:"error"`
	By       jsontext.Value `json:"by"`
	Reason   string         `json:"reason"`
	EditedBy jsontext.Value `json:"edited_by"`
	Changes  []struct {
		Field string         `json:"field"`
		From  jsontext.Value `json:"from"`
		To    jsontext.Value `json:"to"`
	} `json:"changes"`
	Result jsontext.Value `json:"result"`
	// A notice names its call.
	Tool      string         `json:"tool"`
	Arguments jsontext.Value `json:"arguments"`

	call model.Call
	late bool
}

// outcomesOf reads the results of calls, and any notices, from the messages that follow them.
func outcomesOf(calls []model.Call, messages []model.Message) (outcomes []outcome) {
	for _, m := range messages {
		switch {
		case m.Role == model.Result && len(calls) > 0:
			o := readOutcome(m.Text)
			o.call, calls = calls[0], calls[1:]
			outcomes = append(outcomes, o)
		case m.Role == model.Notice:
			_, body, _ := strings.Cut(m.Text, "\n")
			if o := readOutcome(body); o.Tool != "" {
				o.call, o.late = model.Call{Tool: o.Tool, Arguments: string(o.Arguments)}, true
				outcomes = append(outcomes, o)
			}
		}
	}
	return outcomes
}

func readOutcome(text string) (o outcome) {
	value := jsontext.Value(text)
	if !value.IsValid() || member(value, "call_status") == nil {
		return outcome{Status: "ok", Result: value}
	}
	if json.Unmarshal(value, &o) != nil {
		o.Status = "" // says that it cannot tell, and never that the call succeeded
	}
	return o
}
