package card

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// Result is what the call returned, as people may see it. It is empty until the call has finished.
func (v View) Result() jsontext.Value {
	if v.Call.End == nil {
		return nil
	}
	if v.unmaskable() {
		return tool.String(tool.Masked)
	}
	return v.conceal(v.Call.End.Result)
}

// arguments masks secret fields only: every other argument is shown exactly as it will run.
func (v View) arguments() jsontext.Value {
	if v.unmaskable() {
		return tool.String(tool.Masked)
	}
	return v.display().Mask(v.Call.Arguments)
}

// unmaskable reports whether a secret may be outside its field, because the arguments did not fit.
func (v View) unmaskable() bool {
	return v.Call.Status == event.Invalid && v.display().HasSecrets()
}

// conceal masks a tool's answer: its secret fields, and the call's secrets wherever it quotes them.
func (v View) conceal(answer jsontext.Value) jsontext.Value {
	if len(answer) == 0 || !v.display().HasSecrets() {
		return answer
	}
	quoted := v.secretReplacer()
	var out bytes.Buffer
	dec, enc := jsontext.NewDecoder(bytes.NewBuffer(v.display().Mask(answer))), jsontext.NewEncoder(&out)
	for token, err := dec.ReadToken(); err == nil; token, err = dec.ReadToken() {
		if kind, read := dec.StackIndex(dec.StackDepth()); token.Kind() == '"' && (kind != '{' || read%2 == 0) { // not a name
			token = jsontext.String(quoted.Replace(token.String()))
		}
		_ = enc.WriteToken(token) // it came from valid JSON
	}
	return bytes.TrimSpace(out.Bytes())
}

// Conceal masks the call's secrets in something that its tool said.
func (v View) Conceal(text string) string {
	if text == "" || !v.display().HasSecrets() {
		return text
	}
	return v.secretReplacer().Replace(text)
}

func (v View) secretReplacer() *strings.Replacer {
	secrets := v.display().Secrets(v.Call.Arguments)
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, secret := range secrets {
		// Masking a shorter one wherever it occurs would garble the text, and give the secret away.
		if len(secret) >= 4 && secret != "null" {
			pairs = append(pairs, secret, tool.Masked)
		}
	}
	return strings.NewReplacer(pairs...)
}
