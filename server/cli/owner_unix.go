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
		if owner := ownerOf(info); owner != 0 && owner != newFilesOwner(dataDir) {
			return fmt.Errorf("%s belongs to user %d, who could not read what root writes there; run this as that user, such as with sudo -u '#%[2]d'", dataDir, owner)
		}
	}
	return nil
}

func ownerOf(info os.FileInfo) uint32 { return info.Sys().(*syscall.Stat_t).Uid }

// newFilesOwner is root, but on mounts that give root's files to another user.
func newFilesOwner(dir string) uint32 {
	file, err := os.CreateTemp(dir, "owner-*")
	if err != nil {
		return 0
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if info, err := file.Stat(); err == nil {
		return ownerOf(info)
	}
	return 0
}
