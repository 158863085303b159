package config

import (
	"errors"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/countersign-dev/countersign/orchestrator/policy"
)

const minEmbedSecret = 32

// checkServer checks the server's own keys, and puts addresses into the form in which browsers send them.
func (l *loader) checkServer(f *File) {
	if scheme, _, _ := strings.Cut(f.Database, "://"); f.Database != "" && scheme != "postgres" && scheme != "postgresql" {
		l.fail("database", errors.New("this must be a postgres:// URL; for SQLite remove it, and choose the folder with --data"))
	}
	if f.PublicURL != "" {
		f.PublicURL = l.address("public_url", f.PublicURL, true)
	}
	for i, host := range f.AllowedHosts {
		if f.AllowedHosts[i] = strings.ToLower(host); host == "" || strings.ContainsAny(host, "/@, ") {
			l.fail(index("allowed_hosts", i), errors.New("this must be one host name alone, such as desk.example.com"))
		}
	}
	_, port, _ := net.SplitHostPort(f.MetricsAddr)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil && f.MetricsAddr != "" {
		l.fail("metrics_addr", errors.New("this must be a host and port, such as 127.0.0.1:9090"))
	}
	for i, target := range f.Notify {
		l.fail(index("notify", i), target.Check())
	}
	if f.OIDC != nil {
		l.checkOIDC(f.OIDC)
	}
	if f.Embed != nil {
		l.checkEmbed(f.Embed)
	}
}

func (l *loader) checkOIDC(o *OIDC) {
	l.address("oidc.issuer", o.Issuer, true) // kept as written, since tokens must match it exactly
	for group, role := range o.Roles {
		o.Roles[group] = l.role("oidc.roles."+group, role)
	}
	if o.DefaultRole != "" {
		o.DefaultRole = l.role("oidc.default_role", o.DefaultRole)
	} else if len(o.Roles) == 0 {
		l.fail("oidc", errors.New("nobody could sign in; give groups their roles, or set default_role to admit everybody whom the provider signs in"))
	}
}

func (l *loader) role(path string, role policy.Role) policy.Role {
	if role = policy.Role(strings.ToLower(string(role))); !slices.Contains(policy.Roles, role) {
		l.fail(path, errors.New("this is not a role; use user, operator, admin or auditor"))
	}
	return role
}

func (l *loader) checkEmbed(e *Embed) {
	for i, origin := range e.Origins {
		e.Origins[i] = l.address(index("embed.origins", i), origin, false)
	}
	if l.lines["embed.secret"] > 0 && len(e.Secret) < minEmbedSecret {
		l.fail("embed.secret", errors.New("this is short enough to guess; use 32 random characters or more, such as the output of openssl rand -hex 32"))
	}
}

// address checks a web address, and returns it with no default port and no final slash.
func (l *loader) address(path, text string, subPath bool) string {
	u, err := url.Parse(strings.TrimRight(text, "/"))
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || strings.ContainsAny(text, "?#*"):
		l.fail(path, errors.New("this must be a plain http:// or https:// address, such as https://desk.example.com"))
		return text
	case u.Path != "" && !subPath:
		l.fail(path, errors.New("an origin has no path; keep only the scheme, host and port"))
	}
	u.Host = strings.TrimSuffix(strings.ToLower(u.Host), map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
	return u.String()
}
