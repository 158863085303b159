// Compare runs the same work against Countersign and its peers, one after the other, each pinned to
// processor 0. Run it on another: taskset -c 1 compare -countersign BINARY 'name=COMMAND ...'
//
// A peer's command gets PORT, MODEL_URL, TOOL_URL and DATA_DIR, and serves /healthz,
// POST /api/sessions and the session's WebSocket.
package main

import (
	"flag"
	"log"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/countersign-dev/countersign/bench/rig"
)

var (
	binary = flag.String("countersign", "", "the Countersign binary")
	only   = flag.String("only", "turns,browser,latency,stream,parked,overlap", "scenarios to run; also long,large,deep,crowd,backlog,tools,postgres")
	span   = flag.Duration("for", 8*time.Second, "how long a load is measured, after half as long a warm-up")
	runs   = flag.Int("runs", 1, "how often the servers take turns at each scenario; each figure is then a median, with its range")
	parked = flag.Int("parked", 2000, "chats left waiting for approval")
)

// target is one server under test.
type target struct {
	*rig.Process
	rig.Client
	site    *rig.Site // nil for a peer
	model   *rig.Model
	witness *rig.Witness
	report  func(figure string, value float64)
}

type scenario struct {
	run      func(target) error
	compared bool                             // the peers run it too
	config   func(dir string) (string, error) // adds to Countersign's configuration
}

var scenarios = map[string]scenario{
	"turns":   {run: turns, compared: true},
	"latency": {run: latency, compared: true},
	"stream":  {run: stream, compared: true},
	"parked":  {run: park, compared: true},
	"overlap": {run: overlap, compared: true},

	"browser":  {run: browserTurns},
	"long":     {run: longAnswer},
	"large":    {run: largeResult},
	"deep":     {run: deepSession},
	"crowd":    {run: crowd},
	"backlog":  {run: backlog},
	"tools":    {run: manyTools, config: toolCatalogue},
	"postgres": {run: onPostgres, config: scratchPostgres},
}

// cleanUps run when a scenario ends.
var cleanUps []func()

func main() {
	flag.Parse()
	status := 0
	for name := range strings.SplitSeq(*only, ",") {
		s, known := scenarios[name]
		if !known {
			log.Fatalf("there is no scenario %q", name)
		}
		var specs []string
		if *binary != "" {
			specs = []string{"countersign="}
		}
		if s.compared {
			specs = append(specs, flag.Args()...)
		}
		var found figures
		for _, spec := range slices.Repeat(specs, *runs) {
			if err := run(s, spec, &found); err != nil {
				log.Printf("%s, %s: %v", name, spec, err)
				status = 1
			}
		}
		found.print()
	}
	os.Exit(status)
}

func run(s scenario, spec string, found *figures) error {
	name, command, _ := strings.Cut(spec, "=")
	dir, err := os.MkdirTemp("", "bench")
	if err != nil {
		return err
	}
	t := target{model: rig.NewModel(), witness: rig.NewWitness()}
	defer func() {
		for _, cleanUp := range append(cleanUps, t.model.Close, t.witness.Close) {
			cleanUp()
		}
		cleanUps = nil
		_ = os.RemoveAll(dir)
	}()
	t.report = func(figure string, value float64) { found.add(figure, name, value) }
	if command == "" {
		err = t.install(s, dir)
	} else {
		t.peer(command, dir)
	}
	if err != nil {
		return err
	}
	t.Args = pinned(t.Args)
	if err := t.Start(); err != nil {
		return err
	}
	defer t.Kill()
	return s.run(t)
}

func pinned(command []string) []string { return append([]string{"taskset", "-c", "0"}, command...) }

func (t *target) install(s scenario, dir string) (err error) {
	var extra string
	if s.config != nil {
		if extra, err = s.config(dir); err != nil {
			return err
		}
	}
	if t.site, err = rig.NewSite(*binary, dir, extra, t.model, t.witness); err != nil {
		return err
	}
	t.Process = &t.site.Process
	t.Client, err = t.site.Account("bench", "operator")
	return err
}

func (t *target) peer(command, dir string) {
	addr := rig.FreeAddr()
	_, port, _ := net.SplitHostPort(addr)
	t.Client = rig.Client{Addr: addr}
	t.Process = &rig.Process{
		Addr: addr, Args: strings.Fields(command), Log: filepath.Join(dir, "log"),
		Env: []string{"PORT=" + port, "MODEL_URL=" + t.model.URL + "/v1", "TOOL_URL=" + t.witness.URL, "DATA_DIR=" + dir, "NODE_ENV=production"},
	}
}
