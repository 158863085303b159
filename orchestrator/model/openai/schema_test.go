package openai

import (
	"fmt"
	"testing"
)

func TestSimplify(t *testing.T) {
	for name, tt := range map[string]struct {
		schema, want string
		known        quirks
	}{
		"no properties": {schema: `{"$schema":"x","type":"object","additionalProperties":false}`, want: `{"type":"object","properties":{}}`},
		"keywords as names": {
			schema: `{"properties":{"const":{"const":"a"},"$ref":{"type":"array"},"any":true,"none":false,"n":{"maximum":9007199254740993}}}`,
			want:   `{"properties":{"const":{"enum":["a"],"type":"string"},"$ref":{"type":"array","items":` + anyValue + `},"any":` + anyValue + `,"n":{"maximum":9007199254740993}},"type":"object"}`,
		},
		"recursion": {
			schema: `{"$ref":"#/$defs/a~1b","$defs":{"a/b":{"type":"object","properties":{"next":{"$ref":"#/$defs/a~1b","description":"d"},"top":{"$ref":"#"}}}}}`,
			want:   `{"type":"object","properties":{"next":{"description":"d","type":"object"},"top":` + anyValue + `}}`,
		},
		"root choices": {
			schema: `{"oneOf":[{"properties":{"k":{"enum":[1]},"a":{}},"required":["k","a"]},{"properties":{"k":{"enum":[2]}},"required":["k"]}]}`,
			want:   `{"properties":{"k":{"anyOf":[{"enum":[1]},{"enum":[2]}]},"a":` + anyValue + `},"required":["k"],"type":"object"}`,
		},
		"allOf": {
			schema: `{"allOf":[{"properties":{"a":{}},"required":["a"]},{"properties":{"b":{}},"required":["b","a"]}]}`,
			want:   `{"properties":{"a":` + anyValue + `,"b":` + anyValue + `},"required":["a","b"],"type":"object"}`,
		},
		"a map keeps its values": {
			schema: `{"properties":{"m":{"type":"object","additionalProperties":{"type":"string"}}}}`,
			want:   `{"properties":{"m":{"type":"object","additionalProperties":{"type":"string"}}},"type":"object"}`,
		},
		"free-form arguments": {schema: `{"type":"object"}`, want: `{"type":"object","additionalProperties":true,"properties":{}}`},
		"a map of anything": {
			schema: `{"additionalProperties":true}`,
			want:   `{"additionalProperties":` + anyValue + `,"type":"object","properties":{}}`,
		},
		"what breaks a grammar": {
			schema: `{"properties":{"s":{"description":"An id.","pattern":"\\d+","minLength":1,"maxLength":4000}}}`,
			want:   `{"properties":{"s":{"description":"An id. Must match \\d+","minLength":1}},"type":"object"}`,
		},
		"bare": {
			schema: `{"properties":{"n":{"type":["null","integer"],"enum":[1,2],"default":1}}}`, known: bareSchemas,
			want: `{"properties":{"n":{"type":"integer","description":"One of [1,2]."}},"type":"object"}`,
		},
	} {
		if got := simplify([]byte(tt.schema), tt.known); string(got) != tt.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, tt.want)
		}
	}
}

func TestReferencesThatMultiplyStaySmall(t *testing.T) {
	definitions := `"d40":{"type":"string"}`
	for i := range 40 {
		definitions += fmt.Sprintf(`,"d%d":{"type":"object","properties":{"l":{"$ref":"#/$defs/d%d"},"r":{"$ref":"#/$defs/d%[2]d"}}}`, i, i+1)
	}
	if got := simplify([]byte(`{"$ref":"#/$defs/d0","$defs":{`+definitions+`}}`), 0); !got.IsValid() || len(got) > 2*maxInlinedBytes {
		t.Errorf("got %d bytes", len(got))
	}
}
