package openai

import (
	"crypto/sha256"
	"strconv"
	"strings"

	"github.com/countersign-dev/countersign/orchestrator/model"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

const (
	maxNameLength = 64
	nameTagLength = 6
	shortIDLength = 9
	alphanumerics = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
)

// names maps the tool names that providers would refuse. A legal name is its own wire name. Any other
// keeps its legal characters and gains a hash of itself, so it does not depend on the other tools.
type names struct{ toWire, fromWire map[string]string }

func newNames(request model.Request) (n names) {
	each := func(visit func(string)) {
		for _, t := range request.Tools {
			visit(t.Name)
		}
		for i := range request.Messages {
			for _, call := range request.Messages[i].Calls {
				visit(call.Tool)
			}
		}
	}
	allLegal := true
	each(func(name string) { allLegal = allLegal && legalName(name) })
	if allLegal {
		return n
	}
	n = names{map[string]string{}, map[string]string{}}
	each(func(name string) {
		if legalName(name) {
			n.fromWire[name] = name
		}
	})
	each(func(name string) {
		if legalName(name) || n.toWire[name] != "" {
			return
		}
		stem := strings.Join(strings.FieldsFunc(name, illegalInName), "_")
		if stem = strings.Trim(stem, "_-"); stem == "" || stem[0] <= '9' {
			stem = strings.TrimSuffix("tool_"+stem, "_")
		}
		stem = stem[:min(len(stem), maxNameLength-nameTagLength-1)] + "_"
		for seed := name; ; seed += "\n" {
			wire := stem + tool.Hash([]byte(seed))[:nameTagLength]
			if _, taken := n.fromWire[wire]; !taken {
				n.toWire[name], n.fromWire[wire] = wire, name
				return
			}
		}
	})
	return n
}

func (n names) wire(name string) string       { return mapped(n.toWire, name) }
func (n names) registered(wire string) string { return mapped(n.fromWire, wire) }

func mapped(table map[string]string, name string) string {
	if other, ok := table[name]; ok {
		return other
	}
	return name
}

func legalName(name string) bool {
	return name != "" && len(name) <= maxNameLength && !strings.ContainsFunc(name, illegalInName)
}

func illegalInName(r rune) bool { return r != '_' && r != '-' && notAlphanumeric(r) }

func notAlphanumeric(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9')
}

// callIDs gives each call of a history its own id, and each result its call's. An id depends only
// on the calls before it, so a longer history starts with the same bytes.
type callIDs struct {
	short bool
	used  map[string]bool
	open  []string
}

func (c *callIDs) forCall(id string) string {
	for id == "" || c.used[id] || c.short && (len(id) != shortIDLength || strings.ContainsFunc(id, notAlphanumeric)) {
		sum := sha256.Sum256([]byte(strconv.Itoa(len(c.used)) + " " + id))
		for i := range shortIDLength {
			sum[i] = alphanumerics[int(sum[i])%len(alphanumerics)]
		}
		id = string(sum[:shortIDLength])
	}
	c.used[id], c.open = true, append(c.open, id)
	return id
}

func (c *callIDs) forResult() (id string) {
	if len(c.open) > 0 {
		id, c.open = c.open[0], c.open[1:]
	}
	return id
}
