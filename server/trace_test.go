package server_test

import (
	"fmt"
	"testing"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/server/internal/servertest"
)

func TestTraceIsForItsOwnerAndAdmins(t *testing.T) {
	onEachDatabase(t, secretTool+"system_prompt: Mind the vault.\nrules: [{name: Locks need care, tool: unlock, level: L3}]", traceIsForItsOwnerAndAdmins)
}

func traceIsForItsOwnerAndAdmins(t *testing.T, d *servertest.Desk) {
	owner, admin, operator := d.Add("ann", policy.RoleUser), d.Add("ada", policy.RoleAdmin), d.Add("olga", policy.RoleOperator)
	chat := owner.NewChat()
	earlier := chat.Say("an earlier turn, with sesame in it").Await(event.ReplyFinished)
	reply := chat.Say(`unlock {"door":9007199254740993,"pin":"sesame"}`).Await(event.ReplyFinished)
	operator.Decide(chat.Await(event.ApprovalRequested), "reject").Is(200)
	end := chat.Await(event.TurnFinished)
	route := func(seq int64, rest string) string { return fmt.Sprintf("/trace/%s/%d%s", chat.ID, seq, rest) }

	for _, seq := range []int64{reply.Seq - 1, reply.Seq, end.Seq} {
		pageHas(t, owner.Get(route(seq, "")).Is(200).Body, []string{"Round 2", "Locks need care", "olga", "9007199254740993"}, "Round 3", "earlier turn", "sesame")
	}
	// The secret is masked even in a request from before any call had marked it.
	for _, seq := range []int64{earlier.Seq, reply.Seq} {
		pageHas(t, owner.Get(route(seq, "/round")).Is(200).Body, []string{"earlier turn", "Write lightly."}, "Mind the vault.", "sesame")
		pageHas(t, admin.Get(route(seq, "/round")).Is(200).Body, []string{"Mind the vault."}, "sesame")
	}
	for _, other := range []*servertest.Client{operator, d.Add("aud", policy.RoleAuditor), d.Add("bob", policy.RoleUser)} {
		for _, rest := range []string{"", "/round", "/request"} {
			other.Get(route(reply.Seq, rest)).Is(404)
		}
	}
	for _, missing := range []string{route(0, ""), route(end.Seq+1, ""), route(end.Seq, "/round"), route(1, "x")} {
		owner.Get(missing).Is(404)
	}
	owner.Do("DELETE", chat.Path, nil).Is(200)
	admin.Get(route(reply.Seq, "")).Is(404)
}
