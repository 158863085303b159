package main

import (
	"os/exec"
	"strings"
	"testing"
)

const module = "github.com/countersign-dev/countersign/"

// A message travels one way: server, orchestrator, store. Imports follow it.
func TestImportsPointOneWay(t *testing.T) {
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	core := []string{"net/http", "database/sql", "html", "github.com/a-h/templ", "github.com/labstack", "github.com/gorilla", module + "orchestrator/store"}
	bans := []struct {
		from    string // a package, or with a final slash, everything under it too
		imports []string
	}{
		{"orchestrator", core},
		{"orchestrator/event", core},
		{"orchestrator/model", core},
		{"orchestrator/policy", append(core, module+"orchestrator/")},
		{"orchestrator/tool", append(core, module+"orchestrator/event", module+"orchestrator/model")},
		{"orchestrator/", []string{module + "server", module + "templates", module + "static", module + "examples"}},
		{"templates/", []string{module + "server", module + "examples", "database/sql", "github.com/labstack"}},
		{"server/", []string{module + "examples", "database/sql"}},
	}
	for line := range strings.Lines(string(out)) {
		fields := strings.Fields(line)
		name := strings.TrimPrefix(fields[0], module)
		for _, ban := range bans {
			if name != ban.from && (!strings.HasSuffix(ban.from, "/") || !strings.HasPrefix(name+"/", ban.from)) {
				continue
			}
			for _, imported := range fields[1:] {
				for _, banned := range ban.imports {
					if strings.HasPrefix(imported, banned) {
						t.Errorf("%s imports %s", name, imported)
					}
				}
			}
		}
	}
}
