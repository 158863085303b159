package audit_test

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/model"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/server"
	"github.com/countersign-dev/countersign/server/audit"
)

var (
	callCount = flag.Int("calls", 1_000_000, "how many calls BenchmarkAudit puts on the record")
	keptIn    = flag.String("keep", "", "a folder in which BenchmarkAudit keeps its record between runs")
)

// chatLog builds a session's log directly, which is far cheaper than running its turns.
type chatLog struct {
	orchestrator.Append
	at time.Time
}

func (l *chatLog) add(e event.Event) {
	l.at, l.Head.Seq = l.at.Add(time.Second), l.Head.Seq+1
	e.Session, e.Seq, e.At = l.Head.ID, l.Head.Seq, l.at
	e.Seal()
	l.Head.Hash = e.Link(l.Head.Hash, e.ContentHash())
	l.Events, l.Hashes = append(l.Events, &e), append(l.Hashes, l.Head.Hash)
}

// fill spreads chats over the last year.
func fill(b *testing.B, record *store.Store, chats, owners int, write func(*chatLog, *rand.Rand)) {
	const writers, year = 16, 365 * 24 * time.Hour
	start := time.Now().UTC().Add(-year - time.Hour).Truncate(time.Second)
	var writing sync.WaitGroup
	for first := range writers {
		writing.Go(func() {
			for n := first; n < chats && !b.Failed(); n += writers {
				l := &chatLog{at: start.Add(year / time.Duration(chats) * time.Duration(n)).Truncate(time.Millisecond)}
				l.Head = orchestrator.Session{ID: fmt.Sprintf("%024d", n), Owner: fmt.Sprint("agent", n%owners)}
				write(l, rand.New(rand.NewPCG(1, uint64(n))))
				if err := errors.Join(record.CreateSession(b.Context(), l.Head.ID, l.Head.Owner), record.Append(&l.Append)); err != nil {
					b.Error(err)
				}
			}
		})
	}
	writing.Wait()
}

// tenCalls is a turn with seven reads and three held writes, among twenty tools.
func tenCalls(l *chatLog, random *rand.Rand) {
	l.add(event.Event{Type: event.Message, Role: model.User, By: l.Head.Owner, Text: "Please look into these orders."})
	for n := range 10 {
		name, level := fmt.Sprint("lookup_", random.IntN(15)), policy.L1
		if n >= 7 {
			name, level = fmt.Sprint("refund_", random.IntN(5)), policy.L3
		}
		body := tool.JSON(&tool.Tool{Name: name, Level: level, Parameters: jsontext.Value(`{"type":"object"}`)})
		l.Definitions = append(l.Definitions, orchestrator.Definition{Hash: tool.Hash(body), Body: body})
		arguments := fmt.Appendf(nil, `{"order":"%d","amount":%d}`, 1e6+random.IntN(9e6), random.IntN(1e5))
		id, status := fmt.Sprintf("%s-%010d", l.Head.ID, n), event.OK
		l.add(event.Event{Type: event.CallProposed, CallID: id, Tool: name, Level: level, Arguments: arguments, Definition: tool.Hash(body), Asked: 1})
		if level == policy.L3 {
			l.add(event.Event{Type: event.ApprovalRequested, CallID: id, Tool: name, Arguments: arguments, Definition: tool.Hash(body), Hold: &policy.Hold{}, ExpiresAt: l.at})
			decided := event.Event{Type: event.ApprovalDecided, CallID: id, Decision: event.Confirm, By: fmt.Sprint("approver", random.IntN(3))}
			if random.IntN(10) == 0 {
				decided.Decision, decided.Reason, status = event.Reject, "重复申请", event.Rejected
			}
			l.add(decided)
		}
		if status == event.OK {
			l.add(event.Event{Type: event.CallStarted, CallID: id, Tool: name, Level: level, Arguments: arguments})
		}
		l.add(event.Event{Type: event.CallFinished, CallID: id, Tool: name, Status: status, Result: jsontext.Value(`{"state":"shipped"}`)})
	}
	l.add(event.Event{Type: event.TurnFinished, Status: event.Done})
}

// serve returns a server, and a way to time a page of it as the admin agent0.
func serve(b *testing.B, dir string) (*store.Store, func(name, route, want string)) {
	app, err := server.Open(b.Context(), server.Options{DataDir: dir, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = app.Close(context.Background()) })
	_ = app.Store().AddUser(b.Context(), "test", policy.User{Name: "agent0", Role: policy.RoleAdmin}) // a kept record has it
	token, err := app.Store().Issue(b.Context(), "test", store.Credential{Kind: store.APIToken, User: "agent0"})
	if err != nil {
		b.Fatal(err)
	}
	return app.Store(), func(name, route, want string) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				request, answer := httptest.NewRequest(http.MethodGet, "http://localhost"+route, nil), httptest.NewRecorder()
				request.Header.Set("Authorization", "Bearer "+token)
				if app.ServeHTTP(answer, request); answer.Code != http.StatusOK || !strings.Contains(answer.Body.String(), want) {
					b.Fatalf("got %d without %q: %.300s", answer.Code, want, answer.Body)
				}
			}
		})
	}
}

// catchUp has the index reach the end of the log, so that no page is timed doing that.
func catchUp(b *testing.B, record *store.Store) {
	began := time.Now()
	if _, _, err := record.Tallies(b.Context(), began); err != nil {
		b.Fatal(err)
	}
	b.Logf("the index caught up in %v", time.Since(began))
}

func BenchmarkAudit(b *testing.B) {
	record, page := serve(b, cmp.Or(*keptIn, b.TempDir()))
	if _, err := record.Session(b.Context(), fmt.Sprintf("%024d", 0)); err != nil {
		fill(b, record, *callCount/10, 20, tenCalls)
	}
	catchUp(b, record)
	const row, none = `href="/audit/0000`, "No call matches"
	page("page/newest", "/audit", row)
	page("page/last_spring", "/audit?to="+time.Now().AddDate(0, -9, 0).Format(time.DateOnly), row)
	page("page/filters", "/audit?tool=refund_1&status=rejected&person=approver2", row)
	page("page/filters_no_match", "/audit?level=L1&person=approver2", none)
	page("page/common_word", "/audit?q=shipped", row)
	page("page/chinese", "/audit?q="+url.QueryEscape("重复"), row)
	page("page/order_number", "/audit?q=4815162", "Audit")
	page("page/words_no_match", "/audit?q=lookup+refund", none)
	page("page/call", fmt.Sprintf("/audit/%024d-%010d", 0, 9), "Shown for approval")
	page("page/charts", "/audit/charts?days=365", "refund_4")
	b.Run("verify", func(b *testing.B) {
		for b.Loop() {
			if v, err := record.Verify(b.Context()); err != nil || v.Calls != int64(*callCount) {
				b.Fatal(v, err)
			}
		}
	})
	b.Run("export", func(b *testing.B) {
		for b.Loop() {
			if err := audit.Export(b.Context(), io.Discard, record, store.CallFilter{}, audit.CSV); err != nil {
				b.Fatal(err)
			}
		}
	})
}

// BenchmarkSearchChats searches one person's 100,000 messages, in 5,000 chats.
func BenchmarkSearchChats(b *testing.B) {
	words := strings.Fields("please refund the order customer address shipped yesterday invoice parcel damaged thanks 请给 订单 退款 地址 已发货 发票 谢谢")
	record, page := serve(b, b.TempDir())
	fill(b, record, 5000, 1, func(l *chatLog, random *rand.Rand) {
		for range 20 {
			text := fmt.Sprint(1e6 + random.IntN(9e6))
			for range 25 {
				text += " " + words[random.IntN(len(words))]
			}
			l.add(event.Event{Type: event.Message, Role: model.User, By: l.Head.Owner, Text: text})
		}
	})
	catchUp(b, record)
	for _, query := range []string{"refund", "退", "已发货", "4815162", "unheard"} {
		page(query, "/api/search?q="+url.QueryEscape(query), `"sessions"`)
	}
}
