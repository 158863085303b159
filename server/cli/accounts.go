package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/server"
)

type userCommands struct {
	Add  userAdd  `cmd:"" help:"Add an account."`
	Set  userSet  `cmd:"" help:"Change an account's role, groups or email."`
	List userList `cmd:"" help:"List the accounts."`
	Link userLink `cmd:"" help:"Print a one-time sign-in link for an account."`
}

type tokenCommands struct {
	Add    tokenAdd    `cmd:"" help:"Print a new API token for an account."`
	List   tokenList   `cmd:"" help:"List the API tokens."`
	Revoke tokenRevoke `cmd:"" help:"Revoke an API token."`
}

func noAccount(name string, err error) error {
	if errors.Is(err, orchestrator.ErrNotFound) {
		return fmt.Errorf("there is no account named %q; see countersign user list, or add it with countersign user add", name)
	}
	return err
}

// checkEnabled refuses to give a credential that would not work now, and would come to life unnoticed later.
func (e *env) checkEnabled(accounts *store.Store, name string) error {
	u, err := accounts.User(e.ctx, name)
	if err == nil && u.Role == "" {
		return fmt.Errorf("%s is disabled; give it a role with countersign user set", name)
	}
	return noAccount(name, err)
}

type userAdd struct {
	Name  string   `arg:""`
	Role  string   `help:"user, operator, admin or auditor." enum:"user,operator,admin,auditor" default:"user"`
	Group []string `help:"A group that it belongs to. Repeat for more."`
	Email string   `help:"Its email address."`
}

func (c userAdd) Run(e *env) error {
	options, err := e.configured()
	if err != nil {
		return err
	}
	if options.Config.Database == "" && !e.installed(options) {
		fmt.Fprintf(e.stderr, "Beginning a new database in %s.\n", e.dataDir)
	}
	accounts, err := e.open(options)
	if err == nil {
		err = accounts.AddUser(e.ctx, actor, policy.User{Name: c.Name, Role: policy.Role(c.Role), Groups: c.Group, Email: c.Email})
	}
	if err == nil {
		fmt.Fprintf(e.stderr, "Added %s. For a sign-in link: countersign user link %[1]s\n", c.Name)
	}
	return err
}

type userSet struct {
	Name     string   `arg:""`
	Role     *string  `help:"user, operator, admin, auditor, or none to disable it." enum:"user,operator,admin,auditor,none"`
	Group    []string `help:"A group that it belongs to, in place of its present ones. Repeat for more." xor:"groups"`
	NoGroups bool     `help:"Take it out of every group." xor:"groups"`
	Email    *string  `help:"Its email address."`
}

func (c userSet) Run(e *env) error {
	accounts, _, err := e.store()
	if err != nil {
		return err
	}
	u, err := accounts.User(e.ctx, c.Name)
	if err != nil {
		return noAccount(c.Name, err)
	}
	if c.Role != nil {
		u.Role = policy.Role(strings.TrimPrefix(*c.Role, "none"))
	}
	if c.NoGroups || len(c.Group) > 0 {
		u.Groups = c.Group
	}
	u.Email = *cmp.Or(c.Email, &u.Email)
	return accounts.UpdateUser(e.ctx, actor, u)
}

type userList struct{}

func (userList) Run(e *env) error {
	accounts, _, err := e.store()
	if err != nil {
		return err
	}
	users, err := accounts.Users(e.ctx)
	table := e.table("NAME", "ROLE", "GROUPS", "EMAIL")
	for _, u := range users {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", u.Name, cmp.Or(u.Role, "none"), strings.Join(u.Groups, ", "), u.Email)
	}
	return errors.Join(err, table.Flush())
}

func (e *env) table(headings ...string) *tabwriter.Writer {
	table := tabwriter.NewWriter(e.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, strings.Join(headings, "\t"))
	return table
}

type userLink struct {
	Name string        `arg:""`
	For  time.Duration `help:"How long the link works." default:"1h"`
}

func (c userLink) Run(e *env) error {
	if c.For == 0 {
		return errors.New("a link must last for some time; give --for a length such as 1h or 3d")
	}
	accounts, options, err := e.store()
	if err == nil {
		err = e.checkEnabled(accounts, c.Name)
	}
	if err != nil {
		return err
	}
	served, err := accounts.Setting(e.ctx, server.SiteSetting)
	if err != nil {
		return err
	}
	link, err := server.SignInLink(e.ctx, accounts, actor, cmp.Or(options.Config.PublicURL, served, "http://127.0.0.1:8080"), c.Name, c.For)
	if err == nil {
		fmt.Fprintln(e.stdout, link)
	}
	return err
}

type tokenAdd struct {
	Name  string `arg:"" help:"The account."`
	Label string `help:"What the token is for."`
}

func (c tokenAdd) Run(e *env) error {
	accounts, _, err := e.store()
	if err == nil {
		err = e.checkEnabled(accounts, c.Name)
	}
	if err != nil {
		return err
	}
	token, err := accounts.Issue(e.ctx, actor, store.Credential{Kind: store.APIToken, User: c.Name, Label: c.Label})
	if err == nil {
		fmt.Fprintln(e.stdout, token)
	}
	return err
}

const tokenIDLength = 12

type tokenList struct{}

func (tokenList) Run(e *env) error {
	accounts, _, err := e.store()
	if err != nil {
		return err
	}
	tokens, err := accounts.Credentials(e.ctx, store.APIToken)
	table := e.table("ID", "ACCOUNT", "CREATED", "LABEL")
	for _, t := range tokens {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", t.Hash[:tokenIDLength], t.User, t.Created.Format(time.DateOnly), t.Label)
	}
	return errors.Join(err, table.Flush())
}

type tokenRevoke struct {
	ID string `arg:"" help:"The token's id, from token list, or the token itself."`
}

func (c tokenRevoke) Run(e *env) error {
	accounts, _, err := e.store()
	if err != nil {
		return err
	}
	tokens, err := accounts.Credentials(e.ctx, store.APIToken)
	for _, t := range tokens {
		if t.Hash[:tokenIDLength] == c.ID || t.Hash == store.HashSecret(c.ID) {
			return accounts.Revoke(e.ctx, actor, t.Hash)
		}
	}
	return cmp.Or(err, errors.New("there is no such token; see countersign token list"))
}
