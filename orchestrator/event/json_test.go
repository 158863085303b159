package event

import (
	"testing"

	"pgregory.net/rapid"
)

func TestATextDeltaIsWrittenAsAnyEventIs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.StringN(1, -1, -1), rapid.Just("\xff<\u2028")).Draw(t, "text")
		e := &Event{Type: TextDelta, Text: text, Reply: rapid.Int64Min(0).Draw(t, "reply"), Offset: rapid.IntMin(0).Draw(t, "offset")}
		if got, want := string(e.JSON()), string(encode(e)); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}
