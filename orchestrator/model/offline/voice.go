package offline

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

var sentences = map[string]tool.Text{
	"ok":        {"en": "Done: %s.", "zh": "已完成：%s。"},
	"pending":   {"en": "Still waiting: %s. Only the buttons on its card can decide it.", "zh": "仍在等待确认：%s。只有卡片上的按钮才能作出决定。"},
	"error":     {"en": "Failed: %s.", "zh": "执行失败：%s。"},
	"invalid":   {"en": "Not run, because its arguments do not fit: %s.", "zh": "参数不符合要求，未执行：%s。"},
	"denied":    {"en": "Not allowed, so not run: %s.", "zh": "不被允许，未执行：%s。"},
	"rejected":  {"en": "Rejected, so not run: %s.", "zh": "已被拒绝，未执行：%s。"},
	"expired":   {"en": "Nobody decided in time, so not run: %s.", "zh": "已过期，未执行：%s。"},
	"cancelled": {"en": "Cancelled: %s.", "zh": "已取消：%s。"},
	"unknown":   {"en": "This may or may not have happened: %s. An operator must check before it is tried again.", "zh": "无法确定是否已执行：%s。请操作员核实后再重试。"},
	"other":     {"en": "I cannot tell how this ended: %s.", "zh": "无法判断其结果：%s。"},
	"empty":     {"en": "Nothing was found.", "zh": "没有找到结果。"},
	"by":        {"en": "Decided by %s.", "zh": "决定人：%s。"},
	"edited":    {"en": "%s changed %s from %s to %s.", "zh": "%s 将%s从 %s 改为 %s。"},
	"added":     {"en": "%s set %s to %s.", "zh": "%s 将%s设为 %s。"},
	"why":       {"en": "Reason: %s", "zh": "原因：%s"},
	"unclear":   {"en": "I did not understand “%s”, so I left it out.", "zh": "我没看懂“%s”，已略过。"},
	"lacking":   {"en": "I did not call %s, because it cannot use what I looked up: %s.", "zh": "未调用 %s，因为查到的值无法使用：%s。"},
	"help": {
		"en": "I am the offline planner, not a language model, so I only follow set phrases and `/tool name=value`.",
		"zh": "我是离线规划器，不是语言模型，只能理解固定的说法和 `/工具名 参数=值`。",
	},
	"try":      {"en": "Try:", "zh": "可以试试："},
	"toolless": {"en": "No tools are available to you.", "zh": "当前没有可用的工具。"},
}

// voice words things in Markdown, in the user's language.
type voice struct {
	language string
	tools    []*tool.Tool
}

func (v voice) say(sentence string, values ...any) string {
	return fmt.Sprintf(sentences[sentence].In(v.language), values...)
}

var markup = regexp.MustCompile("[\\\\`*_~\\[\\]<>&|]")

// escape keeps other people's text from being read as Markdown.
func escape(text string) string {
	const most = 300
	if runes := []rune(text); len(runes) > most {
		text = string(runes[:most]) + "…"
	}
	return markup.ReplaceAllString(strings.Join(strings.Fields(text), " "), `\$0`)
}

// help offers the tools' starters, or else the form of a command for each.
func (v voice) help() string {
	const most = 12
	var starters, commands []string
	for _, t := range v.tools {
		if t.Name == tool.WithdrawCall {
			continue // a person withdraws on the card, and knows no call ids
		}
		for _, example := range t.Examples {
			if example.Starter != "" && cmp.Or(example.Language, v.language) == v.language {
				starters = append(starters, example.Starter)
			}
		}
		command := "/" + t.Name
		for _, name := range tool.Items(member(t.Offered(), "required")) {
			command += " " + tool.Plain(name) + "=…"
		}
		commands = append(commands, command)
	}
	if len(commands) == 0 {
		return v.say("help") + " " + v.say("toolless")
	}
	if len(starters) == 0 {
		starters = commands
	}
	text := v.say("help") + " " + v.say("try") + "\n"
	for _, suggestion := range starters[:min(len(starters), most)] {
		text += "\n- " + escape(suggestion)
	}
	return text
}

var statuses = []string{"ok", "pending", "error", "invalid", "denied", "rejected", "expired", "cancelled", "unknown"}

// account says how a call ended. The page shows the result itself.
func (v voice) account(o outcome) string {
	var display tool.Display
	if t := named(v.tools, o.call.Tool); t != nil {
		display = t.Display
	}
	status := "other"
	if slices.Contains(statuses, o.Status) {
		status = o.Status
	}
	parts := []string{v.say(status, v.title(display, o))}
	for _, change := range o.Changes {
		name := strings.TrimPrefix(change.Field, "/")
		field := display.Field(name, name)
		by, label, to := escape(tool.Plain(o.EditedBy)), escape(cmp.Or(field.Label.In(v.language), name)), escape(v.format(field, change.To))
		if len(change.From) == 0 {
			parts = append(parts, v.say("added", by, label, to))
		} else {
			parts = append(parts, v.say("edited", by, label, escape(v.format(field, change.From)), to))
		}
	}
	if status != "ok" && len(o.By) > 0 && tool.Plain(o.By) != tool.Plain(o.EditedBy) {
		parts = append(parts, v.say("by", escape(tool.Plain(o.By))))
	}
	why := o.Reason
	if withdrawn := status == "cancelled" && len(o.By) > 0; !withdrawn && status != "rejected" && status != "expired" {
		// For those, the error would only repeat the status.
		why = cmp.Or(why, tool.Plain(o.Error))
	}
	if why == "" && status == "denied" {
		why = o.Note
	}
	if why != "" {
		parts = append(parts, v.say("why", escape(why)))
	}
	if status == "ok" && string(o.Result) == "[]" {
		parts = append(parts, v.say("empty"))
	}
	return strings.Join(parts, " ")
}

var placeholder = regexp.MustCompile(`\{[^{}]+\}`)

// title fills in the tool's summary with the arguments as they ran, or else gives the tool's name.
func (v voice) title(display tool.Display, o outcome) string {
	whole := true
	title := placeholder.ReplaceAllStringFunc(display.Summary.In(v.language), func(name string) string {
		name = strings.Trim(name, "{}")
		value := member(jsontext.Value(o.call.Arguments), name)
		for _, change := range o.Changes {
			if strings.TrimPrefix(change.Field, "/") == name {
				value = change.To
			}
		}
		whole = whole && value != nil && value.Kind() != '{' && value.Kind() != '['
		return v.format(display.Field(name, name), value)
	})
	if !whole || title == "" {
		title = o.call.Tool
	}
	return escape(title)
}

func (v voice) format(field tool.Field, value jsontext.Value) string {
	switch {
	case field.Secret:
		return tool.Masked
	case len(value) == 0:
		return "—"
	}
	return field.Format(value, v.language)
}
