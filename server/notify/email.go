package notify

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strconv"

	"github.com/wneessen/go-mail"
)

func (e Email) send(ctx context.Context, to string, m message, more ...mail.Option) error {
	letter := mail.NewMsg()
	if err := errors.Join(letter.From(e.From), letter.To(to)); err != nil {
		return err
	}
	letter.Subject(m.title())
	letter.SetMessageIDWithValue(m.id + "@countersign.invalid")
	letter.SetGenHeader("Auto-Submitted", "auto-generated")
	letter.SetBodyString(mail.TypeTextPlain, m.textWithLink()+"\n")

	server, err := url.Parse(e.SMTP)
	if err != nil {
		return withoutURL(err)
	}
	port, _ := strconv.Atoi(server.Port())
	options := []mail.Option{mail.WithTimeout(sendTimeout), mail.WithTLSPolicy(mail.TLSOpportunistic), mail.WithPort(cmp.Or(port, 587))}
	if server.Scheme == "smtps" {
		options = append(options, mail.WithSSL(), mail.WithPort(cmp.Or(port, 465)))
	}
	if password, set := server.User.Password(); set {
		options = append(options, mail.WithTLSPolicy(mail.TLSMandatory),
			mail.WithSMTPAuth(mail.SMTPAuthAutoDiscover), mail.WithUsername(server.User.Username()), mail.WithPassword(password))
	}
	relay, err := mail.NewClient(server.Hostname(), append(options, more...)...)
	if err != nil {
		return err
	}
	// Once connected, the client heeds only its own time-out, which must not hold up a stop.
	sent := make(chan error, 1)
	go func() { sent <- relay.DialAndSendWithContext(ctx, letter) }()
	select {
	case err := <-sent:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
