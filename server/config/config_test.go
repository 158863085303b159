package config_test

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/countersign-dev/countersign/internal/document"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/server/config"
)

var update = flag.Bool("update", false, "rewrite docs/countersign.schema.json")

func load(t *testing.T, text string) (*config.Config, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.WriteFile("c.yaml", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return config.Load("c.yaml")
}

func mustLoad(t *testing.T, text string) *config.Config {
	t.Helper()
	c, err := load(t, text)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

const whole = `x-shop: &shop {headers: {Authorization: "Bearer ${TOKEN}"}, timeout: 5s} # ${UNSET}
models:
  - {base_url: "http://127.0.0.1:8000/v1", model: m, parameters: {temperature: 0.10}}
system_prompt: |
  你好
  Costs $${amount}.
retention: 90d
limits: {max_rounds: "${ROUNDS:-8}", result_budget: 32_000}
tools:
  - <<: *shop
    name: refund
    Level: l2
    url: http://127.0.0.1:9000/{z}
    summary: {en: "Refund {a}", zh: "退款 {a}"}
    parameters: {type: object, properties: {z: {maximum: 9223372036854775807}, a: {multipleOf: 0.10, enum: [.5, 007, no]}}}
mcpServers:
  files: {command: npx, env: {PORT: 3000}}
openapi:
  pets: {spec: ./pets.yaml}
sql:
  shop: {dsn: "sqlite:./shop.db"}
rules:
  - {tool: refund, when: "has(args.a)", quorum: 2, expires: 1d12h}
notify:
  - {webhook: "http://127.0.0.1:9003/hook", secret: s, events: [Waiting]}
prefetch: [{tool: shop_schema}]
public_url: HTTPS://Desk.example.com:443/chat/
trusted_proxies: [10.0.0.5, "fd00::/8"]
tls: {cert: cert.pem, key: key.pem}
oidc: {issuer: "https://id.example.com/", client_id: 1234, roles: {Finance: Operator}}
embed: {origins: ["https://admin.example.com/"]}
`

func TestLoad(t *testing.T) {
	t.Setenv("TOKEN", "t")
	c := mustLoad(t, whole)
	dir, _ := os.Getwd()
	refund, _ := c.Tools()[0].Define()
	verdict := c.Rules().Judge(policy.Subject{Tool: "refund", Level: tool.L2, Arguments: map[string]any{"a": "x"}})
	for i, pair := range [][2]any{
		{c.Models()[0].Name, "m"},
		{string(tool.JSON(c.ModelList[0].Parameters)), `{"temperature":0.10}`},
		{c.SystemPrompt, "你好\nCosts ${amount}.\n"},
		{c.Retention, 90 * 24 * time.Hour},
		{c.Limits, config.Limits{MaxRounds: 8, ResultBudget: 32000}},
		{c.HTTPTools[0].Headers, tool.Headers{"Authorization": "Bearer t"}},
		{[]any{refund.Level, refund.Timeout, refund.Display.Summary.In("zh")}, []any{tool.L2, 5 * time.Second, "退款 {a}"}},
		{string(refund.Parameters), `{"type":"object","properties":{"z":{"maximum":9223372036854775807},"a":{"multipleOf":0.10,"enum":[0.5,"007","no"]}}}`},
		{[]any{verdict.Hold.Quorum, verdict.Expires}, []any{2, 36 * time.Hour}},
		{len(c.Sources("")), 3},
		{c.MCPServers["files"].Env["PORT"], "3000"},
		{[]string{c.OpenAPI["pets"].Spec, c.TLS.Key, c.SQL["shop"].Dir}, []string{filepath.Join(dir, "pets.yaml"), filepath.Join(dir, "key.pem"), dir}},
		{fmt.Sprint(c.Notify[0].Events, c.TrustedProxies, c.OIDC.Roles, c.Embed.Origins), "[waiting] [10.0.0.5/32 fd00::/8] map[Finance:operator] [https://admin.example.com]"},
		{[]string{c.PublicURL, c.OIDC.Issuer, string(c.Prefetch[0].Arguments)}, []string{"https://desk.example.com/chat", "https://id.example.com/", "{}"}},
		{[]string{c.Where("tools[0].url"), c.Where("rules[0].deny"), c.WhereSource("pets")}, []string{"c.yaml:13", "c.yaml:23", "c.yaml:19"}},
	} {
		if !reflect.DeepEqual(pair[0], pair[1]) {
			t.Errorf("%d: got %v, want %v", i, pair[0], pair[1])
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "system_prompt: |\n  你好\n  😀\nlimits:\n  max_rounds: 3\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{
		"BOM and CRLF": "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":       utf16,
		"markers":      "---\n" + clean + "tools:\n---\n",
		"JSON":         "{\n\t\"system_prompt\": \"你好\\n\\ud83d\\ude00\\n\",\n\t\"limits\": {\"max_rounds\": 3}}",
	} {
		if c, err := load(t, text); err != nil || c.SystemPrompt != "你好\n😀\n" || c.Limits.MaxRounds != 3 {
			t.Errorf("%s: got %+v, %v", name, c, err)
		}
	}
}

func TestAVariableStaysOneValue(t *testing.T) {
	mustLoad(t, "system_prompt: ${VALUE:-}\n")
	rapid.Check(t, func(r *rapid.T) {
		value := rapid.StringOf(rapid.RuneFrom([]rune("a:#\n -{}[]\"'$&*金"))).Draw(r, "value")
		t.Setenv("VALUE", value)
		if c, err := config.Load("c.yaml"); err != nil || c.SystemPrompt != value {
			r.Fatalf("got %+v, %v", c, err)
		}
	})
}

func TestFaults(t *testing.T) {
	t.Setenv("SECRET", "hunter2!")
	const aTool = "tools:\n  - name: a\n    url: http://127.0.0.1/hunter2!\n"
	bomb := "x-0: &a0 [lol, lol]\n"
	for i := range 40 {
		bomb += fmt.Sprintf("x-%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for _, tt := range []struct{ text, want string }{
		{aTool + "    lvl: L1", `4: tools[0]: unknown key "lvl"; did you mean "level"?`},
		{"{\n\"mcp_servers\": {}}", `2: unknown key "mcp_servers"; did you mean "mcpServers"?`},
		{"models:\n  - {model: m, api_key:hunter2!}", "2: models[0]: this is not a known key"},
		{aTool + "    name: b", `4: the key "name" is already on line 2`},
		{aTool + "    NAME: b", `4: tools[0]: the key "name" is given twice`},
		{aTool + "  - {name: a, url: 'http://127.0.0.1'}", `4: tools[1].name: the name "a" is also used on line 2`},
		{"models:\n  - {model: m}\n  - {model: m}", `3: models[1].name: the name "m" is also used`},
		{"sql: {a: {dsn: 'sqlite:a'}}\nopenapi: {a: {spec: a}}", `1: sql.a: the name "a" is also used on line 2`},
		{"tools:\n  - name: a", "2: tools[0]: url is missing"},
		{aTool + "    level: ${SECRET}", `4: tools[0].level: "${SECRET}" is not a level`},
		{aTool + "    timeout: 30", "4: tools[0].timeout: this must be a length of time with its unit"},
		{aTool + "    method: FETCH", `4: tools[0].method: "FETCH" is not supported`},
		{aTool + "    groups:", "4: tools[0].groups: it has no value"},
		{aTool + "    groups: a, b", "4: tools[0].groups: this must be a list"},
		{aTool + "    cache: 1m", `2: tools[0]: tool "a": only an L1 tool can be cached`},
		{aTool + "    bind: {who: user.id}", "4: tools[0].bind.who: an argument cannot be bound"},
		{aTool + "    summary: {fr: Salut}", "4: tools[0].summary: write text"},
		{aTool + "    fields: {a: {currency: yuan}}", "4: tools[0].fields.a.currency: this is not an ISO 4217 code"},
		{aTool + "    preview:\n      url: hunter2!", "5: tools[0].preview.url: this is not an http://"},
		{aTool + "    parameters:\n      properties:\n        a: {type: text}", "6: tools[0].parameters.properties.a.type: this is not usable JSON Schema (value must be one of"},
		{aTool + "    parameters:\n      properties:\n        a: {maximun: 5}", `6: tools[0].parameters.properties.a.maximun: this is not a JSON Schema keyword; did you mean "maximum"?`},
		{aTool + "    parameters: {order: {type: string}}", "4: tools[0].parameters.order: this is not a JSON Schema keyword; a parameter goes under"},
		{aTool + "    parameters: {$ref: other.json}", "4: tools[0].parameters.$ref: a reference cannot leave"},
		{aTool + "prefetch: [{tool: a}]", "4: prefetch[0].tool: a is not L1"},
		{"\nsystem_prompt: ${UNSET}", "2: system_prompt: the environment variable UNSET is not set"},
		{"system_prompt: ${hunter2!", "1: system_prompt: ${ starts no variable"},
		{"rules:\n  - tool: a\n    when: args.a >\n    deny: No.", "3: rules[0].when: "},
		{"limits: {max_rounds: -1}", "1: limits.max_rounds: this is too small"},
		{"limits: {max_rounds: 1.5}", "1: limits.max_rounds: this must be a whole number"},
		{"database: mysql://me:hunter2!@db", "1: database: this must be a postgres:// URL"},
		{"embed: {origins: ['https://a.example'], secret: hunter2!}", "1: embed.secret: this is short"},
		{"embed: {origins: ['*']}", "1: embed.origins[0]: this must be a plain"},
		{"oidc: {issuer: 'https://a.example', client_id: a}", "1: oidc: nobody could sign in"},
		{"oidc: {issuer: 'https://a.example', client_id: a, default_role: boss}", "1: oidc.default_role: this is not a role"},
		{"notify:\n  - slack: hunter2!", "2: notify[0].slack: this is not a usable URL"},
		{"notify:\n  - {wecom: 'https://a.example', events: [done]}", "2: notify[0].events: this is not one of the choices"},
		{"- a", "1: this must be a map"},
		{"limits:\n\tmax_rounds: 1", "2: this line is indented with a tab"},
		{"models:\n  - name:\u00a0a\n    model: m", "2: this line has a no-break"},
		{"models:\n  - {model: m, api_key: ${SECRET}}", "2: within { } or [ ] a variable needs quotes"},
		{"// note\n{\n\"limits\": {}}", "1: JSON has no comments"},
		{"database: \"hunter2!\nlimits: {}\n", "1: this is not valid YAML"},
		{"database: !hunter2! a", "1: this is not valid YAML"},
		{"database: *hunter2", "1: this is not valid YAML"},
		{"limits: {}\nsystem_prompt: \xc4\xe3\xba\xc3", "2: this is not UTF-8 text"},
		{"limits: {}\n---\nrules: []", "2: a second document"},
		{"x-a: &a [*a]", "1: this alias makes the document endless"},
		{bomb, "19: this alias makes the document endless or far too large"},
		{strings.Repeat("[", 300) + strings.Repeat("]", 300), "1: this is nested more than"},
		{strings.Repeat("#", 8<<20+1), "1: the file is larger than 8 MB"},
	} {
		_, err := load(t, tt.text)
		if err == nil || !strings.HasPrefix(err.Error(), "c.yaml:"+tt.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v\nwant c.yaml:%s", err, tt.want)
		}
	}
}

func TestEveryFaultIsReported(t *testing.T) {
	_, err := load(t, "retention: soon\ntool: []\n")
	if err == nil || !regexp.MustCompile(`^c.yaml:1: .*\nc.yaml:2: .*$`).MatchString(err.Error()) {
		t.Errorf("got %v", err)
	}
}

// setVariables gives every variable in an example a value that its key accepts.
func setVariables(t *testing.T, text string) {
	for _, match := range regexp.MustCompile(`\$\{(\w+)\}`).FindAllStringSubmatch(text, -1) {
		value, special := map[string]string{"DATABASE_URL": "postgres://db.example.com/desk", "SMTP_URL": "smtp://mail.example.com"}[match[1]]
		if !special && strings.HasSuffix(match[1], "_URL") {
			value = "https://example.com/hook"
		}
		t.Setenv(match[1], cmp.Or(value, strings.Repeat("a", 32)))
	}
}

// loadsAndFitsSchema checks an example against both descriptions of the file.
func loadsAndFitsSchema(t *testing.T, text string) *config.Config {
	t.Helper()
	setVariables(t, text)
	c := mustLoad(t, text)
	schema, err := tool.CompileSchema(config.Schema())
	if err != nil {
		t.Fatal(err)
	}
	root, _ := document.Read(strings.NewReader(text), 1<<20)
	values, _ := tool.ParseArguments(root.JSON())
	if err := schema.Validate(values); err != nil {
		t.Errorf("the schema refuses it: %v", err)
	}
	return c
}

func TestTemplate(t *testing.T) {
	if c := mustLoad(t, config.Template); len(c.Models()) != 1 {
		t.Errorf("it has %d models", len(c.Models()))
	}
	if c := loadsAndFitsSchema(t, strings.ReplaceAll(config.Template, "\n# ", "\n")); len(c.Tools()) != 2 || len(c.Sources("")) != 3 {
		t.Errorf("with its examples in use it has %d tools and %d sources", len(c.Tools()), len(c.Sources("")))
	}
}

func TestDocumentedExamples(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md")
	found := 0
	for _, page := range pages {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, example := range regexp.MustCompile("(?s)```yaml(.*?)```").FindAllSubmatch(text, -1) {
			found++
			t.Run(filepath.Base(page), func(t *testing.T) { loadsAndFitsSchema(t, string(example[1])) })
		}
	}
	if found == 0 {
		t.Error("the docs have no examples")
	}
}

func TestSchemaIsCurrent(t *testing.T) {
	const path = "../../docs/countersign.schema.json"
	if *update {
		if err := os.WriteFile(path, config.Schema(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	published, err := os.ReadFile(path)
	if !bytes.Equal(bytes.ReplaceAll(published, []byte("\r"), nil), config.Schema()) {
		t.Errorf("%s is stale (%v); run go test ./server/config -update", path, err)
	}
}
