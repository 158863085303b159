package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/store"
)

// The demo adds approvers and prints links that sign them in. These settings keep that apart from real use.
const (
	realSetting = "real"        // set once the database has been served with anything but the demo
	demoSetting = "demo_people" // the accounts that the demo added, one a line
)

// refuseDemoOnRealData is for a forgotten --config or a missing mount.
func (e *env) refuseDemoOnRealData() error {
	if e.configFile != "" || e.program.Demo == nil {
		return nil
	}
	options, err := e.configured() // which may find the default file
	if err != nil || e.configFile != "" || !e.installed(options) {
		return err
	}
	accounts, err := options.OpenStore(e.ctx)
	if err != nil {
		return err
	}
	mark, err := accounts.Setting(e.ctx, realSetting)
	if mark != "" {
		err = fmt.Errorf("there is no configuration file, and %s has been served with one; name it with --config, or give the demo another folder with --data", e.dataDir)
	}
	return errors.Join(err, accounts.Close())
}

// addDemoPeople adds those who are missing, and remembers which those were.
func (e *env) addDemoPeople(accounts *store.Store) error {
	added, err := accounts.Setting(e.ctx, demoSetting)
	if err != nil {
		return err
	}
	for _, u := range e.people {
		if err := accounts.AddUser(e.ctx, actor, u); err == nil {
			added += u.Name + "\n"
		} else if orchestrator.AsError(err).Code != orchestrator.Conflict {
			return err
		}
	}
	return accounts.Set(e.ctx, demoSetting, added)
}

// leaveDemo disables the demo's people, once, but for any that has been given a password.
func (e *env) leaveDemo(accounts *store.Store) error {
	if mark, err := accounts.Setting(e.ctx, realSetting); err != nil || mark != "" {
		return err
	}
	added, err := accounts.Setting(e.ctx, demoSetting)
	if err != nil {
		return err
	}
	for line := range strings.Lines(added) {
		account, err := accounts.Account(e.ctx, strings.TrimSuffix(line, "\n"))
		if err == nil && account.PasswordHash == "" {
			fmt.Fprintf(e.stdout, "The demo's account %s is now disabled.\n", account.Name)
			err = accounts.UpdateUser(e.ctx, actor, policy.User{Name: account.Name, Email: account.Email})
		}
		if err != nil {
			return err
		}
	}
	return accounts.Set(e.ctx, realSetting, "yes")
}
