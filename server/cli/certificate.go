package cli

import (
	"crypto/tls"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/countersign-dev/countersign/server/config"
)

// certificate follows its files, so that a renewal needs no restart.
type certificate struct {
	files config.TLS
	log   *slog.Logger

	mu       sync.Mutex
	modified [2]time.Time
	current  *tls.Certificate
}

// load reads the files if they have changed. If they do not make a pair, the last good one stays.
func (c *certificate) load() (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var modified [2]time.Time
	for i, name := range []string{c.files.Cert, c.files.Key} {
		if info, err := os.Stat(name); err == nil {
			modified[i] = info.ModTime()
		}
	}
	if c.current != nil && modified == c.modified {
		return c.current, nil
	}
	c.modified = modified
	pair, err := tls.LoadX509KeyPair(c.files.Cert, c.files.Key)
	if err == nil {
		c.current = &pair
	}
	return c.current, err
}

func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	current, err := c.load()
	if err != nil {
		c.log.Warn("the changed certificate and key cannot be used, so the earlier ones still are", "error", err)
	}
	return current, nil
}
