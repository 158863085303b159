package shop

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

type (
	fields  = map[string]tool.Field
	choices = map[string]tool.Text
)

func text(english, chinese string) tool.Text { return tool.Text{"en": english, "zh": chinese} }

func label(english, chinese string) tool.Field { return tool.Field{Label: text(english, chinese)} }

func money(english, chinese string) tool.Field {
	return tool.Field{Label: text(english, chinese), Currency: "CNY"}
}

func helped(f tool.Field, english, chinese string) tool.Field {
	f.Help = text(english, chinese)
	return f
}

// locked keeps an approver from pointing a call at something that nobody asked about.
func locked(f tool.Field) tool.Field {
	f.Locked = true
	return f
}

// en and zh list ways to ask for a tool, which the offline planner understands.
func en(phrases ...string) []tool.Example { return examples("en", phrases) }
func zh(phrases ...string) []tool.Example { return examples("zh", phrases) }

func examples(language string, phrases []string) []tool.Example {
	all := make([]tool.Example, len(phrases))
	for i, phrase := range phrases {
		all[i] = tool.Example{Phrase: phrase, Language: language}
	}
	return all
}

// starter offers a message in an empty chat. It must fit the first of the examples.
func starter(message string, examples []tool.Example) []tool.Example {
	examples[0].Starter = message
	return examples
}

// given supplies arguments that the examples' phrases leave out.
func given(arguments string, examples []tool.Example) []tool.Example {
	for i := range examples {
		examples[i].Arguments = jsontext.Value(arguments)
	}
	return examples
}
