package notify

import (
	"crypto/tls"
	"errors"
	"io"
	"mime"
	"mime/quotedprintable"
	"net"
	"net/http"
	"net/http/httptest"
	netmail "net/mail"
	"strings"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
	"github.com/wneessen/go-mail"

	"github.com/countersign-dev/countersign/orchestrator/store/storetest"
)

// postbox is an SMTP server's session. It has no mailbox named gone.
type postbox struct {
	letters chan string
	logins  chan string
}

func (postbox) Reset()                               {}
func (postbox) Logout() error                        { return nil }
func (postbox) Mail(string, *smtp.MailOptions) error { return nil }
func (postbox) AuthMechanisms() []string             { return []string{sasl.Plain} }

func (p postbox) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, name, password string) error {
		p.logins <- name + ":" + password
		return nil
	}), nil
}

func (postbox) Rcpt(to string, _ *smtp.RcptOptions) error {
	if strings.HasPrefix(to, "gone@") {
		return errors.New("no such mailbox")
	}
	return nil
}

func (p postbox) Data(r io.Reader) error {
	letter, err := io.ReadAll(r)
	p.letters <- string(letter)
	return err
}

func newPostbox(t *testing.T, startTLS, implicitTLS *tls.Config) (string, postbox) {
	box := postbox{make(chan string, 10), make(chan string, 10)}
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return box, nil }))
	server.TLSConfig, server.AllowInsecureAuth = startTLS, true
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	if implicitTLS != nil {
		listener = tls.NewListener(listener, implicitTLS)
	}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return listener.Addr().String(), box
}

func TestMailArrivesThoughAnotherAddressIsRefused(t *testing.T) {
	t.Parallel()
	address, box := newPostbox(t, nil, nil)
	d := newDesk(t, storetest.SQLite(t), Config{Language: "zh", Email: &Email{
		SMTP: "smtp://" + address, From: "客服 <desk@example.com>", To: []string{"gone@example.com", "finance@example.com"},
	}})
	id := d.ask(`{"amount":5000}`)
	letter, err := netmail.ReadMessage(strings.NewReader(next(t, box.letters)))
	must(t, err)
	subject, _ := new(mime.WordDecoder).DecodeHeader(letter.Header.Get("Subject"))
	body, _ := io.ReadAll(quotedprintable.NewReader(letter.Body))
	if text := string(body); subject != "待审批：refund" || !strings.Contains(text, testSite+"/inbox/"+id) || !strings.Contains(text, "审批人：finance") || strings.Contains(text, "amount") {
		t.Errorf("got %q: %s", subject, body)
	}
}

func TestAPasswordTravelsOnlyOverTLS(t *testing.T) {
	web := httptest.NewTLSServer(nil) // for its certificate
	defer web.Close()
	serving, trusting := &tls.Config{Certificates: web.TLS.Certificates}, web.Client().Transport.(*http.Transport).TLSClientConfig.Clone()
	trusting.ServerName = "127.0.0.1"
	for name, tt := range map[string]struct {
		scheme          string
		start, implicit *tls.Config
	}{"STARTTLS": {"smtp", serving, nil}, "TLS": {"smtps", nil, serving}, "neither": {"smtp", nil, nil}} {
		address, box := newPostbox(t, tt.start, tt.implicit)
		server := Email{SMTP: tt.scheme + "://desk:hunter2%21@" + address, From: "desk@example.com"}
		switch err := server.send(t.Context(), "finance@example.com", sample("en"), mail.WithTLSConfig(trusting)); {
		case name == "neither" && (err == nil || len(box.logins) > 0 || strings.Contains(err.Error(), "hunter2")):
			t.Errorf("without TLS: got %v and %d logins", err, len(box.logins))
		case name != "neither" && (err != nil || next(t, box.logins) != "desk:hunter2!" || len(box.letters) != 1):
			t.Errorf("%s: got %v", name, err)
		}
	}
}
