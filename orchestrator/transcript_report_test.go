package orchestrator

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

var (
	filling = regexp.MustCompile(`x{20,}`)
	// The advice to the model is tuned often, and is no part of the state machine.
	advice = regexp.MustCompile(`,"note":"[^"]*"`)
)

func (p *player) say(format string, args ...any) {
	line := filling.ReplaceAllStringFunc(fmt.Sprintf(format, args...), func(x string) string { return fmt.Sprintf("<%d bytes>", len(x)) })
	line = strings.NewReplacer(noticeMarker, "", "\n", `\n`).Replace(advice.ReplaceAllString(line, ""))
	p.out = append(p.out, "    "+strings.TrimRight(line, " "))
}

func (p *player) report(st *step) {
	for _, e := range st.events {
		p.say("%s", eventLine(e))
	}
	for _, eff := range st.effects {
		switch eff := eff.(type) {
		case *request:
			p.reportRequest(eff)
		case run:
			p.say("run %s %s%s", eff.call.ID, eff.tool.Name, eff.call.Arguments.JSON)
		case takePreview:
			p.say("preview %s %s", eff.call.ID, eff.call.Arguments.JSON)
		case abort:
			p.say("abort %s", eff.callID)
		case respond:
			p.say("respond %s %s", eff.callID, []byte(eff.answer))
		}
	}
}

func (p *player) reportRequest(r *request) {
	lines, heading := historyLines(r.history), "ask "+r.model.Name
	if slices.Contains(r.offer.tools, searchTool) {
		heading += " offering"
		for _, t := range r.offer.tools {
			heading += " " + t.Name
		}
	}
	same := len(p.shown)
	if same > len(lines) || !slices.Equal(p.shown, lines[:same]) {
		same, heading = 0, heading+" afresh"
	}
	p.say("%s", heading)
	for _, line := range lines[same:] {
		p.say("  %s", line)
	}
	p.shown = lines
}

// eventLine shows the fields that tell one event from another.
func eventLine(e *event.Event) string {
	line := fmt.Sprint(e.Seq, " ", e.Type)
	add := func(label string, value any) {
		if v := reflect.ValueOf(value); !v.IsZero() && (v.Kind() != reflect.Slice || v.Len() > 0) {
			line += fmt.Sprint(" ", label, value)
		}
	}
	add("", e.CallID)
	if e.Type == event.CallProposed {
		add("", e.Tool+string(e.Arguments))
	}
	if e.Type == event.CallProposed || e.Type == event.CallStarted {
		add("", e.Level)
	}
	if e.Type == event.ApprovalRequested || e.Decision == event.Modify {
		add("", string(e.Arguments))
		add("preview=", string(e.Preview))
	}
	if e.Hold != nil && !reflect.ValueOf(*e.Hold).IsZero() {
		add("hold=", string(tool.JSON(e.Hold)))
	}
	if !e.ExpiresAt.IsZero() {
		add("for=", e.ExpiresAt.Sub(e.At))
	}
	if e.Trim != nil {
		add("", string(tool.JSON(e.Trim)))
	}
	if e.Type == event.CallStarted {
		add("grant=", e.Grant)
	}
	add("", e.Role)
	add("", e.Decision)
	add("", e.Status)
	add("cause=", e.Cause)
	add("by=", e.By)
	add("confirms=", e.Confirms)
	add("replaces=", e.Replaces)
	add("undoes=", e.Undoes)
	add("untrusted=", e.Untrusted)
	add("found=", e.Found)
	add("error=", e.Error)
	return line
}
