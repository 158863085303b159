package notify

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

type object = map[string]any

// preset is how one kind of service takes a POST of JSON.
type preset struct {
	// prepare returns the body, and signs it or the request.
	prepare func(r *http.Request, m message, secret string, now time.Time) []byte
	// code names the member of the answer that is 0 on success, for a service that refuses with HTTP 200.
	code   string
	atOnce int // chat services limit the rate, and people read in order
}

var presets = map[string]preset{
	"webhook":  {prepare: webhook, atOnce: 8},
	"slack":    {prepare: slack, atOnce: 1},
	"feishu":   {prepare: feishu, code: "code", atOnce: 1},
	"dingtalk": {prepare: dingTalk, code: "errcode", atOnce: 1},
	"wecom":    {prepare: weCom, code: "errcode", atOnce: 1},
}

// signer reads a secret as Standard Webhooks does, as base64; one that cannot be meant so is the key
// itself. It returns nil for a broken whsec_ secret.
func signer(secret string) *standardwebhooks.Webhook {
	hook, err := standardwebhooks.NewWebhook(secret)
	if err != nil && !strings.HasPrefix(secret, "whsec_") {
		hook, _ = standardwebhooks.NewWebhookRaw([]byte(secret))
	}
	return hook
}

func webhook(r *http.Request, m message, secret string, now time.Time) []byte {
	body := tool.JSON(struct {
		Type      string    `json:"type"`
		Timestamp time.Time `json:"timestamp"`
		Data      message   `json:"data"`
	}{"call." + string(m.occasion), m.at, m})
	signature, _ := signer(secret).Sign(m.id, now, body) // an HMAC cannot fail
	r.Header.Set(standardwebhooks.HeaderWebhookID, m.id)
	r.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	r.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	return body
}

func slack(_ *http.Request, m message, _ string, _ time.Time) []byte {
	return tool.JSON(object{"text": m.title(), "blocks": []object{
		{"type": "section", "text": object{"type": "plain_text", "text": m.text(), "emoji": false}},
		{"type": "section", "text": object{"type": "mrkdwn", "text": "<" + m.URL + "|" + m.words.open + ">"}},
	}})
}

// feishu signs nothing, with the time and the secret as the key.
func feishu(_ *http.Request, m message, secret string, now time.Time) []byte {
	body := object{"msg_type": "text", "content": object{"text": m.textWithLink()}}
	if secret != "" {
		seconds := strconv.FormatInt(now.Unix(), 10)
		body["timestamp"], body["sign"] = seconds, mac(seconds+"\n"+secret, "")
	}
	return tool.JSON(body)
}

// dingTalk signs the time and the secret, with the secret as the key. Its body is WeCom's.
func dingTalk(r *http.Request, m message, secret string, now time.Time) []byte {
	if secret != "" {
		query, millis := r.URL.Query(), strconv.FormatInt(now.UnixMilli(), 10)
		query.Set("timestamp", millis)
		query.Set("sign", mac(secret, millis+"\n"+secret))
		r.URL.RawQuery = query.Encode()
	}
	return weCom(r, m, secret, now)
}

func weCom(_ *http.Request, m message, _ string, _ time.Time) []byte {
	return tool.JSON(object{"msgtype": "text", "text": object{"content": m.textWithLink()}})
}

func mac(key, text string) string {
	h := hmac.New(sha256.New, []byte(key))
	h.Write([]byte(text))
	return base64.StdEncoding.EncodeToString(h.Sum(nil))
}
