package cli_test

import (
	"crypto/tls"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/gorilla/websocket"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/server/internal/servertest"
)

type frame = servertest.Frame

const refundFive = `refund {"amount":5}`

// runningRefund confirms a refund, and leaves it running until release.
func runningRefund(in *installation, c *servertest.Client) (chat *servertest.Chat, release func()) {
	in.t.Helper()
	chat, release = c.NewChat(), in.Hold()
	c.Decide(chat.Card(refundFive), "confirm").Is(200)
	servertest.Eventually(in.t, "the refund", func() bool { return len(in.Received("refund")) == 1 })
	return chat, release
}

func TestKillLosesNothingAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	in := install(t, "")
	token, first := in.operator(), in.spawn()
	olga := servertest.NewClient(t, first.url, token)
	waiting := olga.NewChat()
	card := waiting.Card(`refund {"amount":6}`)
	cut, release := runningRefund(in, olga)
	servertest.Check(t, first.process.Kill())
	first.stop()
	release()

	olga.URL = in.serve().url
	end := cut.Await(event.CallFinished)
	cut.Await(event.TurnFinished)
	if again := cut.Say(refundFive).Await(event.CallFinished); end.Status != event.Unknown || again.Cause != event.Unsettled {
		t.Errorf("the cut call ended as %s, and its repeat as %s", end.JSON(), again.JSON())
	}
	olga.Post("/api/calls/"+end.CallID+"/outcome", frame{"happened": true}).Is(200)
	olga.Decide(card, "confirm").Is(200)
	waiting.Await(event.TurnFinished)
	if got := strings.Join(in.Received("refund"), " "); got != `{"amount":5} {"amount":6}` {
		t.Errorf("the backend received %s", got)
	}
	in.run("audit", "verify")
}

func TestSIGTERMLetsARunningWriteFinish(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no SIGTERM to send")
	}
	t.Parallel()
	in := install(t, "")
	token, first := in.operator(), in.spawn("--log-format", "json")
	olga := servertest.NewClient(t, first.url, token)
	chat, release := runningRefund(in, olga)
	k := chat.Connect()
	servertest.Check(t, first.process.Signal(syscall.SIGTERM))
	servertest.Eventually(t, "the node to say that it is not ready", func() bool { return olga.Get("/readyz").Status == 503 })
	olga.Get("/healthz").Is(200)
	olga.Post(chat.Path+"/messages", frame{"text": "more"}).Is(503)
	release()
	if code, status := k.Closed(), first.stop(); code != websocket.CloseServiceRestart || status != 0 {
		t.Errorf("the socket closed with %d and the process with %d: %s", code, status, first.output)
	}
	first.prints(t, `("msg":"call finished")`)

	olga.URL = in.serve().url
	if call, turn := chat.Await(event.CallFinished), chat.Await(event.TurnFinished); call.Status != event.OK || turn.Status != event.Done || len(in.Received("refund")) != 1 {
		t.Errorf("the call ended %s and the turn %s; the backend received %q", call.Status, turn.Status, in.Received("refund"))
	}
}

func TestAWriteThatOutlastsTheGraceEndsUnknown(t *testing.T) {
	t.Parallel()
	in := install(t, "")
	token, first := in.operator(), in.serve("--grace", "10ms")
	chat, _ := runningRefund(in, servertest.NewClient(t, first.url, token))
	first.stop()
	first.prints(t, `(recorded as unknown)`)
	chat.URL = in.serve().url
	if end := chat.Await(event.CallFinished); end.Status != event.Unknown || len(in.Received("refund")) != 1 {
		t.Errorf("the call ended %s; the backend received %q", end.Status, in.Received("refund"))
	}
}

func TestServeTLSFromFilesThatAreRenewed(t *testing.T) {
	t.Parallel()
	in := install(t, "tls: {cert: cert.pem, key: key.pem}")
	in.fails("countersign.yaml:6", serveArguments...)
	dir := filepath.Dir(in.config)
	trust := servertest.Certificate(t, dir)
	token, n := in.operator(), in.serve()
	connect := func(trust *tls.Config) *servertest.Client {
		c := servertest.NewClient(t, n.url, token)
		c.Transport.TLSClientConfig = trust
		c.NewChat().Say("hello").Connect().Await(event.TurnFinished)
		return c
	}
	signedIn := connect(trust).With("Content-Type", "application/x-www-form-urlencoded").Post("/signin", n.prints(t, `/signin\?(\S+)`)).Is(303)
	if cookie := signedIn.Header.Get("Set-Cookie"); !strings.HasPrefix(n.url, "https://") || !strings.Contains(cookie, "; Secure") {
		t.Errorf("%s set the cookie %s", n.url, cookie)
	}
	servertest.Check(t, os.Remove(filepath.Join(dir, "key.pem")))
	connect(trust)
	connect(servertest.Certificate(t, dir))
}

func TestServeMetricsOnTheirOwnAddress(t *testing.T) {
	t.Parallel()
	n := install(t, "metrics_addr: 127.0.0.1:0").serve()
	address := n.prints(t, `Metrics are at http://(\S+)/metrics`)
	scraper := servertest.NewClient(t, "http://"+address, "")
	if text := scraper.Get("/metrics").Is(200).Body; !strings.Contains(text, "countersign_ready 1") {
		t.Errorf("the metrics are %s", text)
	}
	scraper.Get("/api/me").Is(404)
	install(t, "metrics_addr: "+address).fails("choose another metrics_addr", serveArguments...)
}

func TestServeRefusesWhatIsInUse(t *testing.T) {
	t.Parallel()
	in := install(t, "")
	n := in.serve()
	in.fails("another Countersign is serving", serveArguments...)
	install(t, "").fails("--addr", "serve", "--addr", strings.TrimPrefix(n.url, "http://"))
}

func TestInboxesFollowNewRulesFromTheFirstRequest(t *testing.T) {
	t.Parallel()
	in := install(t, "")
	token, first := in.operator(), in.serve()
	olga := servertest.NewClient(t, first.url, token)
	for range 20 {
		olga.NewChat().Card(refundFive)
	}
	first.stop()
	in.config = in.ConfigFile(t, "rules: [{tool: refund, approvers: [finance]}]")
	olga.URL = in.serve().url
	if inbox := olga.Get("/api/approvals").Is(200).Body; strings.Contains(inbox, "refund") {
		t.Errorf("somebody outside finance is still asked: %.200s", inbox)
	}
}
