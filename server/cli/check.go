package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/model"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/server"
	"github.com/countersign-dev/countersign/server/auth"
)

type checkCommand struct {
	SkipModels bool `help:"Send no request to any model."`
}

func (c checkCommand) Run(e *env) error {
	options, err := e.options()
	if err != nil {
		return err
	}
	registry, err := e.tools(options)
	if err != nil {
		return err
	}
	faults := []error{e.checkSources(options, registry), e.checkRules(options, registry), e.checkServer(options)}
	if !c.SkipModels {
		faults = append(faults, e.checkModels(options))
	}
	if err := errors.Join(faults...); err != nil {
		return err
	}
	fmt.Fprintln(e.stdout, "No faults found.")
	return nil
}

func (e *env) checkSources(options server.Options, registry *tool.Registry) (faults error) {
	table := e.table("TOOL", "LEVEL", "SOURCE")
	for _, t := range registry.Tools().All() {
		fmt.Fprintf(table, "%s\t%s\t%s\n", t.Name, t.Level, t.Source)
		if err := t.Verify(); err != nil {
			faults = errors.Join(faults, fmt.Errorf("%s: %w; correct it at its source, or exclude it", options.Config.WhereSource(t.Source), err))
		}
		if t.Undo != nil && registry.Tools().Get(t.Undo.Tool) == nil {
			faults = errors.Join(faults, fmt.Errorf("the undo of %s names %q, which is not a tool; use its full name, as listed", t.Name, t.Undo.Tool))
		}
	}
	fmt.Fprintln(table)
	faults = errors.Join(faults, table.Flush())
	for _, health := range registry.Health() {
		for _, note := range health.Notes {
			fmt.Fprintf(e.stdout, "note: %s: %s\n", health.Source, note)
		}
		if health.Err != nil {
			faults = errors.Join(faults, fmt.Errorf("%s: %s: %w", options.Config.WhereSource(health.Source), health.Source, health.Err))
		}
	}
	for i, p := range options.Config.Prefetch {
		where := options.Config.Where(fmt.Sprintf("prefetch[%d]", i))
		if t := registry.Tools().Get(p.Tool); t == nil || t.Level != tool.L1 {
			faults = errors.Join(faults, fmt.Errorf("%s: %q is not an L1 tool; prefetch one that is listed as L1", where, p.Tool))
		} else if _, err := t.Accept([]byte(cmp.Or(string(p.Arguments), "{}")), anyone); err != nil {
			faults = errors.Join(faults, fmt.Errorf("%s: %w; correct the arguments", where, err))
		}
	}
	return faults
}

// anyone stands for an account where none is named.
var anyone = policy.User{Name: "someone", Role: policy.RoleUser, Email: "someone@example.com"}

// checkServer tries what serving would need, and what the first sign-in would.
func (e *env) checkServer(options server.Options) (faults error) {
	c := options.Config
	fault := func(key string, err error) {
		if err != nil {
			faults = errors.Join(faults, fmt.Errorf("%s: %s: %w", c.Where(key), key, err))
		}
	}
	if c.Database != "" && !e.installed(options) {
		fault("database", reachPostgres(e.ctx, c.Database))
	}
	if c.TLS != nil {
		_, err := tls.LoadX509KeyPair(c.TLS.Cert, c.TLS.Key)
		fault("tls", err)
	}
	if c.OIDC != nil {
		_, _, err := (&auth.Provider{Config: c.OIDC}).Begin(e.ctx, "")
		fault("oidc", err)
	}
	return faults
}

func (e *env) checkRules(options server.Options, registry *tool.Registry) error {
	var users []policy.User
	if e.installed(options) {
		accounts, err := e.open(options)
		if err == nil {
			users, err = accounts.Users(e.ctx)
		}
		if err != nil {
			return err
		}
	}
	var names []string
	for _, t := range registry.Tools().All() {
		names = append(names, t.Name)
	}
	for _, w := range options.RulesInForce().Review(names, append(users, e.people...)) {
		fmt.Fprintf(e.stdout, "warning: %s: %s\n", options.Config.Where(fmt.Sprintf("rules[%d].%s", w.Index, w.Key)), w.Message)
	}
	return nil
}

// checkModels makes one tool round trip with each model. A model that cannot be asked is a fault; one
// that answers badly may only be having a bad day.
func (e *env) checkModels(options server.Options) (faults error) {
	for i, m := range options.AllModels() {
		if m.Name == server.OfflineModel {
			fmt.Fprintln(e.stdout, "note: no model is set, so the offline planner answers")
			continue
		}
		began := time.Now()
		switch complaint, err := roundTrip(e.ctx, m); {
		case err != nil && i >= len(options.Models):
			faults = errors.Join(faults, fmt.Errorf("%s: model %s: %w", options.Config.Where(fmt.Sprintf("models[%d]", i-len(options.Models))), m.Name, err))
		case err != nil:
			faults = errors.Join(faults, fmt.Errorf("model %s: %w", m.Name, err))
		case complaint != "":
			fmt.Fprintf(e.stdout, "warning: model %s %s\n", m.Name, complaint)
		default:
			fmt.Fprintf(e.stdout, "model %s called a tool and used its result, in %v\n", m.Name, time.Since(began).Round(time.Millisecond))
		}
	}
	return faults
}

func roundTrip(ctx context.Context, m model.Model) (complaint string, err error) {
	code := rand.Text()[:6]
	probe, err := tool.Compile(tool.Tool{
		Name: "get_door_code", Description: "Get the entry code of a door.", Level: tool.L1,
		Parameters: jsontext.Value(`{"type":"object","required":["door"],"properties":{"door":{"type":"string"}}}`),
		Run: func(context.Context, tool.Call) (jsontext.Value, error) {
			return tool.JSON(map[string]string{"code": code}), nil
		},
	})
	if err != nil {
		return "", err
	}
	request := model.Request{Tools: []*tool.Tool{probe}, Messages: []model.Message{{Role: model.User, Text: "Use the tool to get the entry code of the front door, then tell me the code."}}}
	var said strings.Builder
	listen := func(p model.Part) { said.WriteString(p.Text) }
	reply, err := m.Stream(ctx, request, listen)
	if err != nil || len(reply.Calls) == 0 {
		return "answered without calling the tool; check that the model and its server support tool calls", err
	}
	_, misfit := probe.Accept([]byte(reply.Calls[0].Arguments), anyone)
	if valid := misfit == nil && reply.Calls[0].Tool == probe.Name; !valid {
		return "made an invalid tool call; a larger model may do better", nil
	}
	result, _ := probe.Run(ctx, tool.Call{})
	request.Messages = append(request.Messages,
		model.Message{Role: model.Assistant, Text: said.String(), Calls: reply.Calls[:1], Echo: reply.Echo},
		model.Message{Role: model.Result, Text: string(result)})
	if _, err = m.Stream(ctx, request, listen); err == nil && !strings.Contains(said.String(), code) {
		complaint = "called the tool but did not use its result; a larger model may do better"
	}
	return complaint, err
}
