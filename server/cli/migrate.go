package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/countersign-dev/countersign/orchestrator/store"
)

type migrateCommand struct{}

func (migrateCommand) Run(e *env) error {
	options, err := e.configured()
	if err != nil {
		return err
	}
	if options.Config.Database == "" {
		return errors.New("there is nowhere to move to; set database in the configuration to the URL of an empty PostgreSQL database")
	}
	shown := time.Now()
	err = store.Transfer(e.ctx, options.StoreOptions(), func(table string, done, total int64) {
		if total > 0 && (done == total || time.Since(shown) > time.Second) {
			shown = time.Now()
			fmt.Fprintf(e.stdout, "%-12s %d of %d rows\n", table, done, total)
		}
	})
	if err == nil {
		fmt.Fprintf(e.stdout, "Moved to PostgreSQL. Keep %s for its keys; its SQLite file now counts as a backup.\n", e.dataDir)
	}
	return err
}
