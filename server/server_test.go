package server_test

import (
	"testing"

	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/server/internal/servertest"
)

func TestASubPathMayBeNamedLikeARoute(t *testing.T) {
	t.Parallel()
	for _, base := range []string{"/chat", "/api"} {
		ann := servertest.Start(t, "public_url: http://localhost"+base).Add("ann", policy.RoleUser)
		chat := ann.NewChat()
		for _, kept := range []string{base, ""} { // a proxy may pass the sub-path on, or take it off
			for _, path := range []string{"/", "/chat/" + chat.ID, chat.Path + "/events"} {
				ann.Get(kept + path).Is(200)
			}
		}
	}
}
