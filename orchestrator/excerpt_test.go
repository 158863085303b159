package orchestrator

import (
	"bytes"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

func anyJSON(depth int) *rapid.Generator[any] {
	text := rapid.Custom(func(t *rapid.T) string {
		return strings.Repeat(rapid.SampledFrom([]string{"a", "订单", "\"", "\x01", "😀\n"}).Draw(t, "unit"), rapid.IntRange(0, 400).Draw(t, "times"))
	})
	kinds := []*rapid.Generator[any]{text.AsAny(), rapid.Int64().AsAny()}
	if depth > 0 {
		inner := anyJSON(depth - 1)
		kinds = append(kinds, rapid.SliceOfN(inner, 0, 4).AsAny(), rapid.MapOfN(rapid.OneOf(rapid.StringN(0, 4, -1), text), inner, 0, 4).AsAny())
	}
	return rapid.OneOf(kinds...)
}

func TestAnExcerptIsValidMarkedAndWithinBudget(t *testing.T) {
	results := rapid.SliceOfN(anyJSON(8), 1, 6)
	rapid.Check(t, func(t *rapid.T) {
		result, budget := tool.JSON(results.Draw(t, "result")), rapid.IntRange(shortened, 4000).Draw(t, "budget")
		for _, whole := range append(tool.Items(result), result) {
			part := excerpt(whole, budget)
			if !part.IsValid() || len(part) > budget {
				t.Fatalf("%d bytes for a budget of %d: %s", len(part), budget, part)
			}
			if fits := len(whole) <= budget; fits != bytes.Equal(part, whole) || !fits && !bytes.HasPrefix(part, []byte(`{"truncated":`)) {
				t.Fatalf("%s became %s", whole, part)
			}
		}
	})
}

func TestAnExcerptKeepsSmallMembersAndWholeRows(t *testing.T) {
	row := `{"id":9007199254740993,"paid":0.10}`
	got := string(excerpt(jsontext.Value(`{"rows":[`+strings.Repeat(row+",", 999)+row+`],"total":1000}`), 1000))
	for _, want := range []string{`{"rows":[` + row + "," + row, row + `,"… [`, `more items]"],"total":1000}`} {
		if !strings.Contains(got, want) {
			t.Errorf("%s lacks %s", got, want)
		}
	}
}
