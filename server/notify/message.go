package notify

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// message is a notice's content. Its JSON form is the data of a webhook.
type message struct {
	CallID    string         `json:"call_id"`
	Tool      string         `json:"tool"`
	Requester string         `json:"requester"`
	URL       string         `json:"url"`
	Approvers []string       `json:"approvers,omitempty"`
	Quorum    int            `json:"quorum,omitzero"`
	Confirms  []string       `json:"confirms,omitempty"`
	ExpiresAt time.Time      `json:"expires_at,omitzero"`
	Summary   string         `json:"summary,omitzero"`
	Arguments jsontext.Value `json:"arguments,omitzero"`

	id       string // the same in every attempt
	occasion Event
	at       time.Time
	words    wording
}

func needsSomeone(call *event.Call, occasion Event) bool {
	if occasion == Unknown {
		return call.Unsettled()
	}
	return call.Status == event.Waiting && time.Now().Before(call.Card.ExpiresAt)
}

func (c Courier) compose(ctx context.Context, t target, n store.Notice, call *event.Call) (message, error) {
	session, err := c.Store.Session(ctx, event.SessionOf(call.ID))
	if err != nil {
		return message{}, err
	}
	site, err := c.Site(ctx)
	if err != nil {
		return message{}, err
	}
	language := cmp.Or(t.Language, "en")
	m := message{
		CallID: call.ID, Tool: call.Tool, Requester: session.Owner, URL: site + "/inbox/" + call.ID,
		id: "msg_" + tool.Hash(fmt.Append(nil, n.Target, call.ID, n.Occasion, n.Seq)), occasion: n.Occasion, words: wordings[language],
	}
	if n.Occasion == Unknown {
		m.at = call.End.At
	} else {
		m.at, m.ExpiresAt = call.Card.At, call.Card.ExpiresAt
		m.Approvers, m.Quorum, m.Confirms = call.Card.Hold.Approvers, call.Card.Hold.Needs(), call.Confirms
	}
	if t.IncludeArguments {
		definition, err := c.Definition(ctx, call.Definition)
		if err != nil {
			return m, err
		}
		m.Arguments = definition.Display.Mask(call.Arguments)
		m.Summary = c.Summary(language, definition, m.Arguments)
	}
	return m, nil
}

// wording is a language's phrases.
type wording struct {
	titles                                   map[Event]string
	requester, approvers, confirms, deadline string
	operators, check, open, comma            string
}

var wordings = map[string]wording{
	"en": {
		titles:    map[Event]string{Waiting: "Approval needed: %s", Expiring: "Approval expires soon: %s", Unknown: "Outcome unknown: %s"},
		requester: "Requested by: %s", approvers: "Who may decide: %s", confirms: "Confirmed: %d of %d", deadline: "Expires: %s",
		operators: "any operator or admin", check: "It may or may not have happened. Check, then record the outcome.", open: "Open in Countersign", comma: ", ",
	},
	"zh": {
		titles:    map[Event]string{Waiting: "待审批：%s", Expiring: "审批即将过期：%s", Unknown: "结果未知：%s"},
		requester: "发起人：%s", approvers: "审批人：%s", confirms: "已确认：%d/%d", deadline: "截止时间：%s",
		operators: "任一操作员或管理员", check: "该操作可能已生效，也可能没有。请核实后记录结果。", open: "在 Countersign 中查看", comma: "、",
	},
}

func (m message) title() string { return fmt.Sprintf(m.words.titles[m.occasion], inert(m.Tool, 150)) }

// text is the notice for people, without its link. It leaves room for one within WeCom's 2,048 bytes.
func (m message) text() string {
	w, lines := m.words, []string{m.title()}
	if m.Summary != "" {
		lines = append(lines, inert(m.Summary, 300))
	}
	lines = append(lines, fmt.Sprintf(w.requester, inert(m.Requester, 150)))
	if m.occasion == Unknown {
		lines = append(lines, w.check)
	} else {
		lines = append(lines, fmt.Sprintf(w.approvers, cmp.Or(inert(m.deciders(), 200), w.operators)))
		if m.Quorum > 1 {
			lines = append(lines, fmt.Sprintf(w.confirms, len(m.Confirms), m.Quorum))
		}
		lines = append(lines, fmt.Sprintf(w.deadline, m.ExpiresAt.Local().Format("2006-01-02 15:04 -07:00")))
	}
	if m.Arguments != nil {
		lines = append(lines, inert(string(m.Arguments), 600))
	}
	return strings.Join(lines, "\n")
}

func (m message) textWithLink() string { return m.text() + "\n" + m.URL }

func (m message) deciders() string {
	var names []string
	for _, name := range m.Approvers {
		if name == policy.Requester {
			name = m.Requester
		}
		names = append(names, name)
	}
	return strings.Join(names, m.words.comma)
}

// lookAlikes stand in for what chat services read as a mention, a tag or a link.
var lookAlikes = strings.NewReplacer("<", "＜", ">", "＞", "@", "＠", "&", "＆", "://", "：//", "](", "]（")

// inert makes someone else's text one line of at most so many bytes, which no service acts on.
func inert(text string, most int) string {
	text = lookAlikes.Replace(strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return ' '
	}, text))
	if len(text) > most {
		return strings.ToValidUTF8(text[:most], "") + "…"
	}
	return text
}
