package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/server"
)

type serveCommand struct {
	Addr  string        `help:"The address to listen on." default:"127.0.0.1:8080" env:"COUNTERSIGN_ADDR"`
	Grace time.Duration `help:"The longest that a stop waits for running writes. By default each has its tool's whole timeout."`
}

const linkLifetime = time.Hour

func (c serveCommand) Run(e *env) error {
	go manageMemory(e.ctx)
	if err := e.refuseDemoOnRealData(); err != nil {
		return err
	}
	options, err := e.options()
	if err != nil {
		return err
	}
	listener, site, err := c.listen(options)
	if err != nil {
		return err
	}
	defer listener.Close()
	if host, _, _ := net.SplitHostPort(c.Addr); host != "" {
		options.Config.AllowedHosts = append(options.Config.AllowedHosts, host)
	}
	app, err := server.Open(e.ctx, options)
	if err != nil {
		return err
	}
	web := e.httpServer(app)
	if err = e.serveMetrics(app, options); err == nil {
		err = e.welcome(app.Store(), options, site)
	}
	if err == nil {
		failed := make(chan error, 1)
		go func() { failed <- web.Serve(listener) }()
		select {
		case err = <-failed:
		case <-e.ctx.Done():
			e.log.Info("stopping once running writes have finished")
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if c.Grace > 0 {
		time.AfterFunc(c.Grace, cancel)
	}
	if unfinished := app.Close(ctx); errors.Is(unfinished, context.Canceled) {
		e.log.Warn("some writes were still running; their outcomes will be recorded as unknown")
	} else {
		err = errors.Join(err, unfinished)
	}
	ctx, cancel = context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = web.Shutdown(ctx) // lets answers on their way arrive
	return err
}

func (e *env) httpServer(handler http.Handler) *http.Server {
	return &http.Server{
		Handler: handler, ErrorLog: slog.NewLogLogger(e.log.Handler(), slog.LevelDebug),
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 2 * time.Minute, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
	}
}

// serveMetrics serves them, if they are configured, until the command ends.
func (e *env) serveMetrics(app *server.Server, options server.Options) error {
	if app.Metrics() == nil {
		return nil
	}
	listener, err := net.Listen("tcp", options.Config.MetricsAddr)
	if err != nil {
		return fmt.Errorf("%s: %w; choose another metrics_addr", options.Config.Where("metrics_addr"), err)
	}
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", app.Metrics())
	web := e.httpServer(routes)
	go func() { _ = web.Serve(listener) }()
	e.closers = append(e.closers, web.Close)
	fmt.Fprintf(e.stdout, "Metrics are at http://%s/metrics\n", listener.Addr())
	return nil
}

// listen also returns the address at which people reach the server.
func (c serveCommand) listen(options server.Options) (net.Listener, string, error) {
	listener, err := net.Listen("tcp", c.Addr)
	if err != nil {
		return nil, "", fmt.Errorf("%w; choose another address with --addr", err)
	}
	scheme, address := "http://", listener.Addr().(*net.TCPAddr)
	if files := options.Config.TLS; files != nil {
		certificate := &certificate{files: *files, log: options.Log}
		if _, err := certificate.load(); err != nil {
			return nil, "", errors.Join(fmt.Errorf("%s: the certificate and key cannot be used: %w", options.Config.Where("tls"), err), listener.Close())
		}
		scheme, listener = "https://", tls.NewListener(listener, &tls.Config{GetCertificate: certificate.get})
	}
	host := address.String()
	if address.IP.IsUnspecified() {
		host = fmt.Sprintf("localhost:%d", address.Port)
	}
	return listener, cmp.Or(options.Config.PublicURL, scheme+host), nil
}

// welcome says where the server is and, if nobody could get in otherwise, prints sign-in links.
func (e *env) welcome(accounts *store.Store, options server.Options, site string) error {
	fmt.Fprintf(e.stdout, "Countersign is serving at %s\n", site)
	if options.AllModels()[0].Name == server.OfflineModel {
		fmt.Fprintln(e.stdout, "No model is set, so the offline planner answers. To use one, set OPENAI_API_KEY or OPENAI_BASE_URL, or models in the configuration.")
	}
	prepare := e.leaveDemo
	if options.Demo {
		prepare = e.addDemoPeople
	}
	if err := errors.Join(prepare(accounts), accounts.Set(e.ctx, server.SiteSetting, site)); err != nil {
		return err
	}
	if can, err := accounts.AnyoneCanSignIn(e.ctx); err != nil || can && !options.Demo {
		return err
	}
	admin, err := firstAdmin(e.ctx, accounts)
	if err != nil {
		return err
	}
	fmt.Fprint(e.stdout, "\nEach link signs in one browser, once, within the hour:\n\n")
	table := tabwriter.NewWriter(e.stdout, 0, 0, 2, ' ', 0)
	for _, u := range append([]policy.User{admin}, e.people...) {
		link, err := server.SignInLink(e.ctx, accounts, actor, site, u.Name, linkLifetime)
		if err != nil {
			return err
		}
		fmt.Fprintf(table, "  %s\t%s\n", u.Name, link)
	}
	fmt.Fprintln(table)
	return table.Flush()
}

// firstAdmin returns an admin's account. If there is none, it adds one under a name that is free.
func firstAdmin(ctx context.Context, accounts *store.Store) (policy.User, error) {
	users, err := accounts.Users(ctx)
	if err != nil {
		return policy.User{}, err
	}
	if i := slices.IndexFunc(users, func(u policy.User) bool { return u.Role == policy.RoleAdmin }); i >= 0 {
		return users[i], nil
	}
	admin := policy.User{Name: "admin", Role: policy.RoleAdmin}
	for n := 2; slices.ContainsFunc(users, func(u policy.User) bool { return strings.EqualFold(u.Name, admin.Name) }); n++ {
		admin.Name = fmt.Sprint("admin", n)
	}
	if err = accounts.AddUser(ctx, actor, admin); err != nil && orchestrator.AsError(err).Code == orchestrator.Conflict {
		err = nil // another node was first
	}
	return admin, err
}
