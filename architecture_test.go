package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-dev/countersign/orchestrator/policy"
)

const (
	module = "github.com/countersign-dev/countersign"
	// core is the packages that know nothing of HTTP, SQL or HTML.
	core = "orchestrator orchestrator/event orchestrator/model orchestrator/policy orchestrator/tool"
)

// layers says what each package may import of this module, besides internal/*. The first row that
// matches a package counts.
var layers = []struct{ packages, imports string }{
	{"internal/* static orchestrator/policy", ""},
	{"orchestrator/tool", "orchestrator/policy"},
	{"orchestrator/tool/*", "orchestrator/policy orchestrator/tool orchestrator/tool/httptool"},
	{"orchestrator/event orchestrator/model orchestrator/model/*", "orchestrator/policy orchestrator/tool orchestrator/model"},
	{"orchestrator", core},
	{"orchestrator/store orchestrator/store/*", core + " orchestrator/store"},
	{"templates/*", core + " orchestrator/store static templates/*"},
	{"server", "orchestrator* server/* static templates/*"},
	{"server/cli server/internal/servertest", "orchestrator* server*"},
	{"server/*", "orchestrator* server/config server/notify"},
	{". deploy/* examples*", "examples/* orchestrator* server*"},
}

func matches(globs, name string) bool {
	return slices.ContainsFunc(strings.Fields(globs), func(glob string) bool { return policy.Match(glob, name) })
}

// listed maps each package of this module to one of go list's fields.
func listed(t *testing.T, field string) map[string][]string {
	t.Helper()
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .`+field+` " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	packages := map[string][]string{}
	for line := range strings.Lines(string(out)) {
		fields := strings.Fields(line)
		name, _ := strings.CutPrefix(fields[0], module+"/")
		packages[strings.Replace(name, module, ".", 1)] = fields[1:]
	}
	return packages
}

// A message travels one way: server, orchestrator, store. Imports follow it.
func TestImportsPointOneWay(t *testing.T) {
	for name, imports := range listed(t, "Imports") {
		row := 0
		for row < len(layers) && !matches(layers[row].packages, name) {
			row++
		}
		if row == len(layers) {
			t.Errorf("%s has no place in layers; give it one", name)
			continue
		}
		for _, imported := range imports {
			own, inside := strings.CutPrefix(imported, module+"/")
			switch {
			case inside && !matches("internal/* "+layers[row].imports, own):
				t.Errorf("%s imports %s, against the direction of layers", name, own)
			case imported == "database/sql" && matches("server* templates/*", name):
				t.Errorf("%s imports %s; queries belong in orchestrator/store", name, imported)
			case matches("github.com/labstack/* github.com/gorilla/*", imported) && !matches("server* examples/*", name):
				t.Errorf("%s imports %s; routes and sockets belong in server", name, imported)
			}
		}
	}
}

func TestTheCoreLinksNoHTTPSQLOrHTML(t *testing.T) {
	const banned = "net/http database/sql html/template github.com/a-h/templ*"
	for name, dependencies := range listed(t, "Deps") {
		for _, dependency := range dependencies {
			if matches(core, name) && matches(banned, dependency) {
				t.Errorf("%s depends on %s", name, dependency)
			}
		}
	}
}
