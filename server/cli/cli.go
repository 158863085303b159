// Package cli is the countersign command. A program with its own tools is a main function that calls Main.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"os/signal"
	"reflect"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/server"
	"github.com/countersign-dev/countersign/server/config"
)

// Program is what a binary brings besides its configuration file.
type Program struct {
	Tools        []tool.Definer
	Models       []orchestrator.Model
	SystemPrompt string
	// Demo, if set, is loaded when there is no configuration file.
	Demo func(ctx context.Context, dataDir string) (Demo, error)
}

// Demo is something to try before anything is configured.
type Demo struct {
	Tools        []tool.Definer
	Rules        []policy.Rule
	SystemPrompt string
	People       []policy.User // each gets a sign-in link, after the admin's
	Close        func() error
}

type commands struct {
	Config    string `help:"The configuration file. The default is countersign.yaml, if there is one." placeholder:"FILE" env:"COUNTERSIGN_CONFIG"`
	Data      string `help:"The folder for the database and keys." placeholder:"DIR" default:"countersign-data" env:"COUNTERSIGN_DATA"`
	LogFormat string `help:"How the log is written: text or json." enum:"text,json" default:"text" env:"COUNTERSIGN_LOG_FORMAT"`

	Serve serveCommand  `cmd:"" default:"withargs" help:"Serve the chat and the API. This is the default."`
	Init  initCommand   `cmd:"" help:"Write a commented configuration file."`
	Check checkCommand  `cmd:"" help:"Check the configuration, reach each source and model, and list the tools."`
	User  userCommands  `cmd:"" help:"Manage accounts."`
	Token tokenCommands `cmd:"" help:"Manage API tokens."`
	Rules rulesCommands `cmd:"" help:"Try the rules."`
	Audit auditCommands `cmd:"" help:"Verify or export the audit record."`
	MCP   mcpCommands   `cmd:"" name:"mcp" help:"Sign in to MCP servers."`

	Backup  backupCommand  `cmd:"" help:"Copy the SQLite database to a file, while it is served or not."`
	Restore restoreCommand `cmd:"" help:"Put a backup in place of the database."`
	Migrate migrateCommand `cmd:"" help:"Move the SQLite database to the configured PostgreSQL."`
	Version versionCommand `cmd:"" help:"Print the version."`
}

// Main runs the command line and exits.
func Main(program Program) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(program.Run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// Run runs one command and returns its exit status. Serving ends when ctx does.
func (p Program) Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	var all commands
	helped := false
	parser := kong.Must(&all, kong.Name("countersign"), kong.Description("A chat whose risky tool calls wait for a person."),
		kong.Writers(stdout, stderr), kong.Exit(func(int) { helped = true }), kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.TypeMapper(reflect.TypeFor[time.Duration](), kong.MapperFunc(readDuration)))
	command, err := parser.Parse(args)
	if helped {
		return 0
	}
	if err != nil {
		fmt.Fprintf(stderr, "countersign: %v\nSee countersign --help.\n", err)
		return 2
	}
	e := &env{ctx: ctx, program: p, configFile: all.Config, dataDir: all.Data, stdout: stdout, stderr: stderr, log: slog.New(slog.NewTextHandler(stderr, nil))}
	if all.LogFormat == "json" {
		e.log = slog.New(slog.NewJSONHandler(stderr, nil))
	}
	if err := errors.Join(command.Run(e), e.close()); err != nil {
		fmt.Fprintln(stderr, "countersign:", err)
		return 1
	}
	return 0
}

// readDuration reads a flag as the configuration reads a length of time, days included.
func readDuration(c *kong.DecodeContext, target reflect.Value) error {
	var text string
	if err := c.Scan.PopValueInto("duration", &text); err != nil {
		return err
	}
	d, err := config.ParseDuration(text)
	target.SetInt(int64(d))
	return err
}

// env is what every command runs in.
type env struct {
	ctx                 context.Context
	program             Program
	configFile, dataDir string
	stdout, stderr      io.Writer
	log                 *slog.Logger

	people  []policy.User // the demo's
	closers []func() error
}

const (
	defaultConfig = "countersign.yaml"
	// actor is who the record names for a change made here.
	actor = "(command line)"
)

func (e *env) close() (err error) {
	for i := len(e.closers) - 1; i >= 0; i-- {
		err = errors.Join(err, e.closers[i]())
	}
	return err
}

// configured loads the configuration file, if there is one. It opens nothing.
func (e *env) configured() (options server.Options, err error) {
	p := e.program
	options = server.Options{DataDir: e.dataDir, Config: &config.Config{}, Tools: p.Tools, Models: p.Models, SystemPrompt: p.SystemPrompt, Log: e.log}
	if err := checkOwner(e.dataDir); err != nil {
		return options, err
	}
	if _, err := os.Stat(defaultConfig); e.configFile == "" && !errors.Is(err, fs.ErrNotExist) {
		e.configFile = defaultConfig
	}
	if e.configFile != "" {
		options.Config, err = config.Load(e.configFile)
	}
	return options, err
}

// options is configured or, with no file, the demo and the model that the environment names.
func (e *env) options() (server.Options, error) {
	options, err := e.configured()
	if err != nil || e.configFile != "" {
		return options, err
	}
	if len(options.Models) == 0 {
		if options.Models, err = modelsFromEnvironment(e.ctx); err != nil {
			return options, err
		}
	}
	if e.program.Demo == nil {
		return options, nil
	}
	demo, err := e.program.Demo(e.ctx, e.dataDir)
	if err != nil {
		return options, err
	}
	if e.people = demo.People; demo.Close != nil {
		e.closers = append(e.closers, demo.Close)
	}
	options.Demo, options.Tools, options.SystemPrompt = true, append(demo.Tools, options.Tools...), demo.SystemPrompt
	options.Rules, err = policy.Compile(demo.Rules)
	return options, err
}

// tools opens every source for the length of the command.
func (e *env) tools(options server.Options) (*tool.Registry, error) {
	registry, err := options.OpenTools(e.ctx, server.Patience{Server: 15 * time.Second, Program: time.Minute})
	if err == nil {
		e.closers = append(e.closers, registry.Close)
	}
	return registry, err
}
