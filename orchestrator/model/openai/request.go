package openai

import (
	"encoding/base64"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/model"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// body writes one request, for either API.
type body struct {
	writer
	model *Model
	names names
	known quirks
	ids   callIDs
}

func (m *Model) encode(request model.Request, names names, known quirks) []byte {
	size := 256 + len(request.System)
	for i := range request.Messages {
		message := &request.Messages[i]
		size += 64 + len(message.Text) + len(message.Echo)
		for _, call := range message.Calls {
			size += 128 + len(call.Arguments) + len(call.Echo)
		}
	}
	size += size / 6 // escapes
	tools, toolBytes := m.offers.all(request.Tools, names, known)

	b := body{writer{make([]byte, 0, size+toolBytes)}, m, names, known, callIDs{short: known.has(shortIDs), used: map[string]bool{}}}
	b.raw(`{"model":`).value(m.model).raw(`,"stream":true`)
	b.parameters(len(tools) > 0)
	if len(tools) > 0 {
		b.raw(`,"tools":[`)
		for _, offer := range tools {
			b.item("").value(offer)
		}
		b.raw("]")
	}
	if known.has(useResponses) {
		b.responsesInput(request)
	} else {
		b.chatMessages(request)
	}
	return b.raw("}").buf
}

func (b *body) parameters(withTools bool) {
	parameters := b.model.chatParameters
	if b.known.has(useResponses) {
		parameters = b.model.responsesParameters
	}
	for _, p := range parameters {
		switch {
		case p.Name == "stream_options" && b.known.has(noStreamOptions):
		case p.Name == "include" && b.known.has(noEncryptedReasoning):
		case !withTools && (p.Name == "tool_choice" || p.Name == "parallel_tool_calls"):
		default:
			b.member(p.Name, p.Value)
		}
	}
}

// userMessage writes a message. The templates are the API's words around its text and each image.
func (b *body) userMessage(message *model.Message, beforeText, beforeImage, afterImage string) {
	b.item(`{"role":"user","content":`)
	if len(message.Images) == 0 {
		b.quote(neverEmpty(message.Text)).raw("}")
		return
	}
	b.raw("[")
	if message.Text != "" {
		b.item(beforeText).quote(message.Text).raw("}")
	}
	for _, image := range message.Images {
		b.item(beforeImage).quote("data:" + image.MediaType + ";base64,")
		b.buf = base64.StdEncoding.AppendEncode(b.buf[:len(b.buf)-1], image.Data) // inside the closing quote
		b.raw(`"`).raw(afterImage)
	}
	b.raw("]}")
}

// function writes a call's name and arguments. Some servers parse old arguments, and fail on bad ones.
func (b *body) function(call model.Call) {
	arguments := call.Arguments
	if value := jsontext.Value(arguments); value.Kind() != '{' || !isJSON(value) {
		arguments = "{}"
	}
	b.raw(`"name":`).quote(b.names.wire(call.Tool)).raw(`,"arguments":`).quote(arguments)
}

func neverEmpty(text string) string {
	if strings.TrimSpace(text) == "" {
		return "(empty)"
	}
	return text
}

const maxOfferBytes = 8 << 20

// offers keeps tools in their wire form, and starts afresh when they grow too many.
type offers struct {
	mu    sync.Mutex
	forms map[offerKey][]byte
	size  int
}

type offerKey struct {
	fingerprint, name string
	known             quirks
}

// maxToolBytes is the orchestrator's budget for one request's tools, which it measures before references are inlined.
const maxToolBytes = 100_000

func (o *offers) all(tools []*tool.Tool, names names, known quirks) (forms [][]byte, size int) {
	forms = make([][]byte, len(tools))
	for i, t := range tools {
		forms[i] = o.get(t, names.wire(t.Name), known)
		if size += len(forms[i]) + 1; size > maxToolBytes && !known.has(leanSchemas) {
			return o.all(tools, names, known|leanSchemas)
		}
	}
	return forms, size
}

func (o *offers) get(t *tool.Tool, name string, known quirks) []byte {
	key := offerKey{t.Fingerprint(), name, known & (useResponses | bareSchemas | leanSchemas)}
	o.mu.Lock()
	form := o.forms[key]
	o.mu.Unlock()
	if form != nil {
		return form
	}
	form = offer(t, name, known)
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.size += len(form); o.forms == nil || o.size > maxOfferBytes {
		o.forms, o.size = map[offerKey][]byte{}, len(form)
	}
	o.forms[key] = form
	return form
}

func offer(t *tool.Tool, name string, known quirks) []byte {
	// The Responses API would otherwise make every optional argument required.
	start, end := `{"type":"function","strict":false,"name":`, "}"
	if !known.has(useResponses) {
		start, end = `{"type":"function","function":{"name":`, "}}"
	}
	w := new(writer).raw(start).quote(name)
	description := t.Description
	if name != t.Name {
		// People, prompts and other tools use the registered name.
		description = strings.TrimSpace(description + " (Also called " + t.Name + ".)")
	}
	if description != "" {
		w.raw(`,"description":`).quote(description)
	}
	return w.member("parameters", simplify(t.Offered(), known)).raw(end).buf
}
