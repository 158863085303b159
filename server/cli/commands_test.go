package cli_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/countersign-dev/countersign/server/internal/servertest"
)

func TestAccountCommandsActOnARunningServer(t *testing.T) {
	t.Parallel()
	in := install(t, "")
	n := in.serve()
	token := in.operator()
	chat := servertest.NewClient(t, n.url, token).NewChat()
	k, card := chat.Connect(), chat.Card(refundFive)
	if link := in.run("user", "link", "olga"); !strings.HasPrefix(link, n.url+"/signin?") {
		t.Errorf("the link is %s", link)
	}
	in.run("user", "set", "olga", "--role", "user", "--group", "财务")
	chat.Decide(card, "confirm").Is(403)
	if users, tokens := in.run("user", "list"), in.run("token", "list"); !strings.Contains(users, "财务") || !strings.Contains(tokens, "olga") || strings.Contains(tokens, token) {
		t.Errorf("the lists are\n%s\n%s", users, tokens)
	}
	in.run("token", "revoke", token)
	if code := k.Closed(); code != 4401 {
		t.Errorf("the socket closed with %d", code)
	}
}

func TestCommandsNameCauseAndRemedy(t *testing.T) {
	t.Parallel()
	in := install(t, "")
	in.operator()
	in.fails("--help", "absent")
	in.fails("must be one of", "user", "add", "ann", "--role", "king")
	in.fails("Choose another name", "user", "add", "OLGA")
	in.fails("countersign user add", "token", "add", "nobody")
	in.fails("countersign token list", "token", "revoke", "absent")
	in.fails("1h or 3d", "user", "link", "olga", "--for", "0s")
	in.run("user", "link", "olga", "--for", "3d")
	in.run("user", "set", "olga", "--role", "none")
	in.fails("is disabled", "token", "add", "olga")
	in.fails("exists already", "init")
	in.fails("set database", "migrate")
	in.fails("--in-place", "restore")
	install(t, "limit: {}").fails(`countersign.yaml:6: unknown key "limit"; did you mean "limits"?`, "check")
	install(t, "tls: {cert: absent.pem, key: absent.pem}").fails("countersign.yaml:6: tls", "check", "--skip-models")
	noProvider := httptest.NewServer(http.NotFoundHandler())
	defer noProvider.Close()
	install(t, `oidc: {issuer: "`+noProvider.URL+`", client_id: c, default_role: user}`).fails("Check oidc.issuer", "check", "--skip-models")
}

func TestCommandsThatOnlyPrint(t *testing.T) {
	t.Parallel()
	in := install(t, `rules: [{tool: refund, when: "args.amount > 100", deny: Too much.}]`)
	for pattern, args := range map[string][]string{
		`^countersign \S+ \(go.+, database format \d+\)$`: {"version"},
		`(?s)refund +L3.*No faults found`:                 {"check", "--skip-models"},
		`Denied: Too much`:                                {"rules", "explain", "refund", `{"amount":101}`},
	} {
		if got := in.run(args...); !regexp.MustCompile(pattern).MatchString(got) {
			t.Errorf("%q printed %s", args, got)
		}
	}
	in.config = filepath.Join(t.TempDir(), "new.yaml")
	in.run("init")
	in.run("user", "add", "ann") // which loads what init wrote
}

func TestTheManualNamesEveryCommand(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../docs/command-line.md")
	servertest.Check(t, err)
	_, help, _ := strings.Cut(install(t, "").run("--help"), "Commands:")
	commands := regexp.MustCompile(`(?m)^  ([a-z]+(?: [a-z]+)?)  `).FindAllStringSubmatch(help, -1)
	for _, command := range commands {
		if !strings.Contains(string(manual), "| `"+command[1]) {
			t.Errorf("docs/command-line.md lacks %s", command[1])
		}
	}
	if len(commands) < 10 {
		t.Errorf("the commands could not be read from %s", help)
	}
}
