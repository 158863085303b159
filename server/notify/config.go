// Package notify tells people outside the page that a call needs them.
package notify

import (
	"errors"
	"fmt"
	"maps"
	"net/mail"
	"net/url"
	"slices"
	"strings"

	"github.com/countersign-dev/countersign/orchestrator/store"
)

// Config is one place that notices go to. It names exactly one of Webhook, Slack, Feishu, DingTalk, WeCom and Email.
type Config struct {
	Webhook          string  `yaml:"webhook" jsonschema_description:"A URL that gets each notice as JSON, signed as Standard Webhooks describes."`
	Slack            string  `yaml:"slack" jsonschema_description:"The URL of a Slack incoming webhook."`
	Feishu           string  `yaml:"feishu" jsonschema_description:"The URL of a Feishu or Lark custom bot."`
	DingTalk         string  `yaml:"dingtalk" jsonschema_description:"The URL of a DingTalk custom robot."`
	WeCom            string  `yaml:"wecom" jsonschema_description:"The URL of a WeCom group robot."`
	Email            *Email  `yaml:"email" jsonschema_description:"Sends notices by mail."`
	Secret           string  `yaml:"secret" jsonschema_description:"Signs notices. A webhook needs one; Feishu and DingTalk take the bot's own."`
	Events           []Event `yaml:"events" jsonschema:"enum=waiting,enum=expiring,enum=unknown" jsonschema_description:"What to send notices of. The default is everything."`
	IncludeArguments bool    `yaml:"include_arguments" jsonschema_description:"Puts the call's arguments into notices."`
	Language         string  `yaml:"language" jsonschema:"enum=en,enum=zh" jsonschema_description:"The language of notices. The default is en."`
}

// Email is a mail server and the people to write to.
type Email struct {
	SMTP string   `yaml:"smtp" jsonschema:"required" jsonschema_description:"smtp://user:password@host:587, or smtps:// for TLS from the start."`
	From string   `yaml:"from" jsonschema:"required" jsonschema_description:"The sender's address."`
	To   []string `yaml:"to" jsonschema:"required" jsonschema_description:"The recipients' addresses."`
}

// Event is an occasion for a notice.
type Event = store.Occasion

// The events.
const (
	Waiting  = store.CallWaits
	Expiring = store.CallExpires
	Unknown  = store.OutcomeUnknown
)

// addresses holds the URLs that are set, by key.
func (c Config) addresses() map[string]string {
	all := map[string]string{"webhook": c.Webhook, "slack": c.Slack, "feishu": c.Feishu, "dingtalk": c.DingTalk, "wecom": c.WeCom}
	maps.DeleteFunc(all, func(_, address string) bool { return address == "" })
	return all
}

// Check refuses a Config that could deliver nothing. Its error starts with the key at fault, and shows no secret.
func (c Config) Check() error {
	addresses := c.addresses()
	keys := slices.Collect(maps.Keys(addresses))
	if c.Email != nil {
		keys = append(keys, "email")
	}
	if len(keys) != 1 {
		return errors.New("an entry needs exactly one of webhook, slack, feishu, dingtalk, wecom and email; give each place its own entry")
	}
	switch key := keys[0]; {
	case key == "webhook" && c.Secret == "":
		return errors.New("webhook: it has no secret to sign with; add secret")
	case key == "webhook" && signer(c.Secret) == nil:
		return errors.New("secret: what follows whsec_ is not base64; copy it again, or make one with openssl rand -base64 32")
	case c.Secret != "" && !slices.Contains([]string{"webhook", "feishu", "dingtalk"}, key):
		return fmt.Errorf("secret: %s notices are not signed; remove it", key)
	case key == "email":
		return c.Email.check()
	default:
		return checkURL(key, addresses[key], "https", "http")
	}
}

func (e Email) check() error {
	if len(e.To) == 0 {
		return errors.New("email.to: it is empty; list at least one address")
	}
	for _, address := range append([]string{e.From}, e.To...) {
		if _, err := mail.ParseAddress(address); err != nil {
			return fmt.Errorf("email: %q is not a mail address; write one such as desk@example.com", address)
		}
	}
	return checkURL("email.smtp", e.SMTP, "smtp", "smtps")
}

func checkURL(key, address string, schemes ...string) error {
	if u, err := url.Parse(address); err != nil || u.Hostname() == "" || !slices.Contains(schemes, u.Scheme) {
		return fmt.Errorf("%s: this is not a usable URL; start it with %s://, and percent-encode any password", key, strings.Join(schemes, ":// or "))
	}
	return nil
}
