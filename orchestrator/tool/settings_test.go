package tool_test

import (
	"testing"

	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

func TestExactLevelWinsThenTheHighest(t *testing.T) {
	settings := tool.SourceSettings{
		Levels: map[string]policy.Level{"*": tool.L1, "*_delete": tool.L3, "draft_delete": tool.L2},
		Tools:  map[string]tool.Settings{"order_*": {Level: tool.L2}},
	}
	for name, want := range map[string]policy.Level{"list": tool.L1, "order_note": tool.L2, "order_delete": tool.L3, "draft_delete": tool.L2} {
		var made tool.Tool
		if !settings.Apply(name, &made) || made.Level != want {
			t.Errorf("%s is %s, want %s", name, made.Level, want)
		}
	}
	if notes := settings.Unmatched([]string{"draft_delete"}); len(notes) != 1 {
		t.Errorf("order_* alone matches nothing, but the notes are %q", notes)
	}
}

func TestRelabellingKeepsAFieldSecret(t *testing.T) {
	shared := map[string]tool.Field{"pin": {Secret: true}}
	made := tool.Tool{Display: tool.Display{Fields: shared}}
	tool.Settings{Fields: map[string]tool.Field{"pin": {Label: tool.Text{"": "PIN"}}}}.Apply(&made)
	if pin := made.Display.Fields["pin"]; !pin.Secret || pin.Label.In("en") != "PIN" || shared["pin"].Label != nil {
		t.Errorf("got %+v, leaving %+v", pin, shared)
	}
}
