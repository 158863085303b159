// Mounted serves Countersign under /assistant, beside a program's own routes.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/server"
)

func main() {
	addr := flag.String("addr", "127.0.0.1:8080", "the address to listen on")
	data := flag.String("data", "countersign-data", "the folder for the database and keys")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := serve(ctx, *addr, *data)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func serve(ctx context.Context, addr, data string) (err error) {
	assistant, err := server.Open(ctx, server.Options{DataDir: data, BasePath: "/assistant"})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, assistant.Close(context.Background())) }()

	if err := inviteAdmin(ctx, assistant.Store(), "http://"+addr+"/assistant"); err != nil {
		return err
	}

	mux := http.NewServeMux()
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "Your own site.") })
	mux.Handle("/assistant/", assistant)
	site := &http.Server{Addr: addr, Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { _ = site.Close() })
	if err := site.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// inviteAdmin prints a sign-in link, but only while nobody has a password: logs are read by many.
func inviteAdmin(ctx context.Context, accounts *store.Store, site string) error {
	if can, err := accounts.AnyoneCanSignIn(ctx); can || err != nil {
		return err
	}
	err := accounts.AddUser(ctx, "setup", policy.User{Name: "admin", Role: policy.RoleAdmin})
	if err != nil && orchestrator.AsError(err).Code != orchestrator.Conflict {
		return err
	}
	link, err := server.SignInLink(ctx, accounts, "setup", site, "admin", time.Hour)
	if err == nil {
		fmt.Println(link)
	}
	return err
}
