package cli

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/countersign-dev/countersign/orchestrator/store"
)

type backupCommand struct {
	File string `arg:"" help:"The file to write. It must not exist."`
}

func (c backupCommand) Run(e *env) error {
	options, err := e.configured()
	if err != nil {
		return err
	}
	if options.Config.Database != "" {
		return errors.New("this installation uses PostgreSQL; back it up with pg_dump --format=custom")
	}
	if err = store.Backup(e.ctx, e.dataDir, c.File); err == nil {
		fmt.Fprintf(e.stdout, "Wrote %s. To restore it you also need %s, which is best kept apart from it.\n", c.File, filepath.Join(e.dataDir, store.KeyFile))
	}
	return err
}

type restoreCommand struct {
	File    string `arg:"" optional:"" help:"A file that countersign backup wrote."`
	InPlace bool   `help:"The backup is already in place, by pg_restore or a snapshot. Only make it safe to serve."`
}

func (c restoreCommand) Run(e *env) error {
	options, err := e.configured()
	switch {
	case err != nil:
		return err
	case c.InPlace == (c.File != ""):
		return errors.New("name a backup file, or else give --in-place")
	case !c.InPlace && options.Config.Database != "":
		return errors.New("this installation uses PostgreSQL; load the dump with pg_restore, then run countersign restore --in-place")
	}
	r, err := store.Restore(e.ctx, options.StoreOptions(), c.File)
	if r.Kept != "" {
		fmt.Fprintf(e.stdout, "The database that was in place is kept as %s.\n", r.Kept)
	}
	if err == nil {
		fmt.Fprintf(e.stdout, "Restored. Calls that were open in the backup, and now wait in the inbox as unknown: %d.\n", r.Unknown)
		fmt.Fprintln(e.stdout, "API tokens are void; make new ones with countersign token add. Accounts and switches are as they were then.")
	}
	return err
}
