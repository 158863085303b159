// Package ui is what every page shares: translations, the page shell, icons and small components.
// The class names that they use are in web/src/ui.
package ui

import (
	"context"

	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/static"
)

// Viewer is whom markup is rendered for.
type Viewer struct {
	policy.User        // zero when signed out
	Language    string // one of Languages; empty is English
	Theme       string // "light" or "dark"; anything else follows the system
	Base        string // the path that every route is under: empty, or like "/assistant"
}

type viewerKey struct{}

// With returns a context in which components render for v.
func With(ctx context.Context, v Viewer) context.Context {
	return context.WithValue(ctx, viewerKey{}, &v)
}

// ViewerOf returns what With was given.
func ViewerOf(ctx context.Context) Viewer {
	if v, ok := ctx.Value(viewerKey{}).(*Viewer); ok {
		return *v
	}
	return Viewer{}
}

// User is the viewer's account.
func User(ctx context.Context) policy.User { return ViewerOf(ctx).User }

// URL puts a route, such as "/inbox", under the base path.
func URL(ctx context.Context, route string) string { return ViewerOf(ctx).Base + route }

// Asset is the URL of a built file, such as "chat.js". It changes when the file does.
func Asset(ctx context.Context, name string) string {
	return URL(ctx, "/static/"+name+"?v="+static.Version(name))
}
