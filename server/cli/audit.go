package cli

import (
	"fmt"
	"path/filepath"
	"time"

	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/server/audit"
)

type auditCommands struct {
	Verify auditVerify `cmd:"" help:"Check that the record is intact, or name the first broken place."`
	Export auditExport `cmd:"" help:"Write one row for each tool call to standard output."`
	Reseal auditReseal `cmd:"" help:"Give up the checkpoints after a lost key or a broken record, and start new ones."`
}

type auditVerify struct{}

func (auditVerify) Run(e *env) error {
	record, _, err := e.store()
	if err != nil {
		return err
	}
	v, err := record.Verify(e.ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(e.stdout, "The record is intact. Sessions: %d, calls: %d, events: %d (erased: %d), checkpoints: %d, the latest at %s.\n",
		v.Sessions, v.Calls, v.Events, v.Erased, v.Checkpoints, v.SealedAt.Format(time.RFC3339))
	if v.Unsealed > 0 {
		fmt.Fprintf(e.stdout, "Events that are newer than the latest checkpoint, and so were checked by their chains alone: %d.\n", v.Unsealed)
	}
	if v.Unanchored {
		fmt.Fprintln(e.stdout, "This data folder has no note of the latest checkpoint, so a database put back to an earlier state would pass.")
	}
	if v.Resealed != "" {
		fmt.Fprintf(e.stdout, "It was resealed at %s (%q). Changes made before then cannot be detected.\n", v.ResealedAt.Format(time.RFC3339), v.Resealed)
	}
	return nil
}

type auditExport struct {
	Format audit.Format `help:"csv or jsonl." enum:"csv,jsonl" default:"csv"`
	From   time.Time    `help:"The first day, in UTC." format:"2006-01-02" placeholder:"YYYY-MM-DD"`
	To     time.Time    `help:"The last day, in UTC." format:"2006-01-02" placeholder:"YYYY-MM-DD"`
	Tool   string       `help:"Only this tool's calls."`
	Person string       `help:"Only calls that this account asked for, decided or settled."`
}

func (c auditExport) Run(e *env) error {
	record, _, err := e.store()
	if err != nil {
		return err
	}
	filter := store.CallFilter{Tool: c.Tool, Person: c.Person, From: c.From}
	if !c.To.IsZero() {
		filter.Until = c.To.AddDate(0, 0, 1)
	}
	return audit.Export(e.ctx, e.stdout, record, filter, c.Format)
}

type auditReseal struct {
	Reason string `required:"" help:"Why. It is recorded, and every later verify prints it."`
}

func (c auditReseal) Run(e *env) error {
	record, _, err := e.store()
	if err == nil {
		err = record.Reseal(e.ctx, actor, c.Reason)
	}
	if err == nil {
		fmt.Fprintf(e.stdout, "Resealed. Keep a copy of %s apart from the database's backups.\n", filepath.Join(e.dataDir, store.KeyFile))
	}
	return err
}
