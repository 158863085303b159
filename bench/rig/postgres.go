package rig

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// Postgres is a scratch server from the installed PostgreSQL.
type Postgres struct {
	URL       string // without a database name
	dir, port string
	programs  string
	account   *syscall.Credential // PostgreSQL refuses to run as root
}

// StartPostgres makes a cluster in dir, which must be empty, and serves it on addr.
func StartPostgres(dir, addr string) (*Postgres, error) {
	_, port, _ := net.SplitHostPort(addr)
	p := &Postgres{URL: "postgres://postgres@" + addr, dir: dir, port: port}
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // Debian keeps it off the PATH
	if len(found) == 0 {
		onPath, err := exec.LookPath("initdb")
		if err != nil {
			return nil, errors.New("PostgreSQL is not installed, or initdb is not on the PATH")
		}
		found = []string{onPath}
	}
	p.programs = filepath.Dir(found[len(found)-1])
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if os.Geteuid() == 0 {
		owner, err := user.Lookup("postgres")
		if err != nil {
			return nil, err
		}
		uid, _ := strconv.Atoi(owner.Uid)
		gid, _ := strconv.Atoi(owner.Gid)
		p.account = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		if err := errors.Join(os.Chown(dir, uid, gid), os.Chmod(filepath.Dir(dir), 0o711)); err != nil {
			return nil, err
		}
	}
	if err := p.run("initdb", "-A", "trust", "-U", "postgres", "-E", "UTF8", "--no-locale", "--no-sync", "."); err != nil {
		return nil, err
	}
	return p, p.Start()
}

func (p *Postgres) run(program string, args ...string) error {
	cmd := exec.Command(filepath.Join(p.programs, program), args...)
	cmd.Dir, cmd.SysProcAttr = p.dir, &syscall.SysProcAttr{Credential: p.account}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", program, err, out)
	}
	return nil
}

// Start starts the server and waits until it takes connections.
func (p *Postgres) Start() error {
	return p.run("pg_ctl", "-D", ".", "-l", "log", "-w", "start", "-o", "-h 127.0.0.1 -k '' -c max_connections=300 -c max_wal_size=128MB -p "+p.port)
}

// Stop stops the server as a crash would.
func (p *Postgres) Stop() error { return p.run("pg_ctl", "-D", ".", "-m", "immediate", "-w", "stop") }

// Setting is the line of configuration that puts a Site on this server.
func (p *Postgres) Setting() string {
	return fmt.Sprintf("database: %q\n", p.URL+"/postgres?sslmode=disable")
}
