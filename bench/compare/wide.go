package main

import (
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/countersign-dev/countersign/bench/rig"
)

// cost reports the server's processor time for one piece of work, averaged over some runs.
func (t target) cost(figure string, runs int, work func() error) error {
	used := t.CPU()
	for range runs {
		if err := work(); err != nil {
			return err
		}
	}
	t.report(figure, ms(t.CPU()-used)/float64(runs))
	return nil
}

// records is a JSON list of about so many bytes.
func records(bytes int) string {
	const record = `{"id":9007199254740993,"customer":"王芳","state":"shipped","total":129.50}`
	return "[" + strings.Repeat(record+",", bytes/len(record)) + record + "]"
}

// largeResult measures a turn whose tool answers with 0.5 MB, and with ten times that.
func largeResult(t target) error {
	for _, size := range []int{500_000, 5_000_000} {
		result := records(size)
		t.witness.Handle("ping", func(w http.ResponseWriter, _ rig.Hit) { fmt.Fprint(w, result) })
		err := t.cost(fmt.Sprintf("cpu_ms_result_%d_kb", size/1000), 10, func() error {
			c, err := t.Open()
			if err != nil {
				return err
			}
			defer c.Close()
			return errors.Join(c.Say(t.model.Script(rig.Calls(rig.Call{Tool: "ping", Args: "{}"}))), finish(c))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// deepSession measures early and late turns of one session, and the first turn after a restart.
func deepSession(t target) error {
	c, err := t.Open()
	if err != nil {
		return err
	}
	next := func() error { return turn(t, c) }
	for _, stretch := range [][2]int{{1, 20}, {21, 200}, {201, 800}, {801, 1000}} {
		if err := t.cost(fmt.Sprintf("cpu_ms_turns_%d_to_%d", stretch[0], stretch[1]), stretch[1]-stretch[0]+1, next); err != nil {
			return err
		}
	}
	c.Close()
	t.Kill()
	if err := t.Start(); err != nil {
		return err
	}
	if c, err = t.Join(c.Session, c.Seq); err != nil {
		return err
	}
	defer c.Close()
	return t.cost("cpu_ms_turn_1001_after_restart", 1, next)
}

// crowd measures memory with 20,000 connected chats, or as many as may be open, and a turn among them.
func crowd(t target) error {
	var files syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files); err != nil {
		return err
	}
	chats := int(min(20_000, files.Max-200))
	conns, err := t.leaveWaiting(chats)
	if err != nil {
		return err
	}
	time.Sleep(2 * time.Second)
	t.report(fmt.Sprintf("rss_mib_%d_waiting", chats), t.RSS())
	err = latency(t)
	for _, c := range conns {
		c.Close()
	}
	return err
}

// backlog measures start-up and the first page of the inbox with 100,000 waiting calls.
func backlog(t target) error {
	const people, chatsEach, callsEach = 20, 100, 50
	err := each(people, func(person int) error {
		client, err := t.site.Account(fmt.Sprint("person", person), "user")
		for chat := 0; chat < chatsEach && err == nil; chat++ {
			err = leaveCalls(t, client, callsEach)
		}
		return err
	})
	if err != nil {
		return err
	}
	t.Kill()
	began := time.Now()
	if err := t.Start(); err != nil {
		return err
	}
	t.report("start_ms_100000_waiting", ms(time.Since(began)))
	began = time.Now()
	if status := t.Do("GET", "/api/approvals", nil, nil); status != http.StatusOK {
		return fmt.Errorf("the inbox answered %d", status)
	}
	t.report("inbox_ms_100000_waiting", ms(time.Since(began)))
	t.report("rss_mib_100000_waiting", t.RSS())
	return nil
}

func leaveCalls(t target, client rig.Client, n int) error {
	c, err := client.Open()
	if err != nil {
		return err
	}
	defer c.Close()
	calls := make([]rig.Call, n)
	for i := range calls {
		calls[i] = rig.Call{Tool: "refund", Args: fmt.Sprintf(`{"order":"%d","amount":1}`, i)}
	}
	_, err = ask(c, t.model.Script(rig.Calls(calls...)))
	for i := 1; i < n && err == nil; i++ {
		_, err = c.Until("approval.requested")
	}
	return err
}

func toolCatalogue(string) (string, error) {
	var yaml strings.Builder
	for i := range 696 {
		verb, noun := []string{"list", "get", "create", "update", "delete", "export"}[i%6], fmt.Sprint("resource", i/6)
		fmt.Fprintf(&yaml, `  - {name: %s_%s, url: "$TOOLS/other", description: "%[1]s the %[2]s records of an account, with paging and filters.", `+
			`parameters: {type: object, properties: {id: {type: string}, page: {type: integer, minimum: 1}, state: {enum: [open, closed]}}}}`+"\n", verb, noun)
	}
	return yaml.String(), nil
}

// manyTools measures start-up and turns with 700 tools.
func manyTools(t target) error {
	t.Kill()
	began := time.Now()
	if err := t.Start(); err != nil {
		return err
	}
	t.report("start_ms_700_tools", ms(time.Since(began)))
	return t.underLoad("700_tools_", t.CPU, func(_ int, done func(time.Duration)) error { return chat(t, done) })
}

func scratchPostgres(dir string) (string, error) {
	server, err := rig.StartPostgres(filepath.Join(dir, "postgres"), rig.FreeAddr())
	if err != nil {
		return "", err
	}
	cleanUps = append(cleanUps, func() { _ = server.Stop() })
	return server.Setting(), nil
}

// onPostgres measures one node and then two. The database's own processor time is not counted.
func onPostgres(t target) error {
	if err := t.underLoad("one_node_", t.CPU, func(_ int, done func(time.Duration)) error { return chat(t, done) }); err != nil {
		return err
	}
	if err := latency(t); err != nil {
		return err
	}
	node := t.site.Node()
	node.Args = pinned(node.Args)
	if err := node.Start(); err != nil {
		return err
	}
	defer node.Kill()
	both := [2]target{t, t}
	both[1].Client.Addr = node.Addr
	return t.underLoad("two_nodes_", func() time.Duration { return t.CPU() + node.CPU() },
		func(client int, done func(time.Duration)) error { return chat(both[client%2], done) })
}
