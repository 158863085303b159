package mcp_test

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/orchestrator/tool/mcp"
)

func reference(t *testing.T, name string) string {
	folder := os.Getenv("MCP_SERVERS")
	if folder == "" {
		t.Skip("set MCP_SERVERS to a node_modules/.bin folder with @modelcontextprotocol/server-filesystem and server-everything")
	}
	t.Parallel()
	return filepath.Join(folder, name)
}

func TestReferenceFilesystem(t *testing.T) {
	dir := t.TempDir()
	d := open(t, mcp.Config{Command: reference(t, "mcp-server-filesystem"), Args: []string{"."}, Dir: dir})
	if _, err := d.call("write_file", `{"path":"note.txt","content":"成都"}`); err != nil {
		t.Fatal(err)
	}
	if text, err := os.ReadFile(filepath.Join(dir, "note.txt")); string(text) != "成都" {
		t.Errorf("the file holds %q, %v", text, err)
	}
	d.expect("read_text_file", `{"path":"note.txt"}`, `{"content":"成都"}`)
	if _, err := d.call("read_text_file", `{"path":"missing.txt"}`); certainty(err) != "error" {
		t.Errorf("a missing file gave %v", err)
	}
	if notes := d.health().Notes; len(notes) != 1 || !strings.Contains(notes[0], `"read_text_file": L1`) {
		t.Errorf("notes: %q", notes)
	}
}

func TestReferenceEverythingOverStdio(t *testing.T) {
	tryEverything(open(t, mcp.Config{Command: reference(t, "mcp-server-everything")}))
}

func TestReferenceEverythingOverHTTP(t *testing.T) { tryEverythingAt(t, "streamableHttp", "/mcp") }

func TestReferenceEverythingOverSSE(t *testing.T) { tryEverythingAt(t, "sse", "/sse") }

func tryEverythingAt(t *testing.T, transport, path string) {
	server := exec.CommandContext(t.Context(), reference(t, "mcp-server-everything"), transport)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	free.Close()
	_, port, _ := net.SplitHostPort(free.Addr().String())
	server.Env = []string{"PATH=" + os.Getenv("PATH"), "PORT=" + port}
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	tryEverything(open(t, mcp.Config{URL: "http://127.0.0.1:" + port + path}))
}

func tryEverything(d desk) {
	d.eventually("the tools", func() bool { return d.Tools().Get("shop_trigger-elicitation-request") != nil })
	d.expect("echo", `{"message":"你好"}`, `"Echo: 你好"`)
	holds := func(name, args string, call tool.Call, want string) {
		if got, err := d.run(d.Context(), name, args, call); !strings.Contains(got, want) {
			d.Errorf("%s gave %.300s, %v", name, got, err)
		}
	}
	var asked string
	var steps atomic.Int32
	holds("get-tiny-image", `{}`, tool.Call{}, `"mimeType":"image/png"`)
	holds("get-structured-content", `{"location":"Chicago"}`, tool.Call{}, `{"temperature":`)
	holds("trigger-elicitation-request", `{}`, answering(`{"name":"Ann Lee"}`, &asked), "Ann Lee")
	if _, schema, _ := strings.Cut(asked, " {"); schema == "" {
		d.Errorf("asked %q", asked)
	} else if _, err := tool.CompileSchema([]byte("{" + schema)); err != nil {
		d.Error(err)
	}
	holds("trigger-long-running-operation", `{"duration":0.3,"steps":3}`, tool.Call{Progress: func(string) { steps.Add(1) }}, "completed")
	if steps.Load() == 0 {
		d.Error("no progress was shown")
	}
}
