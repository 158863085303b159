// Embed runs a small admin site and, on another origin, the Countersign whose chat the site shows.
package main

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"flag"
	"fmt"
	"html/template"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"time"

	"github.com/countersign-dev/countersign/server"
	"github.com/countersign-dev/countersign/server/auth"
	"github.com/countersign-dev/countersign/server/config"
)

var (
	//go:embed site
	files embed.FS
	//go:embed countersign.yaml
	defaultConfig []byte

	sitePort   = flag.Int("site", 8090, "the admin site's port")
	chatPort   = flag.Int("chat", 8091, "Countersign's port")
	configFile = flag.String("config", "", "a copy of countersign.yaml to use instead, such as one with a model")
)

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

// site is all that your own backend has to do: put the script tag in a page, and vouch for its user.
func site(chatURL, secret string) http.Handler {
	page := template.Must(template.ParseFS(files, "site/index.html"))
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { _ = page.Execute(w, chatURL) })
	mux.Handle("GET /site/", http.FileServerFS(files))
	mux.HandleFunc("GET /countersign-token", func(w http.ResponseWriter, _ *http.Request) {
		// A real site takes the id from its own session, and answers 401 if there is none.
		token, err := auth.SignEmbedToken(secret, auth.Guest{ID: "dana", Expires: time.Now().Add(10 * time.Minute)})
		if err != nil {
			http.Error(w, "The token could not be signed.", http.StatusInternalServerError)
			return
		}
		w.Header().Set("Cache-Control", "no-store")
		fmt.Fprint(w, token)
	})
	return mux
}

func run(ctx context.Context) (err error) {
	siteListener, siteErr := net.Listen("tcp", fmt.Sprint("127.0.0.1:", *sitePort))
	chatListener, chatErr := net.Listen("tcp", fmt.Sprint("127.0.0.1:", *chatPort))
	if err := errors.Join(siteErr, chatErr); err != nil {
		return fmt.Errorf("%w; choose other ports with -site and -chat", err)
	}
	// To a browser, localhost and 127.0.0.1 are unrelated sites.
	siteURL, chatURL := fmt.Sprint("http://localhost:", siteListener.Addr().(*net.TCPAddr).Port), "http://"+chatListener.Addr().String()
	data, err := os.MkdirTemp("", "countersign-embed-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(data)

	settings, err := configure(data, siteURL)
	if err != nil {
		return err
	}
	chat, err := server.Open(ctx, server.Options{DataDir: data, Config: settings})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, chat.Close(context.Background())) }()

	failed := make(chan error, 2)
	for listener, handler := range map[net.Listener]http.Handler{siteListener: site(chatURL, os.Getenv("EMBED_SECRET")), chatListener: chat} {
		go func() {
			failed <- (&http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}).Serve(listener)
		}()
	}
	fmt.Println("Open", siteURL)
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	return err
}

func configure(data, siteURL string) (*config.Config, error) {
	err := errors.Join(os.Setenv("SITE_ORIGIN", siteURL), os.Setenv("EMBED_SECRET", rand.Text()+rand.Text()))
	path := *configFile
	if path == "" {
		path = filepath.Join(data, "countersign.yaml")
		err = errors.Join(err, os.WriteFile(path, defaultConfig, 0o600))
	}
	if err != nil {
		return nil, err
	}
	return config.Load(path)
}
