package static

import "testing"

func TestTheChatPageStaysLight(t *testing.T) {
	const budget = 60_000
	total := 0
	for _, name := range []string{"base.js", "base.css", "chat.js", "chat.css"} {
		total += len(Get(name).Gzipped())
	}
	if t.Logf("%d bytes compressed", total); total > budget {
		t.Errorf("the chat page's scripts and styles are over the budget of %d bytes", budget)
	}
}
