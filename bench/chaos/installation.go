package main

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/countersign-dev/countersign/bench/rig"
)

// installation is one node on SQLite or three on PostgreSQL, with all that they talk to.
type installation struct {
	*rig.Site
	nodes    []*rig.Process
	postgres *rig.Postgres
	disk     string // holds the database
	mounted  bool   // disk is a tmpfs, which can be filled

	requester, approver string // tokens
	cuts                atomic.Int64
	stalls              atomic.Int64
}

func newInstallation(onPostgres bool) (*installation, error) {
	dir, err := os.MkdirTemp("", "chaos")
	site := &installation{Site: &rig.Site{Dir: dir}, disk: filepath.Join(dir, "data")}
	if err = errors.Join(err, os.Mkdir(site.disk, 0o700), os.Chmod(dir, 0o711)); err != nil {
		return site, err
	}
	if site.mounted = syscall.Mount("tmpfs", site.disk, "tmpfs", 0, "mode=700,size="+diskSize) == nil; !site.mounted {
		fmt.Println("no tmpfs can be mounted, so no disk will be filled")
	}
	setting, nodes := "", 1
	if onPostgres {
		if site.postgres, err = rig.StartPostgres(filepath.Join(site.disk, "postgres"), rig.FreeAddr()); err != nil {
			return site, err
		}
		setting, nodes = site.postgres.Setting(), 3
	}
	model, witness := rig.NewModel(), rig.NewWitness()
	model.Otherwise = answer
	if site.Site, err = rig.NewSite(*binary, dir, setting, model, witness); err != nil {
		return site, err
	}
	ann, err := site.Account("ann", "user")
	olga, err2 := site.Account("olga", "operator")
	site.requester, site.approver, err = ann.Token, olga.Token, errors.Join(err, err2)
	for i := 0; i < nodes && err == nil; i++ {
		node := site.Node()
		site.nodes, err = append(site.nodes, &node), node.Start()
	}
	for _, write := range []string{"note", "refund"} {
		witness.Handle(write, func(w http.ResponseWriter, hit rig.Hit) {
			time.Sleep(time.Duration(len(hit.Body)%4*10) * time.Millisecond) // so that faults find writes in flight
			fmt.Fprint(w, `{"done":true}`)
		})
	}
	return site, err
}

func (site *installation) close(keepLog bool) {
	for _, node := range site.nodes {
		node.Kill()
	}
	if site.postgres != nil {
		_ = site.postgres.Stop()
	}
	if site.mounted {
		_ = syscall.Unmount(site.disk, syscall.MNT_DETACH)
	}
	if keepLog {
		fmt.Println("the nodes' log is in", site.Dir)
		return
	}
	_ = os.RemoveAll(site.Dir)
}

// answer is a model with no memory, so a request that is made again gets the same reply. It looks
// something up, writes a note and asks for a refund; told that an outcome is unknown, it tries the
// same calls once more, as real models do.
func answer(w http.ResponseWriter, r rig.Request) {
	var job string
	var rounds, unknown int
	for _, m := range r.Messages {
		switch text := string(m.Content); {
		case m.Role == "user" && strings.HasPrefix(text, `"job-`):
			job, rounds, unknown = strings.Trim(text, `"`), 0, -1
		case m.Role == "assistant":
			rounds++
		case m.Role == "tool" && rounds == 1 && strings.Contains(text, `\"unknown\"`):
			unknown = indexOfCall(r, m.ToolCallID)
		}
	}
	calls := []rig.Call{
		{Tool: "lookup", Args: fmt.Sprintf(`{"key":%q}`, job)},
		{Tool: "note", Args: fmt.Sprintf(`{"text":%q}`, job)},
		{Tool: "refund", Args: refundOf(job, proposedAmount)},
	}
	switch {
	case rounds == 0:
		rig.PacedCalls(3*time.Millisecond, calls...)(w, r)
	case rounds == 1 && unknown >= 0:
		rig.Calls(calls[unknown])(w, r)
	default:
		rig.Tokens(2*time.Millisecond, "That ", "is ", "done, ", "好的。")(w, r)
	}
}

func indexOfCall(r rig.Request, id string) int {
	for _, m := range r.Messages {
		for i, call := range m.ToolCalls {
			if call.ID == id {
				return i
			}
		}
	}
	return -1
}

const proposedAmount, editedAmount = "50.10", "37.25"

func refundOf(job, amount string) string {
	return fmt.Sprintf(`{"order":%q,"amount":%s,"account":9007199254740993}`, job, amount)
}
