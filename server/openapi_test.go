package server_test

import (
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/countersign-dev/countersign/internal/document"
	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/server/internal/servertest"
)

// constantsOf lists the values of a type's constants in a source file.
func constantsOf(t *testing.T, file, typeName string) (values []string) {
	t.Helper()
	source, err := os.ReadFile(file)
	servertest.Check(t, err)
	for _, match := range regexp.MustCompile(`(?m)^\t\w+ +`+typeName+` = "(.+?)"`).FindAllSubmatch(source, -1) {
		values = append(values, string(match[1]))
	}
	if len(values) == 0 {
		t.Fatalf("%s has no constant of type %s", file, typeName)
	}
	return values
}

func describedAPI(t *testing.T, d *servertest.Desk) (text string, root *document.Node) {
	t.Helper()
	text = servertest.NewClient(t, d.URL, "").Get("/api/openapi.json").Is(200).Body
	root, err := document.Read(strings.NewReader(text), len(text))
	servertest.Check(t, err)
	return text, root
}

func TestOpenAPIAndTheManualNameEveryRouteAndFrame(t *testing.T) {
	t.Parallel()
	d := servertest.Start(t, "")
	_, root := describedAPI(t, d)
	var described, routed []string
	for _, path := range root.Get("paths").Entries() {
		for _, operation := range path.Value.Entries() {
			if operation.Key != "parameters" {
				described = append(described, strings.ToUpper(operation.Key)+" "+path.Key)
			}
		}
	}
	for _, r := range d.Routes() {
		if strings.HasPrefix(r.Path, "/api/") || r.Method == "GET" && (r.Path == "/healthz" || r.Path == "/readyz") {
			routed = append(routed, r.Method+" "+regexp.MustCompile(`:(\w+)`).ReplaceAllString(r.Path, "{$1}"))
		}
	}
	var fields, describedFields []string
	for field := range reflect.TypeFor[orchestrator.Command]().Fields() {
		fields = append(fields, strings.Split(field.Tag.Get("json"), ",")[0])
	}
	schemas := root.Get("components", "schemas")
	for _, field := range schemas.Get("Command", "properties").Entries() {
		describedFields = append(describedFields, field.Key)
	}
	frames, codes := constantsOf(t, "../orchestrator/command.go", "CommandType"), constantsOf(t, "../orchestrator/command.go", "Code")
	events := slices.DeleteFunc(constantsOf(t, "../orchestrator/event/event.go", "Type"), func(kind string) bool {
		return slices.Contains([]event.Type{event.Change, event.ReasoningDelta, event.CallDelta}, event.Type(kind)) // the API never sends these
	})
	manual, err := os.ReadFile("../docs/api.md")
	servertest.Check(t, err)
	for _, pair := range [][2][]string{
		{routed, described},
		{fields, describedFields},
		{frames, schemas.Get("Command", "properties", "type", "enum").Strings()},
		{codes, schemas.Get("Error", "properties", "code", "enum").Strings()},
		{events, schemas.Get("Event", "properties", "type", "examples").Strings()},
	} {
		for _, name := range slices.Concat(pair[0], pair[1]) {
			if inCode, inDescription := slices.Contains(pair[0], name), slices.Contains(pair[1], name); inCode != inDescription {
				t.Errorf("%s: in the code: %v; in openapi.yaml: %v", name, inCode, inDescription)
			} else if !strings.Contains(string(manual), "`"+name+"`") {
				t.Errorf("docs/api.md lacks %s", name)
			}
		}
	}
}

func TestAnswersFitTheirOpenAPISchemas(t *testing.T) {
	t.Parallel()
	d := servertest.Start(t, "rules: [{tool: refund, grant: 1h}]")
	text, root := describedAPI(t, d)
	whole, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	compiler := jsonschema.NewCompiler()
	servertest.Check(t, err)
	servertest.Check(t, compiler.AddResource("urn:api", whole))

	chat := d.Add("olga", policy.RoleOperator, "finance").NewChat()
	card := chat.Card("lookup {}\nlookup {bad\n" + refunds(2))
	fill := strings.NewReplacer("{session}", chat.ID, "{call}", card.CallID)
	for _, request := range []struct {
		method, path string
		body         any
	}{
		{"POST", "/api/calls/{call}/decision", frame{"type": "confirm", "digest": card.Digest, "grant": true}},
		{"POST", "/api/calls/{call}/outcome", frame{"happened": true}},
		{"POST", "/api/sessions/{session}/messages", frame{"text": "hello", "id": "1"}},
		{"POST", "/api/sessions", nil},
		{"GET", "/api/me", nil}, {"GET", "/api/tools", nil}, {"GET", "/api/models", nil}, {"GET", "/api/sessions", nil},
		{"GET", "/api/approvals", nil}, {"GET", "/api/unknown", nil}, {"GET", "/api/grants", nil},
		{"DELETE", "/api/grants/{call}", nil},
		{"GET", "/api/sessions/{session}/events", nil},
		{"DELETE", "/api/sessions/{session}", nil},
	} {
		answer, method := chat.Do(request.method, fill.Replace(request.path), request.body), strings.ToLower(request.method)
		status := fmt.Sprint(answer.Status)
		if strings.HasSuffix(request.path, "/outcome") {
			status = "default" // the call's outcome is not in doubt
		}
		pointer := "#/paths/" + strings.ReplaceAll(request.path, "/", "~1") + "/" + method + "/responses/" + status
		if shared := root.Get("paths", request.path, method, "responses", status, "$ref").String(); shared != "" {
			pointer = shared
		}
		schema, err := compiler.Compile("urn:api" + pointer + "/content/application~1json/schema")
		servertest.Check(t, err)
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(answer.Body))
		servertest.Check(t, err)
		if err := schema.Validate(value); err != nil {
			t.Errorf("%s %s: %s: %v", request.method, request.path, answer.Body, err)
		}
	}
}
