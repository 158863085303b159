package card

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/templates/ui"
	"github.com/countersign-dev/countersign/templates/value"
)

// approvers words who must confirm.
func approvers(ctx context.Context, hold policy.Hold, requester string) string {
	who := ui.T(ctx, "card.who.operators")
	if len(hold.Approvers) > 0 {
		names := slices.Clone(hold.Approvers)
		for i, name := range names {
			if names[i] = nameFor(ctx, requester); name != policy.Requester {
				names[i] = ui.T(ctx, "card.who.group", "Name", name)
			}
		}
		who = strings.Join(names, ui.T(ctx, "card.who.or"))
	}
	if hold.Needs() > 1 {
		who = ui.T(ctx, "card.who.several", "Who", who, "Count", hold.Needs())
	}
	if hold.ExcludeRequester {
		who = ui.T(ctx, "card.who.except", "Who", who, "Name", nameFor(ctx, requester))
	}
	return who
}

// nameFor is an account's name, except to an embedded chat's user, whose own is an id that they never chose.
func nameFor(ctx context.Context, account string) string {
	if account == ui.User(ctx).Name && strings.HasPrefix(account, "embed:") {
		return ui.T(ctx, "card.who.you")
	}
	return account
}

// whyHeld words the reason for a card.
func (v View) whyHeld(ctx context.Context, rule string) string {
	switch {
	case v.Call.Card.Untrusted != "" && v.Tool != nil && v.Tool.Level == policy.L2 && rule == "":
		return ui.T(ctx, "card.held.untrusted")
	case rule != "":
		return ui.T(ctx, "card.held.rule", "Rule", rule)
	}
	return ui.T(ctx, "card.held.level")
}

// barred words why the viewer cannot decide a waiting call, or is empty if they can.
func (v View) barred(ctx context.Context) string {
	if bar := v.Call.Card.Hold.Bars(ui.User(ctx), v.Requester); bar != "" {
		return ui.T(ctx, "card.js.cause."+string(bar))
	}
	return ""
}

// voted reports whether the viewer's confirm is in, and others are still needed.
func (v View) voted(ctx context.Context) bool {
	return slices.Contains(v.Call.Confirms, ui.User(ctx).Name) && len(v.Call.Confirms) < v.Call.Card.Hold.Needs()
}

// deed is the key that words a decision on the receipt.
func (v View) deed(d *event.Event) string {
	c := v.Call
	switch {
	case d.Decision == event.Modify && d.Seq > c.Card.Seq:
		return "card.did.modify_confirm"
	case d.Decision == event.Confirm && !slices.Contains(c.Confirms, d.By):
		return "card.did.lapsed"
	}
	return "card.did." + d.Decision
}

// ending words how a call that did not succeed came to its end. Detail is a tool's or a rule's own words.
func (v View) ending(ctx context.Context) (sentence, detail string) {
	end := v.Call.End
	key := "card.end." + string(end.Cause)
	switch {
	case end.Status == event.Unknown:
		key = "card.end.unknown"
	case end.Cause == event.Withdrawn && end.By != "":
		key = "card.end.withdrawn_by"
	case !ui.Has(ctx, key):
		key = "card.end." + string(end.Status)
	}
	switch end.Cause {
	case event.DeniedByRule:
		detail = end.Reason
	case "", event.PreviewFailed, event.BadArguments:
		if end.Status == event.Errored || end.Status == event.Invalid || end.Status == event.Unknown {
			detail = tool.Plain(lookUp(v.Result(), "error"))
		}
	default:
		if end.Status == event.Unknown && ui.Has(ctx, "card.end."+string(end.Cause)) {
			detail = ui.T(ctx, "card.end."+string(end.Cause))
		}
	}
	return ui.T(ctx, key, "Name", nameFor(ctx, end.By)), value.Clip(detail, 1000)
}

func (v View) tone() ui.Tone {
	if v.Call.Settled != nil {
		return ui.Neutral
	}
	return ui.ToneOf(v.Call.Status)
}

func (v View) icon() string {
	switch v.Call.Status {
	case event.Proposed, event.Running:
		return "spinner"
	case event.Waiting:
		return "seal"
	case event.OK:
		return "check"
	case event.Unknown:
		return "alert"
	case event.Expired:
		return "clock"
	case event.Errored, event.Invalid:
		return "x-circle"
	}
	return "ban"
}

// span words a round length of time, such as a grant's.
func span(ctx context.Context, d time.Duration) string {
	switch {
	case d%time.Hour == 0:
		return ui.T(ctx, "card.hours", "Count", int(d/time.Hour))
	case d%time.Minute == 0:
		return ui.T(ctx, "card.minutes", "Count", int(d/time.Minute))
	}
	return ui.Duration(ctx, d)
}

var levelKeys = map[policy.Level]string{policy.L1: "ui.level.l1", policy.L2: "ui.level.l2", policy.L3: "ui.level.l3"}
