// Local runs the demo against a model on this computer, served by llama.cpp. It needs no API key.
//
// LOCAL_MODEL names a GGUF file or a Hugging Face repository. Arguments are countersign's own:
//
//	go run ./examples/local
//	LOCAL_MODEL=my-model.gguf go run ./examples/local check
package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/countersign-dev/countersign/examples/shop"
	"github.com/countersign-dev/countersign/examples/shop/demo"
	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/server/cli"
)

// defaultModel calls tools, speaks English and Chinese, and fits a laptop.
const defaultModel = "Qwen/Qwen3-4B-GGUF:Q4_K_M"

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

func chosenModel() string { return cmp.Or(os.Getenv("LOCAL_MODEL"), defaultModel) }

// run runs one countersign command beside llama-server. When either ends, so does the other.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	server, err := startLlama(ctx, chosenModel(), stderr)
	if err != nil {
		fmt.Fprintln(stderr, "local:", err)
		return 1
	}
	defer server.stop()
	program := cli.Program{Demo: demo.Shop(shop.Options{}), Models: []orchestrator.Model{server.model}}
	status := program.Run(server.running, args, stdout, stderr)
	if ctx.Err() == nil && server.running.Err() != nil {
		fmt.Fprintln(stderr, "local:", context.Cause(server.running))
		return 1
	}
	return status
}
