package openapi

import (
	"slices"

	"github.com/countersign-dev/countersign/internal/document"
)

type node = document.Node

func text(s string) *node { return &node{Kind: document.String, Text: s} }

func array(items ...*node) *node { return &node{Kind: document.List, Items: items} }

// object makes a map of alternating keys and values, leaving out nil ones.
func object(pairs ...any) *node {
	n := &node{Kind: document.Map}
	for pair := range slices.Chunk(pairs, 2) {
		set(n, pair[0].(string), pair[1].(*node))
	}
	return n
}

// set changes a map made by object. A nil value removes the key.
func set(n *node, key string, value *node) {
	switch i := slices.IndexFunc(n.Members, func(m document.Member) bool { return m.Key == key }); {
	case i >= 0 && value == nil:
		n.Members = slices.Delete(n.Members, i, i+1)
	case i >= 0:
		n.Members[i].Value = value
	case value != nil:
		n.Members = append(n.Members, document.Member{Key: key, Value: value})
	}
}
