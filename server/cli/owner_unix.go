//go:build unix

package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/countersign-dev/countersign/orchestrator/store"
)

// checkOwner keeps root out of a service's data folder. The files that it wrote there would be
// root's alone, and the server could no longer seal its record or renew its MCP tokens.
func checkOwner(dataDir string) error {
	if info, err := os.Stat(filepath.Join(dataDir, store.KeyFile)); err == nil && os.Geteuid() == 0 {
		if stat, ok := info.Sys().(*syscall.Stat_t); ok && stat.Uid != 0 {
			return fmt.Errorf("%s belongs to user %d, who could not read what root writes there; run this as that user, such as with sudo -u '#%[2]d'", dataDir, stat.Uid)
		}
	}
	return nil
}
