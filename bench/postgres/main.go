// Postgres starts a scratch PostgreSQL server and removes it afterwards. Given a command, it runs that
// with the server's URL in POSTGRES; else it serves until interrupted.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/countersign-dev/countersign/bench/rig"
)

func main() {
	addr, workDir := flag.String("addr", rig.FreeAddr(), "where to listen"), flag.String("in", ".", "the folder to run the command in")
	flag.Parse()
	if err := serve(*addr, *workDir, flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func serve(addr, workDir string, command []string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "postgres")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	server, err := rig.StartPostgres(filepath.Join(dir, "data"), addr)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	if len(command) == 0 {
		fmt.Printf("For tests:          export POSTGRES=%s\nIn a configuration: %sCtrl-C stops it and deletes its data.\n", server.URL, server.Setting())
		<-ctx.Done()
		return nil
	}
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = workDir, append(os.Environ(), "POSTGRES="+server.URL), os.Stdout, os.Stderr
	return cmd.Run()
}
