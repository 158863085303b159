package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/countersign-dev/countersign/orchestrator/store"
)

// version is set by the linker in a release.
var version string

// buildVersion is the release's name or, failing that, what Go recorded of the build.
func buildVersion() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(version, build.Main.Version, "(devel)")
	}
	return cmp.Or(version, "(devel)")
}

type versionCommand struct{}

func (versionCommand) Run(e *env) error {
	_, err := fmt.Fprintf(e.stdout, "countersign %s (%s, %s/%s, database format %d)\n", buildVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH, store.Format())
	return err
}
