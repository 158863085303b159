package card

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/event"
)

// Mask hides the call's secrets.
func (v View) Mask() event.Mask { return v.Call.Mask(v.display()) }

// Result is what the call returned, as people may see it. It is empty until the call has finished.
func (v View) Result() jsontext.Value {
	if v.Call.End == nil {
		return nil
	}
	return v.Mask().Answer(v.Call.End.Result)
}

func (v View) arguments() jsontext.Value { return v.Mask().Arguments(v.Call.Arguments) }
