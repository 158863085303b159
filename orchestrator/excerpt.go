package orchestrator

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// excerpt returns a result whole if it is within budget, else valid JSON that says it is a part.
func excerpt(result jsontext.Value, budget int) jsontext.Value {
	if len(result) <= budget {
		return result
	}
	note := tool.String("This result was truncated to fit. The user can open all of it. To see more, ask the tool for less at a time.")
	return tool.Object([]tool.Member{{Name: "truncated", Value: note}, {Name: "excerpt", Value: shrink(result, budget-len(note)-32, 0)}})
}

// shrink keeps the shape of a value: the first items of a list, and a share of each member of an object.
func shrink(value jsontext.Value, budget, depth int) jsontext.Value {
	const deepest, smallestShare = 6, 48
	if len(value) <= budget {
		return value
	}
	if value.Kind() == '[' && depth < deepest && budget > 2*smallestShare {
		return shrinkList(value, budget, depth)
	}
	if value.Kind() == '{' && depth < deepest {
		members := tool.Members(value)
		left := budget - 2
		for _, m := range members {
			left -= len(tool.String(m.Name)) + 2
		}
		if left >= len(members)*smallestShare {
			return shrinkObject(members, left, depth)
		}
	}
	const mark = "… [cut]"
	text := cut(tool.Plain(value), budget)
	for {
		quoted := tool.String(text + mark)
		if len(quoted) <= budget || text == "" {
			return quoted
		}
		text = cut(text, min(len(text)-1, len(text)*budget/len(quoted)))
	}
}

func shrinkList(list jsontext.Value, budget, depth int) jsontext.Value {
	var kept []jsontext.Value
	left, more := budget-40, 0
	dec := jsontext.NewDecoder(bytes.NewBuffer(list))
	_, _ = dec.ReadToken()
	for item, err := dec.ReadValue(); err == nil; item, err = dec.ReadValue() {
		switch {
		case more == 0 && len(item) < left:
			kept, left = append(kept, item.Clone()), left-len(item)-1
		case kept == nil:
			kept, left = append(kept, shrink(item.Clone(), left, depth+1)), 0
		default:
			more++
		}
	}
	if more > 0 {
		kept = append(kept, tool.String(fmt.Sprintf("… [%d more items]", more)))
	}
	return tool.JSON(kept)
}

// shrinkObject shares a budget out smallest member first, so that small ones stay whole.
func shrinkObject(members []tool.Member, left, depth int) jsontext.Value {
	bySize := make([]*tool.Member, len(members))
	for i := range members {
		bySize[i] = &members[i]
	}
	slices.SortStableFunc(bySize, func(a, b *tool.Member) int { return len(a.Value) - len(b.Value) })
	for i, m := range bySize {
		m.Value = shrink(m.Value, left/(len(bySize)-i), depth+1)
		left -= len(m.Value)
	}
	return tool.Object(members)
}

// cut returns at most n bytes of text, ending between characters.
func cut(text string, n int) string {
	if len(text) <= n {
		return text
	}
	for n > 0 && !utf8.RuneStart(text[n]) {
		n--
	}
	return text[:max(n, 0)]
}

var imageData = regexp.MustCompile(`("data":")[A-Za-z0-9+/]{256}[A-Za-z0-9+/=]*"`)

// withoutImages leaves out base64 pictures, which the page shows and a model cannot read as text.
func withoutImages(result jsontext.Value) jsontext.Value {
	if !bytes.Contains(result, []byte(`"mimeType":"image/`)) {
		return result
	}
	return imageData.ReplaceAll(result, []byte(`${1}[an image, shown to the user]"`))
}
