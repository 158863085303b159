package mcp

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// Config is one entry under "mcpServers", in the shape that other MCP clients use.
type Config struct {
	Command string            `yaml:"command" jsonschema_description:"The program that is the server. It is started without a shell."`
	Args    []string          `yaml:"args" jsonschema_description:"The program's arguments."`
	Env     map[string]string `yaml:"env" jsonschema_description:"The program's variables. Beyond these it gets only PATH, HOME and a few like them."`
	Cwd     string            `yaml:"cwd" jsonschema_description:"The program's working folder. The default is the configuration's."`

	URL     string       `yaml:"url" jsonschema_description:"The server's streamable HTTP or SSE endpoint."`
	Headers tool.Headers `yaml:"headers" jsonschema_description:"Sent with every request. One that holds {user.name}, {user.email}, {user.role} or {user.groups} is sent with calls only."`
	OAuth   OAuth        `yaml:"oauth" jsonschema_description:"Options for countersign mcp login. Most servers need none."`

	Disabled        bool   `yaml:"disabled" jsonschema_description:"Keeps the entry without using it."`
	ProtocolVersion string `yaml:"protocolVersion" jsonschema_description:"The MCP version to ask for, such as 2025-06-18. The default is the newest that both sides speak."`

	tool.SourceSettings `yaml:",inline"`
	// Timeout replaces the one in SourceSettings, to admit the bare numbers of other clients.
	Timeout string `yaml:"timeout" jsonschema_description:"How long a call may take. The default is 30s."`

	// Other clients' keys.
	Type          string   `yaml:"type" jsonschema_description:"stdio, http or sse. It follows from command or url, so it may be left out."`
	Transport     string   `yaml:"transport" jsonschema_description:"The same as type."`
	TransportType string   `yaml:"transportType" jsonschema_description:"The same as type."`
	ServerURL     string   `yaml:"serverUrl" jsonschema_description:"The same as url."`
	HTTPURL       string   `yaml:"httpUrl" jsonschema_description:"The same as url."`
	Enabled       *bool    `yaml:"enabled" jsonschema_description:"The opposite of disabled."`
	DisabledTools []string `yaml:"disabledTools" jsonschema_description:"The same as exclude."`
	ExcludeTools  []string `yaml:"excludeTools" jsonschema_description:"The same as exclude."`
	IncludeTools  []string `yaml:"includeTools" jsonschema_description:"The same as include."`
	AutoApprove   []string `yaml:"autoApprove" jsonschema_description:"Has no effect. Use levels."`
	AlwaysAllow   []string `yaml:"alwaysAllow" jsonschema_description:"Has no effect. Use levels."`
	Trust         bool     `yaml:"trust" jsonschema_description:"Has no effect. Use levels."`
	Description   string   `yaml:"description" jsonschema_description:"A remark for people who read the file."`
	EnvFile       string   `yaml:"envFile" jsonschema_description:"Not supported. Use env."`

	// Dir is the folder that relative paths start from.
	Dir string `yaml:"-"`
	// DataDir is the folder under which OAuth tokens are kept.
	DataDir string `yaml:"-"`

	sse bool // the older HTTP transport
}

// OAuth is how Login presents itself to an authorisation server.
type OAuth struct {
	ClientID     string   `yaml:"clientId" jsonschema_description:"A client registered beforehand. Without it, one is registered at login."`
	ClientSecret string   `yaml:"clientSecret" jsonschema_description:"That client's secret, if it has one."`
	Scopes       []string `yaml:"scopes" jsonschema_description:"The scopes to ask for. The default is what the server names."`
	CallbackPort int      `yaml:"callbackPort" jsonschema_description:"The port of http://127.0.0.1:PORT/callback. The default is any free one."`
	Intranet     bool     `yaml:"intranet" jsonschema_description:"Lets login reach an authorisation server whose name leads to a private address."`
}

// settled checks c, and folds other clients' keys into this package's own.
func (c Config) settled() (Config, error) {
	for _, other := range []string{c.ServerURL, c.HTTPURL} {
		if c.URL = cmp.Or(c.URL, other); other != "" && other != c.URL {
			return c, errors.New("url, serverUrl and httpUrl mean the same, and they differ; keep one")
		}
	}
	c.Disabled = c.Disabled || c.Enabled != nil && !*c.Enabled
	c.Include = slices.Concat(c.Include, c.IncludeTools)
	c.Exclude = slices.Concat(c.Exclude, c.DisabledTools, c.ExcludeTools)
	if !filepath.IsAbs(c.Cwd) {
		c.Cwd = filepath.Join(c.Dir, c.Cwd)
	}
	if c.Disabled {
		return c, nil
	}
	timeout, err := parseTimeout(cmp.Or(c.Timeout, "0"))
	c.SourceSettings.Timeout = cmp.Or(timeout, c.SourceSettings.Timeout)
	err = cmp.Or(err, c.settleTransport(), c.checkRest(), c.Headers.Check())
	return c, err
}

// parseTimeout tells by its size whether a bare number is seconds or milliseconds. Clients use both.
func parseTimeout(text string) (time.Duration, error) {
	if n, err := strconv.Atoi(text); err == nil && n > 3600 {
		text += "ms"
	} else if err == nil {
		text += "s"
	}
	d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(text, " ", "")))
	if err != nil || d < 0 {
		return 0, errors.New("timeout is not a length of time; write one such as 60s or 5m")
	}
	return d, nil
}

func (c *Config) settleTransport() error {
	if (c.Command == "") == (c.URL == "") {
		return errors.New("give either command, for a program to start, or url, for a server that is running")
	}
	for _, kind := range []string{c.Type, c.Transport, c.TransportType} {
		switch strings.ToLower(strings.NewReplacer("-", "", "_", "").Replace(kind)) {
		case "":
		case "stdio", "local":
			if c.Command == "" {
				return fmt.Errorf("type %s needs command, not url; remove the type or give a command", kind)
			}
		case "sse":
			c.sse = true
			fallthrough
		case "http", "streamablehttp", "remote":
			if c.URL == "" {
				return fmt.Errorf("type %s needs url, not command; remove the type or give a url", kind)
			}
		default:
			return fmt.Errorf("type %q is not supported, only stdio, http and sse; most servers have a streamable HTTP endpoint at /mcp, so use that with type: http", kind)
		}
	}
	return nil
}

func (c Config) checkRest() error {
	endpoint, err := url.Parse(c.URL)
	_, versionErr := time.Parse(time.DateOnly, c.ProtocolVersion)
	switch {
	case c.URL != "" && (err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https"):
		return errors.New("url is not an HTTP address; write it as https://HOST/mcp")
	case c.Command != "" && len(c.Headers) > 0:
		return errors.New("headers go only to a server with a url; give a program its settings in env")
	case c.EnvFile != "":
		return errors.New(`envFile is not supported; list the variables under env, as NAME: "${NAME}"`)
	case c.ProtocolVersion != "" && versionErr != nil:
		return fmt.Errorf("protocolVersion %q is not an MCP version; write one such as 2025-06-18, or remove it", c.ProtocolVersion)
	case c.OAuth.ClientSecret != "" && c.OAuth.ClientID == "":
		return errors.New("oauth has a clientSecret but no clientId; add it")
	}
	return nil
}
