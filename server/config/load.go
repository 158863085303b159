package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"

	"github.com/countersign-dev/countersign/internal/document"
	"github.com/countersign-dev/countersign/orchestrator/model"
	"github.com/countersign-dev/countersign/orchestrator/model/openai"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

const maxFile = 8 << 20

// Config is a File that has been checked, and what it describes. The zero Config is an empty file.
type Config struct {
	File
	places

	models []Model
	tools  []tool.Definer
	rules  *policy.Rules
}

// Model is one entry of models, ready for use.
type Model struct {
	Name   string
	Config openai.Config
	Model  model.Model
}

// Load reads and checks a file. It starts no program and opens no connection. Faults in the file
// are *Error values, joined one to a line.
func Load(path string) (*Config, error) {
	root, err := read(path)
	if fault, ok := errors.AsType[*document.Error](err); ok {
		return nil, &Error{File: path, Line: fault.Line, Message: fault.Message}
	} else if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("the configuration cannot be read: %w; let the user that runs Countersign read it", err)
	} else if err != nil {
		return nil, fmt.Errorf("the configuration cannot be read: %w; name the file with --config, or write one with countersign init", err)
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	c := &Config{places: places{path, map[string]int{}}}
	l := &loader{places: c.places, variables: map[string]string{}}
	if l.decode(root, reflect.ValueOf(&c.File).Elem(), l.mark("", root.Line)); len(l.faults) == 0 {
		c.anchor(dir)
		l.checkServer(&c.File)
		c.models, c.tools, c.rules = l.models(c.ModelList), l.tools(&c.File), l.rules(c.RuleList)
		l.checkSources(&c.File)
	}
	if err := l.err(); err != nil {
		return nil, err
	}
	return c, nil
}

func read(path string) (*document.Node, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return document.Read(file, maxFile)
}

// anchor makes relative paths start from the file's folder.
func (f *File) anchor(dir string) {
	absolute := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(dir, path)
	}
	if f.TLS != nil {
		f.TLS.Cert, f.TLS.Key = absolute(f.TLS.Cert), absolute(f.TLS.Key)
	}
	for name, c := range f.MCPServers {
		c.Dir = dir
		f.MCPServers[name] = c
	}
	for name, c := range f.SQL {
		c.Dir = dir
		f.SQL[name] = c
	}
	for name, c := range f.OpenAPI {
		if !c.Remote() {
			c.Spec = absolute(c.Spec)
			f.OpenAPI[name] = c
		}
	}
}

// Models lists the models, the default first.
func (c *Config) Models() []Model { return c.models }

// Tools lists the HTTP tools.
func (c *Config) Tools() []tool.Definer { return c.tools }

// Rules returns the compiled rules.
func (c *Config) Rules() *policy.Rules { return c.rules }

func (l *loader) models(configs []openai.Config) (models []Model) {
	names := map[string]string{}
	for i, c := range configs {
		path, name := index("models", i), cmp.Or(c.Name, c.Model)
		m, err := openai.New(c)
		l.fail(path, cmp.Or(errors.Unwrap(err), err))
		l.claim(names, name, join(path, "name"))
		models = append(models, Model{name, c, m})
	}
	return models
}

// claim refuses a name that an earlier key has taken.
func (l *loader) claim(taken map[string]string, name, path string) {
	if earlier, ok := taken[name]; ok {
		l.fail(path, fmt.Errorf("the name %q is also used on line %d; rename one of them", name, l.line(earlier)))
	}
	taken[name] = path
}

func (l *loader) rules(list []policy.Rule) *policy.Rules {
	for i := range list {
		list[i].Line = l.line(index("rules", i))
	}
	rules, err := policy.Compile(list)
	if fault, ok := errors.AsType[*policy.RuleError](err); ok {
		l.fail(join(index("rules", fault.Index), fault.Key), errors.New(fault.Problem+"; "+fault.Remedy))
	} else {
		l.fail("rules", err)
	}
	return rules
}
