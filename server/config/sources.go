package config

import (
	"errors"
	"maps"
	"regexp"
	"slices"

	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/orchestrator/tool/mcp"
	"github.com/countersign-dev/countersign/orchestrator/tool/openapi"
	"github.com/countersign-dev/countersign/orchestrator/tool/sqltool"
)

// source is one entry of mcpServers, openapi or sql.
type source struct {
	tool.Source
	name, path string
	settings   tool.SourceSettings
	err        error
}

func (f *File) sources(dataDir string) (all []source) {
	for _, name := range slices.Sorted(maps.Keys(f.MCPServers)) {
		c := f.MCPServers[name]
		c.DataDir = dataDir
		made, err := mcp.New(name, c)
		all = append(all, source{made, name, join("mcpServers", name), c.SourceSettings, err})
	}
	for _, name := range slices.Sorted(maps.Keys(f.OpenAPI)) {
		made, err := openapi.New(name, f.OpenAPI[name])
		all = append(all, source{made, name, join("openapi", name), f.OpenAPI[name].SourceSettings, err})
	}
	for _, name := range slices.Sorted(maps.Keys(f.SQL)) {
		made, err := sqltool.New(name, f.SQL[name])
		all = append(all, source{made, name, join("sql", name), f.SQL[name].SourceSettings, err})
	}
	return all
}

// Sources makes the MCP, OpenAPI and SQL sources, by name and not yet open. MCP servers' OAuth
// tokens are kept under dataDir.
func (c *Config) Sources(dataDir string) map[string]tool.Source {
	sources := map[string]tool.Source{}
	for _, s := range c.sources(dataDir) {
		sources[s.name] = s.Source // Load has ruled out errors
	}
	return sources
}

// WhereSource returns "file:line" for one of Sources.
func (c *Config) WhereSource(name string) string {
	for _, section := range []string{"mcpServers", "openapi", "sql"} {
		if path := join(section, name); c.lines[path] > 0 {
			return c.Where(path)
		}
	}
	return c.Where("tools")
}

var sourceName = regexp.MustCompile(`^[^\s\pZ\pC]+$`)

func (l *loader) checkSources(f *File) {
	names := map[string]string{}
	for _, s := range f.sources("") {
		if !sourceName.MatchString(s.name) {
			l.fail(s.path, errors.New("this name starts the name of each of its tools, so it cannot be empty or hold a space; rename it"))
		}
		l.claim(names, s.name, s.path)
		l.fail(s.path, s.err)
		for glob, settings := range s.settings.Tools {
			l.checkSettings(join(s.path, "tools."+glob), settings)
		}
	}
}
