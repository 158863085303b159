package openai

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	sdk "github.com/sashabaranov/go-openai"
	"golang.org/x/net/http/httpguts"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// DefaultBaseURL and DefaultIdleTimeout apply to a Config that names none.
const (
	DefaultBaseURL     = "https://api.openai.com/v1"
	DefaultIdleTimeout = 2 * time.Minute
)

// Config describes one model at one endpoint.
type Config struct {
	Name          string            `yaml:"name,omitempty" jsonschema_description:"What people see in the model picker."`
	BaseURL       string            `yaml:"base_url,omitempty" jsonschema_description:"The address of an OpenAI-compatible API. The default is https://api.openai.com/v1."`
	Model         string            `yaml:"model" jsonschema_description:"The provider's name for the model."`
	APIKey        string            `yaml:"api_key,omitempty" jsonschema_description:"Sent as a bearer token. Local servers need none."`
	API           string            `yaml:"api,omitempty" jsonschema:"enum=chat,enum=responses" jsonschema_description:"Which API to use. The default is chat, or responses for a model that needs it for tools."`
	Headers       map[string]string `yaml:"headers,omitempty" jsonschema_description:"HTTP headers for every request."`
	Parameters    map[string]any    `yaml:"parameters,omitempty" jsonschema_description:"Fields added to every request body, such as temperature or reasoning_effort."`
	IdleTimeout   time.Duration     `yaml:"idle_timeout,omitempty" jsonschema:"type=string" jsonschema_description:"How long the model may say nothing before the request fails. The default is 2m."`
	ContextWindow int               `yaml:"context_window,omitempty" jsonschema:"minimum=0" jsonschema_description:"How many tokens the model can read. Longer chats are shortened to fit."`
	Images        bool              `yaml:"images,omitempty" jsonschema_description:"Whether the model takes images."`
}

// New checks a configuration. It sends nothing.
func New(config Config) (*Model, error) {
	config.APIKey, config.API = strings.TrimSpace(config.APIKey), strings.ToLower(config.API)
	m := &Model{
		model:   tool.String(config.Model),
		idle:    cmp.Or(config.IdleTimeout, DefaultIdleTimeout),
		headers: http.Header{},
		secrets: config.secrets(),
		library: sdk.DefaultConfig(config.APIKey),
		autoAPI: config.API == "",
	}
	if err := cmp.Or(config.check(), m.setAddress(config.BaseURL), m.setParameters(config.Parameters)); err != nil {
		return nil, fmt.Errorf("model %q: %w", cmp.Or(config.Name, config.Model), err)
	}
	for name, value := range config.Headers {
		m.headers.Set(name, value)
	}
	m.author = tool.Hash([]byte(m.library.BaseURL + "\n" + config.Model))
	if config.API == "responses" || m.autoAPI && config.needsResponses() {
		m.learned.Store(uint32(useResponses))
	}
	return m, nil
}

func (c Config) check() error {
	switch {
	case strings.TrimSpace(c.Model) == "":
		return errors.New("model is missing; give the provider's name for it")
	case c.API != "" && c.API != "chat" && c.API != "responses":
		return fmt.Errorf("api is %q; use chat or responses, or leave it out", c.API)
	case c.IdleTimeout < 0 || c.IdleTimeout > 0 && c.IdleTimeout < time.Millisecond:
		return errors.New("idle_timeout must be a positive duration with a unit, such as 90s")
	case c.ContextWindow < 0:
		return errors.New("context_window must be a positive number of tokens")
	case !httpguts.ValidHeaderFieldValue(c.APIKey):
		return errors.New("api_key holds a line break or a control character; copy it again")
	}
	for name, value := range c.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return errors.New("headers holds a character that HTTP does not allow; write each as Name: value, on one line")
		}
	}
	return nil
}

// needsResponses asks go-openai, which knows some of the models that take tools only there.
func (c Config) needsResponses() bool {
	effort, _ := c.Parameters["reasoning_effort"].(string)
	probe := sdk.ChatCompletionRequest{Model: c.Model, ReasoningEffort: effort, Tools: make([]sdk.Tool, 1)}
	return errors.Is(sdk.NewReasoningValidator().Validate(probe), sdk.ErrReasoningToolsRequireResponses)
}

// secrets hides the key, and header and query values long enough to be one.
func (c Config) secrets() *strings.Replacer {
	var words, pairs []string
	for _, value := range c.Headers {
		words = append(words, strings.Fields(value)...)
	}
	if address, err := url.Parse(c.BaseURL); err == nil {
		words = append(words, slices.Concat(slices.Collect(maps.Values(address.Query()))...)...)
	}
	words = slices.DeleteFunc(words, func(word string) bool { return len(word) < 8 })
	if len(c.APIKey) > 3 { // shorter ones are placeholders, and would blot out ordinary words
		words = append(words, c.APIKey)
	}
	slices.SortFunc(words, func(a, b string) int { return len(b) - len(a) })
	for _, word := range words {
		pairs = append(pairs, word, "[hidden]")
	}
	return strings.NewReplacer(pairs...)
}

func (m *Model) setAddress(baseURL string) error {
	address, err := url.Parse(cmp.Or(strings.TrimSpace(baseURL), DefaultBaseURL))
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return errors.New("base_url must be an http or https address, such as " + DefaultBaseURL)
	}
	if address.User != nil {
		return errors.New("base_url holds a user name or password; move it to api_key or headers")
	}
	path := strings.TrimRight(address.EscapedPath(), "/")
	path = strings.TrimSuffix(strings.TrimSuffix(path, "/chat/completions"), "/responses")
	m.library.BaseURL, m.query = address.Scheme+"://"+address.Host+path, address.RawQuery
	return nil
}

func (m *Model) setParameters(parameters map[string]any) error {
	encoded, err := json.Marshal(parameters, json.Deterministic(true))
	if err != nil {
		return fmt.Errorf("parameters cannot be written as JSON: %w", err)
	}
	given := tool.Members(encoded)
	for _, p := range given {
		if slices.Contains([]string{"model", "messages", "input", "instructions", "tools", "stream", "n"}, p.Name) {
			return fmt.Errorf("parameters cannot set %s; remove it", p.Name)
		}
	}
	m.chatParameters = chatParameters(given)
	m.responsesParameters = responsesParameters(given)
	return nil
}
