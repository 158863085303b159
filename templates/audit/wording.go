package audit

import (
	"context"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/templates/ui"
)

// detail words one member of a change's details.
func detail(ctx context.Context, m tool.Member) string {
	var list []string
	switch text := tool.Plain(m.Value); {
	case m.Name == "role" && text == "":
		return ui.T(ctx, "audit.disabled")
	case m.Name == "role":
		return worded(ctx, "ui.role.", text)
	case json.Unmarshal(m.Value, &list) == nil:
		return strings.Join(list, ", ")
	default:
		return text
	}
}

// step words one of a call's events.
func step(ctx context.Context, e *event.Event) (icon string, tone ui.Tone, title string) {
	say := func(key string) string { return ui.T(ctx, key, "Name", e.By) }
	switch e.Type {
	case event.CallProposed:
		if e.By != "" {
			return "user", ui.Neutral, say("audit.step.by_hand")
		}
		return "tools", ui.Neutral, say("audit.step.proposed")
	case event.ApprovalRequested:
		return "eye", ui.Neutral, say("audit.step.shown")
	case event.ApprovalDecided:
		return map[string]string{event.Confirm: "seal", event.Modify: "edit", event.Reject: "ban"}[e.Decision], ui.Seal, say("card.did." + e.Decision)
	case event.CallStarted:
		return "play", ui.Info, say("audit.step.started")
	case event.CallFinished:
		if e.Status == event.OK {
			return "check", ui.Good, say("audit.step.result")
		}
		return "x", ui.ToneOf(e.Status), say("ui.status." + string(e.Status))
	case event.CallSettled:
		if *e.Happened {
			return "audit", ui.Seal, say("card.did.settle_true")
		}
		return "audit", ui.Seal, say("card.did.settle_false")
	case event.GrantCreated, event.GrantRevoked:
		return "key", ui.Seal, say("audit.step." + string(e.Type))
	case event.InputAnswered:
		if len(e.Arguments) == 0 {
			return "chat", ui.Neutral, say("audit.step.declined")
		}
	}
	return "info", ui.Neutral, say("audit.step." + string(e.Type))
}

// why words the cause of a repeated card or of a call's end, if it has one.
func why(ctx context.Context, e *event.Event) string {
	key := "card.end." + string(e.Cause)
	switch {
	case e.Type == event.ApprovalRequested:
		key = "audit.again." + string(e.Cause)
	case e.Cause == event.Withdrawn && e.By != "":
		key = "card.end.withdrawn_by"
	}
	if e.Cause == "" || !ui.Has(ctx, key) {
		return string(e.Cause)
	}
	return ui.T(ctx, key, "Name", e.By)
}
