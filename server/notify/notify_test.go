package notify

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/orchestrator/store/storetest"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

func eachDatabase(t *testing.T, test func(*testing.T, store.Options)) {
	t.Parallel()
	storetest.EachDatabase(t, test)
}

func TestWebhookIsSignedAndRetriedAcrossARestart(t *testing.T) {
	eachDatabase(t, func(t *testing.T, options store.Options) {
		var attempts atomic.Int32
		address, hits := receiver(t, func(w http.ResponseWriter, r *http.Request) {
			if attempts.Add(1) == 1 {
				http.Error(w, r.URL.String(), http.StatusServiceUnavailable)
			}
		})
		config, log := Config{Webhook: address, Secret: testSecret}, logged(&options)
		d := newDesk(t, options, config)
		id := d.ask(`{"amount":4242}`)
		first := next(t, hits)
		if line := next(t, log); !strings.Contains(line, "503") || strings.Contains(line, "hunter2") {
			t.Errorf("the log must give the status and not the URL: %s", line)
		}
		d.stop()
		newDesk(t, options, config)
		second := next(t, hits)

		verifier, _ := standardwebhooks.NewWebhook(testSecret)
		must(t, verifier.Verify(second.body, second.header))
		if first.header.Get("webhook-id") != second.header.Get("webhook-id") || !bytes.Equal(first.body, second.body) {
			t.Errorf("the retry differs:\n%v\n%v", first, second)
		}
		kind, data := second.notice(t)
		if kind != "call.waiting" || data.CallID != id || data.URL != testSite+"/inbox/"+id || data.Requester != "ann" || data.Arguments != nil || data.Summary != "" {
			t.Errorf("got %s", second.body)
		}
	})
}

func TestOccasions(t *testing.T) {
	eachDatabase(t, func(t *testing.T, options store.Options) {
		address, hits := receiver(t, answering(200, ""))
		d := newDesk(t, options, Config{Webhook: address, Secret: testSecret})
		rejected, left := d.ask(`{"amount":1}`), d.ask(`{"amount":1}`)
		raised, lost := d.ask(`{"amount":50}`), d.ask(`{"amount":50}`)
		d.decide(rejected, orchestrator.Reject, "")
		d.decide(raised, orchestrator.Modify, `{"amount":5000}`)
		d.decide(lost, orchestrator.Confirm, "")
		want := []string{
			"call.waiting " + rejected + " []", "call.waiting " + left + " []", "call.expiring " + left + " []",
			"call.waiting " + raised + " []", "call.waiting " + raised + " [finance]", "call.waiting " + lost + " []", "call.unknown " + lost + " []",
		}
		for len(want) > 0 {
			kind, data := next(t, hits).notice(t)
			got := fmt.Sprint(kind, " ", data.CallID, " ", data.Approvers)
			i := slices.Index(want, got)
			if i < 0 {
				t.Fatalf("got %q while waiting for %q", got, want)
			}
			want = slices.Delete(want, i, i+1)
		}
		if d.stop(); len(hits) > 0 {
			t.Errorf("one notice too many: %s", (<-hits).body)
		}
	})
}

func TestPeopleAreNotToldOfADecidedCall(t *testing.T) {
	t.Parallel()
	address, hits := receiver(t, answering(200, "ok"))
	d := newDesk(t, storetest.SQLite(t), Config{Slack: address})
	d.pause()
	decided := d.ask(`{"amount":50}`)
	d.decide(decided, orchestrator.Reject, "")
	err := d.courier.send(t.Context(), targetsOf(d.courier.Configs)[0], store.Notice{CallID: decided, Occasion: Waiting, Seq: 1 << 30})
	if err != nil || len(hits) > 0 {
		t.Errorf("got %v and %d messages", err, len(hits))
	}
}

func TestASlowTargetDelaysNoOtherAndSecretsStayMasked(t *testing.T) {
	t.Parallel()
	slow, stuck := receiver(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	quick, hits := receiver(t, answering(200, ""))
	unasked, none := receiver(t, answering(200, ""))
	d := newDesk(t, storetest.SQLite(t), Config{Slack: slow}, Config{Webhook: quick, Secret: "plain words", IncludeArguments: true}, Config{Slack: unasked, Events: []Event{Unknown}})
	for i := range 2 {
		d.ask(`{"amount":50,"order":9007199254740993,"pin":"s3cret"}`)
		if i == 0 {
			next(t, stuck)
		}
		got := next(t, hits)
		if _, data := got.notice(t); bytes.Contains(got.body, []byte("s3cret")) || !strings.Contains(data.Summary, tool.Masked) || !bytes.Contains(data.Arguments, []byte("9007199254740993")) {
			t.Errorf("got %s", got.body)
		}
		verifier, _ := standardwebhooks.NewWebhookRaw([]byte("plain words"))
		must(t, verifier.Verify(got.body, got.header))
	}
	if len(none) > 0 {
		t.Error("a target got an event that it did not ask for")
	}
}

func TestNodesShareTheWork(t *testing.T) {
	t.Parallel()
	options := storetest.Postgres(t)
	address, hits := receiver(t, answering(200, ""))
	config := Config{Webhook: address, Secret: testSecret}
	nodes := []*desk{newDesk(t, options, config), newDesk(t, options, config)}
	waiting := map[string]bool{}
	for i := range 40 {
		waiting[nodes[i%2].ask(`{"amount":50}`)] = true
	}
	for len(waiting) > 0 {
		_, data := next(t, hits).notice(t)
		if !waiting[data.CallID] {
			t.Fatalf("%s was delivered twice", data.CallID)
		}
		delete(waiting, data.CallID)
	}
}

func TestALeaseEndsAndAttemptsAreBounded(t *testing.T) {
	eachDatabase(t, func(t *testing.T, options store.Options) {
		address, _ := receiver(t, answering(500, ""))
		config, log := Config{Slack: address, Events: []Event{Waiting}}, logged(&options)
		place := targetsOf([]Config{config})[0]
		d := newDesk(t, options, config)
		d.pause()
		d.ask(`{"amount":50}`)
		claim := func(lease time.Duration) []store.Notice {
			due, err := d.courier.Store.ClaimNotices(t.Context(), place.key, 8, lease)
			must(t, err)
			return due
		}
		for range backOff {
			claim(0) // by a node that then dies
		}
		last := claim(time.Hour)
		if len(last) != 1 || len(claim(0)) != 0 {
			t.Fatalf("a notice must be held by one node until its lease ends: %v", last)
		}
		d.courier.attempt(t.Context(), place, last[0])
		must(t, d.courier.Store.PostponeNotice(t.Context(), last[0], time.Now()))
		if line := next(t, log); !strings.Contains(line, "given up") || len(claim(0)) != 0 {
			t.Errorf("the notice was kept: %s", line)
		}
	})
}

func TestNoticesOutlastAChangeOfSettings(t *testing.T) {
	eachDatabase(t, func(t *testing.T, options store.Options) {
		address, hits := receiver(t, answering(200, ""))
		config := Config{Webhook: address, Secret: testSecret}
		d := newDesk(t, options, config, config)
		d.pause()
		id := d.ask(`{"amount":50}`)
		d.stop()
		config.Language, config.IncludeArguments = "zh", true
		newDesk(t, options, config, config)
		for range 2 {
			if _, data := next(t, hits).notice(t); data.CallID != id {
				t.Errorf("got a notice of %s", data.CallID)
			}
		}
	})
}
