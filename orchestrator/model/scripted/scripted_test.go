package scripted_test

import (
	"errors"
	"io"
	"testing"

	"github.com/countersign-dev/countersign/orchestrator/model"
	"github.com/countersign-dev/countersign/orchestrator/model/scripted"
)

func TestPlaysStepsInOrderThenSaysDone(t *testing.T) {
	m := scripted.New(scripted.Calls(scripted.Call("a", `{}`), scripted.Call("b", `{}`))).Then(scripted.Fail(io.EOF))
	var seen string
	emit := func(p model.Part) {
		if seen += p.Text; p.Call != nil {
			seen += p.Call.Tool + " "
		}
	}
	reply, _ := m.Stream(t.Context(), model.Request{}, emit)
	_, failure := m.Stream(t.Context(), model.Request{}, emit)
	_, err := m.Stream(t.Context(), model.Request{System: "third"}, emit)
	if len(reply.Calls) != 2 || !errors.Is(failure, io.EOF) || err != nil || seen != "a Done." || m.Requests()[2].System != "third" {
		t.Errorf("got %+v, %v, %v, %q", reply, failure, err, seen)
	}
}

func TestRefusesUnpairedHistory(t *testing.T) {
	call, result := model.Message{Role: model.Assistant, Calls: []model.Call{{Tool: "a"}}}, model.Message{Role: model.Result}
	for name, tt := range map[string]struct {
		history []model.Message
		refused bool
	}{
		"paired":      {[]model.Message{call, result}, false},
		"no result":   {[]model.Message{call}, true},
		"no call":     {[]model.Message{result}, true},
		"interrupted": {[]model.Message{call, {Role: model.User}, result}, true},
	} {
		_, err := scripted.New().Stream(t.Context(), model.Request{Messages: tt.history}, func(model.Part) {})
		if (err != nil) != tt.refused {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
