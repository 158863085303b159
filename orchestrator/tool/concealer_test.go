package tool_test

import (
	"testing"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

func TestConcealerMasksSecretsAndNothingElse(t *testing.T) {
	c := tool.NewConcealer([]string{"s", "737", "pass", `pass"word`, "", "null"})
	for text, want := range map[string]string{
		"code 737, order 17370": "code ••••••, order 17370",
		"安全码是737。":              "安全码是••••••。",
		`it is pass"word`:       "it is ••••••",
		`{"p":"pass\"word"}`:    `{"p":"••••••"}`,
		"rows is null":          "rows is null",
	} {
		if got := c.Replace(text); got != want {
			t.Errorf("%s reads %s, want %s", text, got, want)
		}
	}
	if got, want := string(c.JSON([]byte(`{"s":["s",0.10],"pass":"pass on"}`))), `{"s":["••••••",0.10],"pass":"•••••• on"}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
