package cli_test

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/orchestrator/store/storetest"
	"github.com/countersign-dev/countersign/server/cli"
	"github.com/countersign-dev/countersign/server/internal/servertest"
)

func (in *installation) hasNoData() {
	in.t.Helper()
	if files, err := os.ReadDir(in.data); len(files) > 0 || err != nil {
		in.t.Errorf("the data folder holds %v (%v)", files, err)
	}
}

func TestLookingCreatesNoDatabase(t *testing.T) {
	t.Parallel()
	in := install(t, "")
	in.run("check", "--skip-models")
	in.run("rules", "explain", "refund", `{"amount":1}`)
	in.fails("--data", "token", "list")
	in.fails("--data", "user", "set", "olga", "--role", "none")
	in.hasNoData()
}

func TestCheckLeavesThePostgresKeyToTheServer(t *testing.T) {
	t.Parallel()
	database := storetest.Postgres(t).URL
	laptop, host := install(t, "database: "+database), install(t, "database: "+database)
	laptop.run("check", "--skip-models")
	laptop.hasNoData()
	host.operator()
	host.run("audit", "verify")
	install(t, "database: postgres://desk:a/b%@127.0.0.1/desk").fails("percent-encoded", "check", "--skip-models")
}

func TestRootIsKeptOutOfAServicesFolder(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("needs root")
	}
	in := install(t, "")
	in.operator()
	servertest.Check(t, os.Chown(filepath.Join(in.data, store.KeyFile), 65532, -1))
	in.fails("sudo -u '#65532'", "user", "add", "ann")
}

// serveDemo serves the same data with no configuration, until it has printed its links or failed.
func (in *installation) serveDemo() string {
	in.t.Helper()
	program := cli.Program{Models: obedient.Models, Demo: func(context.Context, string) (cli.Demo, error) {
		return cli.Demo{People: []policy.User{{Name: "olga", Role: policy.RoleOperator}, {Name: "approver", Role: policy.RoleOperator}}}, nil
	}}
	ctx, stop := context.WithCancel(in.t.Context())
	output, done := &servertest.Output{}, make(chan int)
	go func() {
		done <- program.Run(ctx, []string{"--addr", "127.0.0.1:0", "--data", in.data}, output, output)
	}()
	servertest.Eventually(in.t, "the demo", func() bool { return regexp.MustCompile(`/signin|countersign: `).MatchString(output.String()) })
	stop()
	<-done
	return output.String()
}

func TestTheDemoIsKeptApartFromRealUse(t *testing.T) {
	t.Parallel()
	in := install(t, "")
	in.operator() // olga is somebody's own, though the demo has one of that name
	for range 2 {
		if printed := in.serveDemo(); !strings.Contains(printed, "approver") {
			t.Fatal(printed)
		}
	}
	in.serve().stop()
	if users := in.run("user", "list"); !regexp.MustCompile(`(?s)approver +none.*olga +operator`).MatchString(users) {
		t.Errorf("after the demo the accounts are\n%s", users)
	}
	in.run("user", "set", "approver", "--role", "user")
	in.serve().stop()
	in.run("token", "add", "approver") // it stays enabled
	if printed := in.serveDemo(); strings.Contains(printed, "/signin") || !strings.Contains(printed, "--config") {
		t.Errorf("on real data the demo printed %s", printed)
	}
}
