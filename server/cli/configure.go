package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/countersign-dev/countersign/orchestrator/tool/mcp"
	"github.com/countersign-dev/countersign/server/config"
)

type initCommand struct {
	Schema bool `help:"Print the configuration's JSON Schema, for editors, instead."`
}

func (c initCommand) Run(e *env) error {
	if c.Schema {
		_, err := e.stdout.Write(config.Schema())
		return err
	}
	name := cmp.Or(e.configFile, defaultConfig)
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists already; edit it, or name another file with --config", name)
	} else if err != nil {
		return err
	}
	_, err = file.WriteString(config.Template)
	if err = errors.Join(err, file.Close()); err == nil {
		fmt.Fprintf(e.stdout, "Wrote %s. Edit it, then run countersign check.\n", name)
	}
	return err
}

type mcpCommands struct {
	Login mcpLogin `cmd:"" help:"Sign in to an MCP server that uses OAuth."`
}

type mcpLogin struct {
	Name string `arg:"" help:"Its name under mcpServers."`
}

func (c mcpLogin) Run(e *env) error {
	options, err := e.configured()
	if err != nil {
		return err
	}
	server, ok := options.Config.MCPServers[c.Name]
	if !ok {
		return fmt.Errorf("the configuration has no MCP server named %q; add it under mcpServers", c.Name)
	}
	server.DataDir = e.dataDir
	return mcp.Login(e.ctx, c.Name, server, e.stdout)
}
