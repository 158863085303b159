// Package config reads the configuration file. It ignores nothing in it: every fault is reported
// with its line and a remedy.
package config

import (
	"errors"
	"net/netip"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/model/openai"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool/httptool"
	"github.com/countersign-dev/countersign/orchestrator/tool/mcp"
	"github.com/countersign-dev/countersign/orchestrator/tool/openapi"
	"github.com/countersign-dev/countersign/orchestrator/tool/sqltool"
	"github.com/countersign-dev/countersign/server/notify"
)

// File is what a configuration says, with its variables expanded and its paths made absolute.
type File struct {
	ModelList    []openai.Config `yaml:"models" jsonschema_description:"The models that people may choose. The first is the default."`
	SystemPrompt string          `yaml:"system_prompt" jsonschema_description:"Tells the model about your business."`

	HTTPTools  []httptool.Config         `yaml:"tools" jsonschema_description:"Tools that are one HTTP request each."`
	MCPServers map[string]mcp.Config     `yaml:"mcpServers" jsonschema_description:"MCP servers, as other clients list them. Their tools are named <name>_<tool>."`
	OpenAPI    map[string]openapi.Config `yaml:"openapi" jsonschema_description:"OpenAPI documents. Their tools are named <name>_<operationId>."`
	SQL        map[string]sqltool.Config `yaml:"sql" jsonschema_description:"Databases. Each gives <name>_schema, <name>_query and <name>_execute."`
	Prefetch   []Prefetch                `yaml:"prefetch" jsonschema_description:"L1 calls whose results start every new chat."`
	RuleList   []policy.Rule             `yaml:"rules" jsonschema_description:"The first rule that matches a call decides. With no match, the tool's own level does."`
	Notify     []notify.Config           `yaml:"notify" jsonschema_description:"Where notices of waiting calls and unknown outcomes go."`

	Database       string        `yaml:"database" jsonschema_description:"A postgres:// URL. Leave it out for SQLite in the data folder."`
	Retention      time.Duration `yaml:"retention" jsonschema_description:"How long content is kept, such as 90d. The default is for ever."`
	Limits         Limits        `yaml:"limits" jsonschema_description:"Zero, or leaving one out, means its default."`
	PublicURL      string        `yaml:"public_url" jsonschema_description:"The address at which people reach the server, sub-path included."`
	AllowedHosts   []string      `yaml:"allowed_hosts" jsonschema_description:"Further host names that the server answers to."`
	TrustedProxies []Network     `yaml:"trusted_proxies" jsonschema_description:"The addresses or CIDR ranges of proxies whose X-Forwarded headers are believed."`
	TLS            *TLS          `yaml:"tls" jsonschema_description:"Serves HTTPS from certificate files."`
	MetricsAddr    string        `yaml:"metrics_addr" jsonschema_description:"Where Prometheus metrics are served, such as 127.0.0.1:9090."`
	OIDC           *OIDC         `yaml:"oidc" jsonschema_description:"Single sign-on."`
	Embed          *Embed        `yaml:"embed" jsonschema_description:"Lets other sites show the chat."`
}

// Limits bound what one person or turn may use. Zero means the default.
type Limits struct {
	MaxRounds           int `yaml:"max_rounds" jsonschema:"minimum=0" jsonschema_description:"Model requests in one turn."`
	MessagesPerMinute   int `yaml:"messages_per_minute" jsonschema:"minimum=0" jsonschema_description:"Messages from one account in a minute."`
	ConnectionsPerUser  int `yaml:"connections_per_user" jsonschema:"minimum=0" jsonschema_description:"Open sockets of one account."`
	PendingPerUser      int `yaml:"pending_per_user" jsonschema:"minimum=0" jsonschema_description:"Calls of one account that wait for approval."`
	TokensPerUserPerDay int `yaml:"tokens_per_user_per_day" jsonschema:"minimum=0" jsonschema_description:"Model tokens that one account may use in a day."`
	ResultBudget        int `yaml:"result_budget" jsonschema:"minimum=0" jsonschema_description:"Bytes of one tool result that the model gets."`
}

// Prefetch is a read whose result starts every new chat.
type Prefetch struct {
	Tool      string         `yaml:"tool" jsonschema:"required" jsonschema_description:"The full name of an L1 tool."`
	Arguments jsontext.Value `yaml:"arguments" jsonschema_description:"The default is {}."`
}

// TLS names PEM files.
type TLS struct {
	Cert string `yaml:"cert" jsonschema:"required" jsonschema_description:"The PEM file of the certificate and its chain."`
	Key  string `yaml:"key" jsonschema:"required" jsonschema_description:"The PEM file of the private key."`
}

// OIDC is an OpenID Connect provider.
type OIDC struct {
	Issuer       string                 `yaml:"issuer" jsonschema:"required" jsonschema_description:"The provider's issuer URL."`
	ClientID     string                 `yaml:"client_id" jsonschema:"required" jsonschema_description:"As registered with the provider."`
	ClientSecret string                 `yaml:"client_secret" jsonschema_description:"As registered with the provider."`
	Label        string                 `yaml:"label" jsonschema_description:"The provider's name on the sign-in page."`
	Scopes       []string               `yaml:"scopes" jsonschema_description:"The scopes to ask for."`
	NameClaim    string                 `yaml:"name_claim" jsonschema_description:"The claim that names the account."`
	GroupsClaim  string                 `yaml:"groups_claim" jsonschema_description:"The claim that lists the account's groups."`
	Roles        map[string]policy.Role `yaml:"roles" jsonschema_description:"The role of each group's members."`
	DefaultRole  policy.Role            `yaml:"default_role" jsonschema_description:"The role of people in none of those groups."`
}

// Embed says which other sites may show the chat.
type Embed struct {
	Origins []string `yaml:"origins" jsonschema:"required" jsonschema_description:"Their origins, such as https://admin.example.com."`
	Secret  string   `yaml:"secret" jsonschema_description:"The key, of 32 characters or more, with which their backends vouch for a user."`
}

// Network is a range of addresses, written as one address or in CIDR notation.
type Network struct{ netip.Prefix }

// UnmarshalText implements encoding.TextUnmarshaler.
func (n *Network) UnmarshalText(text []byte) error {
	if address, err := netip.ParseAddr(string(text)); err == nil {
		n.Prefix = netip.PrefixFrom(address, address.BitLen())
	} else if n.Prefix, err = netip.ParsePrefix(string(text)); err != nil {
		return errors.New("this is not an IP address or range; write one such as 10.0.0.5 or 10.0.0.0/8")
	}
	return nil
}
