package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// TestMain lets the test binary stand in for llama-server, behaving as the model's name says.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) != "llama-server" {
		os.Exit(m.Run())
	}
	flag := func(name string) string { return os.Args[slices.Index(os.Args, name)+1] }
	source := flag("--hf-repo")
	if source == "maker/missing" {
		os.Exit(3)
	}
	panic(http.ListenAndServe(flag("--host")+":"+flag("--port"), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer "+os.Getenv("LLAMA_API_KEY"):
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/props":
			fmt.Fprintf(w, `{"default_generation_settings":{"n_ctx":%s},"chat_template_caps":{"supports_tool_calls":%t}}`,
				os.Getenv("LLAMA_ARG_CTX_SIZE"), source != "maker/no-tools")
		default:
			os.Exit(4)
		}
	})))
}

func installStandIn(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if err := os.Symlink(self, filepath.Join(dir, "llama-server")); err != nil {
		t.Skip(err)
	}
	t.Setenv("PATH", dir)
}

func TestContextWindowIsTheServersAndStopEndsIt(t *testing.T) {
	installStandIn(t)
	t.Setenv("LLAMA_ARG_CTX_SIZE", "4096")
	server, err := startLlama(t.Context(), "maker/model:Q4_K_M", io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	if server.model.ContextWindow != 4096 {
		t.Errorf("the context window is %d, want 4096", server.model.ContextWindow)
	}
	server.stop()
	server.running = context.Background()
	if _, err := server.properties(); err == nil {
		t.Error("llama-server still answers")
	}
}

func TestFailuresNameARemedy(t *testing.T) {
	for source, want := range map[string]string{
		"models/absent.GGUF": "there is no file",
		"maker/missing":      "llama-server stopped (exit status 3)",
		"maker/no-tools":     "LLAMA_ARG_CHAT_TEMPLATE_FILE",
		"maker/crashes":      "llama-server stopped (exit status 4)",
		"maker/any":          "brew install llama.cpp",
	} {
		t.Run(source, func(t *testing.T) {
			installStandIn(t)
			if source == "maker/any" {
				t.Setenv("PATH", t.TempDir())
			}
			t.Setenv("LOCAL_MODEL", source)
			stderr, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
			if err != nil {
				t.Fatal(err)
			}
			defer stderr.Close()
			status := run(t.Context(), []string{"check", "--data", t.TempDir()}, io.Discard, stderr)
			if said, _ := os.ReadFile(stderr.Name()); status != 1 || !strings.Contains(string(said), want) {
				t.Errorf("exit status %d with %q, want 1 with %q", status, said, want)
			}
		})
	}
}
