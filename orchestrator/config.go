package orchestrator

import (
	"cmp"
	"errors"
	"log/slog"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/model"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// Config is what an Engine is made of. Store and Models are required.
type Config struct {
	Store        Store
	Peers        Peers   // nil for a single node
	Models       []Model // the first is the default
	SystemPrompt string
	Tools        *tool.Registry
	Rules        policy.Judge
	// SwitchedOff reports whether an admin has stopped a tool for now.
	SwitchedOff func(*tool.Tool) bool
	// Prefetch lists reads whose results the model gets with a session's first message.
	Prefetch []Prefetch
	Limits   Limits
	// Observe sees every append once it is durable. It must not block.
	Observe func(*Append)
	Log     *slog.Logger
}

// Model is a model that people can choose.
type Model struct {
	model.Model
	Name          string
	ContextWindow int  // in tokens; 0 means 128,000
	Images        bool // it takes pictures
}

// room is the part of the context that a request may fill, leaving the rest for the reply.
func (m *Model) room() int {
	window := cmp.Or(m.ContextWindow, 128_000)
	return window - min(window/5, 16_000)
}

// Prefetch is one read.
type Prefetch struct {
	Tool      string
	Arguments jsontext.Value
}

// Limits bounds what one turn or one person may use. Zero means the default.
type Limits struct {
	MaxRounds           int // 8 model requests since the person last spoke
	MessagesPerMinute   int // 60, on each node
	PendingPerUser      int // 100 waiting calls
	TokensPerUserPerDay int // no limit
	ResultBudget        int // 32,000 bytes of a result for the model
}

func (c Config) withDefaults() (Config, error) {
	if c.Store == nil || len(c.Models) == 0 {
		return c, errors.New("an orchestrator needs a Store and at least one of Models")
	}
	c.Tools, c.Log = cmp.Or(c.Tools, &tool.Registry{}), cmp.Or(c.Log, slog.Default())
	if c.Rules == nil {
		c.Rules = policy.OwnLevel{}
	}
	if c.SwitchedOff == nil {
		c.SwitchedOff = func(*tool.Tool) bool { return false }
	}
	if c.Observe == nil {
		c.Observe = func(*Append) {}
	}
	c.Limits.MaxRounds = cmp.Or(c.Limits.MaxRounds, 8)
	c.Limits.MessagesPerMinute = cmp.Or(c.Limits.MessagesPerMinute, 60)
	c.Limits.PendingPerUser = cmp.Or(c.Limits.PendingPerUser, 100)
	c.Limits.ResultBudget = max(cmp.Or(c.Limits.ResultBudget, 32_000), shortened)
	return c, nil
}

// model returns the named model, or the default if there is none of that name any more.
func (c *Config) model(name string) *Model {
	for i := range c.Models {
		if c.Models[i].Name == name {
			return &c.Models[i]
		}
	}
	return &c.Models[0]
}
