package openapi

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// style is how a list or an object is written in a query or a form. The zero style repeats the
// name for each item of a list, and writes an object as JSON.
type style struct {
	separator string // joins the items into one value
	spread    bool   // an object's members become pairs of their own
	deep      bool   // name[member]=value
	json      bool
}

var styles = map[string]style{
	"csv": {separator: ","}, "ssv": {separator: " "}, "tsv": {separator: "\t"}, "pipes": {separator: "|"}, "multi": {},
	"form": {separator: ","}, "simple": {separator: ","}, "spaceDelimited": {separator: " "}, "pipeDelimited": {separator: "|"},
	"deepObject": {deep: true},
}

func (s *spec) styleOf(p *node) (style, error) {
	name := cmp.Or(p.Get("style").String(), "form")
	if s.swagger() {
		name = cmp.Or(p.Get("collectionFormat").String(), "csv")
	}
	found, ok := styles[name]
	if !ok {
		return found, fmt.Errorf("the %s style of parameter is not supported; make it an HTTP tool", name)
	}
	explode, stated := p.Get("explode").Bool()
	if !s.swagger() && !found.deep && (explode || !stated && name == "form") {
		return style{spread: true}, nil
	}
	return found, nil
}

// write calls add with each name and the texts that its value joins.
func (s style) write(name string, value jsontext.Value, add func(name string, texts ...string)) {
	switch kind := value.Kind(); {
	case kind == 'n':
	case s.json:
		add(name, string(value))
	case s.separator != "":
		if texts := s.texts(value); len(texts) > 0 {
			add(name, texts...)
		}
	case kind == '[':
		for i, item := range tool.Items(value) {
			if s.deep {
				s.write(name+"["+strconv.Itoa(i)+"]", item, add)
			} else {
				style{}.write(name, item, add)
			}
		}
	case kind == '{' && (s.deep || s.spread):
		for _, m := range tool.Members(value) {
			if s.deep {
				s.write(name+"["+m.Name+"]", m.Value, add)
			} else {
				style{}.write(m.Name, m.Value, add)
			}
		}
	default:
		add(name, tool.Plain(value))
	}
}

// texts are the parts of a value that is written as one, as in a path or a header.
func (s style) texts(value jsontext.Value) (texts []string) {
	switch kind := value.Kind(); {
	case s.json:
		return []string{string(value)}
	case kind != '[' && kind != '{':
		return []string{tool.Plain(value)}
	}
	for _, item := range tool.Items(value) {
		texts = append(texts, tool.Plain(item))
	}
	for _, m := range tool.Members(value) {
		if s.spread {
			texts = append(texts, m.Name+"="+tool.Plain(m.Value))
		} else {
			texts = append(texts, m.Name, tool.Plain(m.Value))
		}
	}
	return texts
}
