package mcp

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

const (
	maxPages = 1000
	maxTools = 5000
)

// listed is a tool as the server describes it.
type listed struct {
	Name        string         `json:"name"`
	Title       string         `json:"title"`
	Description string         `json:"description"`
	InputSchema jsontext.Value `json:"inputSchema"`
	Hints       struct {
		Title       string `json:"title"`
		ReadOnly    bool   `json:"readOnlyHint"`
		Destructive *bool  `json:"destructiveHint"`
	} `json:"annotations"`
}

func (l *link) list(life context.Context) ([]listed, error) {
	if offers := l.session.InitializeResult().Capabilities; offers != nil && offers.Tools == nil && (offers.Prompts != nil || offers.Resources != nil) {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(life, listTimeout)
	defer cancel()
	var listing []listed
	for cursor, seen := "", map[string]bool{}; !seen[cursor] && len(seen) < maxPages && len(listing) <= maxTools; {
		seen[cursor] = true
		result, err := l.session.ListTools(ctx, &sdk.ListToolsParams{Cursor: cursor})
		var page []listed
		if err == nil {
			err = recoverText(result.Meta, &page)
		}
		if err != nil {
			return nil, fmt.Errorf("listing its tools: %w", err)
		}
		listing, cursor = append(listing, page...), result.NextCursor
		if cursor == "" && len(listing) <= maxTools {
			return listing, nil
		}
	}
	return nil, refusal{fmt.Errorf("the server's list of tools repeats a page, or goes past %d tools or %d pages; have it offer fewer", maxTools, maxPages)}
}

func (s *source) define(listing []listed) (tools []tool.Tool, notes []string) {
	var names, reads, light []string
	for _, entry := range listing {
		names = append(names, entry.Name)
		t := tool.Tool{
			Name: s.name + "_" + entry.Name, Description: entry.Description, Parameters: entry.InputSchema,
			Target: s.config.target() + " " + entry.Name,
			Run: func(ctx context.Context, call tool.Call) (jsontext.Value, error) {
				return s.run(ctx, entry.Name, call)
			},
		}
		if title := cmp.Or(entry.Title, entry.Hints.Title); title != "" {
			t.Display.Summary = tool.Text{"": title}
		}
		if !s.config.Apply(entry.Name, &t) {
			continue
		}
		switch harmless := entry.Hints.Destructive != nil && !*entry.Hints.Destructive; {
		case t.Level != "":
		case entry.Hints.ReadOnly:
			reads = append(reads, fmt.Sprintf("%q: L1", entry.Name))
		case harmless:
			light = append(light, fmt.Sprintf("%q: L2", entry.Name))
		}
		t.Level = cmp.Or(t.Level, tool.L3)
		tools = append(tools, t)
	}
	if len(listing) > 0 {
		notes = s.config.Unmatched(names)
	}
	if len(s.config.AutoApprove)+len(s.config.AlwaysAllow) > 0 || s.config.Trust {
		notes = append(notes, "autoApprove, alwaysAllow and trust have no effect; to let a tool run by itself, list it under levels")
	}
	if suggested := slices.Concat(reads, light); len(suggested) > 0 {
		notes = append(notes, "the server's hints suggest lower levels; if you believe them, add levels: {"+strings.Join(suggested, ", ")+"}")
	}
	return tools, notes
}

// target is where calls go. It leaves out credentials, so that renewing them asks nobody again.
func (c Config) target() string {
	if endpoint, err := url.Parse(c.URL); err == nil && c.URL != "" {
		return endpoint.Scheme + "://" + endpoint.Host + endpoint.Path
	}
	return fmt.Sprintf("%q %q", c.Command, c.Args)
}
