package store_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/orchestrator/store/storetest"
)

func (o *office) wantChats(query string, want ...string) []store.ChatHit {
	o.t.Helper()
	hits, err := o.SearchChats(o.t.Context(), clerk.Name, query, 20)
	o.must(err)
	if !slices.EqualFunc(hits, want, func(hit store.ChatHit, id string) bool { return hit.ID == id }) {
		o.t.Errorf("%q found %+v, want %v", query, hits, want)
	}
	return hits
}

func TestSearchChats(t *testing.T) {
	eachOffice(t, func(t *testing.T, o *office) {
		english := o.chat(clerk, "hello", strings.Repeat("Filler. ", 40)+`Refund ÉCOLE 37.25 at 100% "now" OR never`)
		chinese := o.chat(clerk, "你好", "请给订单1042号退款🙂")
		o.chat(manager, "Refund 退款")
		for _, query := range []string{"refund", "FUND", "école", "7.25", "100%", "%", `"now"`, "OR never", "at"} {
			o.wantChats(query, english)
		}
		for _, query := range []string{"退", "款", "退款", "订单1042", "42号", "给订单", "🙂", "退款 订单"} {
			o.wantChats(query, chinese)
		}
		for _, query := range []string{"", " ", "_", "ref*", "款退", "refund 退款", "' OR 1=1 --", "terms:x", "\x00", "NEAR(a b)", `{"\`} {
			o.wantChats(query)
		}
		o.wantChats("done", chinese, english)
		if hit := o.wantChats("école", english)[0]; hit.Seq < 2 || !strings.HasPrefix(hit.Snippet, "…") || !strings.Contains(hit.Snippet, "ÉCOLE") {
			t.Errorf("got %+v", hit)
		}
		o.must(o.Rename(t.Context(), english, "Quarterly 报表"))
		o.wantChats("QUARTER 报", english)

		edited := o.wantChats("退款", chinese)[0].Seq
		o.do(clerk, chinese, orchestrator.Command{Type: orchestrator.Say, Text: "改地址", Replaces: edited})
		o.wantChats("退款")
		o.wantChats("地址", chinese)
		o.do(clerk, english, orchestrator.Command{Type: orchestrator.Delete})
		o.wantChats("refund")
		o.wantChats("quarter")
		if _, err := o.SearchChats(t.Context(), clerk.Name, strings.Repeat("长", store.MaxQuery+1), 1); orchestrator.AsError(err).Code != orchestrator.Invalid {
			t.Errorf("a long query got %v", err)
		}
		o.verified()
	})
}

func TestAnyPartOfAMessageFindsIt(t *testing.T) {
	o := openOffice(t, storetest.SQLite(t))
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.SliceOfN(rapid.RuneFrom([]rune(`abAB12é退款カ🙂.%"*-\：`)), 3, 12).Draw(t, "text")
		from := rapid.IntRange(0, len(text)-3).Draw(t, "from")
		part := string(text[from:rapid.IntRange(from+3, len(text)).Draw(t, "to")])
		session := o.chat(clerk, string(text))
		hits, err := o.SearchChats(t.Context(), clerk.Name, strings.ToUpper(part), 1000)
		if !slices.ContainsFunc(hits, func(hit store.ChatHit) bool { return hit.ID == session && hit.Seq == 1 }) {
			t.Fatalf("%q does not find %q: %v", part, string(text), err)
		}
	})
}

func TestMessagesOfOneMillisecondAreAllFound(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := storetest.Open(t, storetest.SQLite(t))
		for round := range 3 { // each search indexes the messages since the last
			for i := range 4 {
				noError(t, newScribe(t, s, fmt.Sprint("s", round, i), "ann").write(userSays("Refund"), userSays("Please")))
			}
			hits, err := s.SearchChats(t.Context(), "ann", "refund", 100)
			printsAs(t, []any{len(hits), err}, []any{4 * (round + 1), nil})
		}
	})
}
