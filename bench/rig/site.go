package rig

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Site is one Countersign installation, wired to a scripted model and a witness.
type Site struct {
	Process
	Binary, Dir string
	Data        string // the data folder
	Model       *Model
	Witness     *Witness
}

const config = `models:
  - {name: main, base_url: "$MODEL/v1", model: scripted, api_key: none}
limits: {max_rounds: 8, messages_per_minute: 10000000, connections_per_user: 100000, pending_per_user: 1000000}
tools:
  - {name: lookup, level: L1, url: "$TOOLS/lookup", description: Look up a record., parameters: {type: object, required: [key], properties: {key: {type: string}, ms: {type: integer}}}}
  - {name: ping, level: L1, url: "$TOOLS/ping", description: Check the service., parameters: {type: object, properties: {}}}
  - {name: note, level: L2, url: "$TOOLS/note", description: Save a draft note., parameters: {type: object, required: [text], properties: {text: {type: string}}}}
  - {name: refund, level: L3, url: "$TOOLS/refund", description: Refund an order., parameters: {type: object, additionalProperties: false, required: [order, amount], properties: {order: {type: string}, amount: {type: number, exclusiveMinimum: 0}, account: {type: integer}}}}
`

// NewSite writes a configuration into dir. Extra is YAML appended after the list of tools;
// $TOOLS in it stands for the witness's URL.
func NewSite(binary, dir, extra string, m *Model, w *Witness) (*Site, error) {
	s := &Site{Binary: binary, Dir: dir, Data: filepath.Join(dir, "data"), Model: m, Witness: w}
	s.Process = s.Node()
	text := strings.NewReplacer("$MODEL", m.URL, "$TOOLS", w.URL).Replace(config + extra)
	return s, os.WriteFile(filepath.Join(dir, "countersign.yaml"), []byte(text), 0o600)
}

// Node returns one more server over the same configuration, not yet started.
func (s *Site) Node() Process {
	addr := FreeAddr()
	return Process{Addr: addr, Log: filepath.Join(s.Dir, "server.log"), Args: append([]string{s.Binary, "serve", "--addr", addr}, s.flags()...)}
}

func (s *Site) flags() []string {
	return []string{"--config", filepath.Join(s.Dir, "countersign.yaml"), "--data", s.Data}
}

// Run runs a subcommand and returns its standard output.
func (s *Site) Run(args ...string) (string, error) {
	out, err := exec.Command(s.Binary, append(args, s.flags()...)...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%v: %w: %s%s", args, err, out, exit.Stderr)
	}
	return strings.TrimSpace(string(out)), err
}

// Account adds an account and returns its client.
func (s *Site) Account(name, role string) (Client, error) {
	if _, err := s.Run("user", "add", name, "--role", role); err != nil {
		return Client{}, err
	}
	token, err := s.Run("token", "add", name)
	return Client{Addr: s.Addr, Token: token}, err
}
