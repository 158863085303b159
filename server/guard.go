package server

import (
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/countersign-dev/countersign/orchestrator"
)

// contentPolicy lets a page load only this server's own assets, and be framed by nobody.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; font-src 'self'; " +
	"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// maxBody bounds a request's body and a socket's frame. A route that takes more calls allowBody.
const maxBody = 1 << 20

var safetyHeaders = http.Header{
	"Content-Security-Policy":      {contentPolicy},
	"X-Content-Type-Options":       {"nosniff"},
	"Referrer-Policy":              {"same-origin"},
	"Cross-Origin-Resource-Policy": {"same-origin"},
	"Cache-Control":                {"no-store"},
}

// guard stands before every route. It refuses host names that were not configured, which defeats DNS
// rebinding, and writes and sockets from other origins, which defeats request forgery.
func (s *Server) guard() echo.MiddlewareFunc {
	origins := http.NewCrossOriginProtection()
	if origin := s.publicOrigin(); origin != "" {
		_ = origins.AddTrustedOrigin(origin) // the configuration has checked it
	}
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			r, header := c.Request(), c.Response().Header()
			for name, values := range safetyHeaders {
				header[name] = values
			}
			if !s.answersTo(r.Host) && c.Path() != "/healthz" && c.Path() != "/readyz" {
				return refusal(orchestrator.Forbidden, "This server does not answer to the host name %.100q. Set public_url, or add the name to allowed_hosts.", r.Host)
			}
			asWrite := r
			if r.Header.Get("Upgrade") != "" {
				asWrite = &http.Request{Method: http.MethodPost, Host: r.Host, URL: r.URL, Header: r.Header}
			}
			if origins.Check(asWrite) != nil {
				return refusal(orchestrator.Forbidden, "This request came from another site. If it is this site behind a proxy, set public_url.")
			}
			c.Set(bodyKey, r.Body)
			allowBody(c, maxBody)
			return next(c)
		}
	}
}

const bodyKey = "body"

// allowBody sets the size limit of a request's body, before any of it is read.
func allowBody(c echo.Context, bytes int64) {
	c.Request().Body = http.MaxBytesReader(c.Response().Writer, c.Get(bodyKey).(io.ReadCloser), bytes)
}

func (s *Server) answersTo(host string) bool {
	name := hostName(host)
	if _, err := netip.ParseAddr(name); err == nil {
		return true // rebinding needs a name
	}
	return name == "localhost" || name != "" && name == hostName(s.public.Host) ||
		slices.ContainsFunc(s.config.AllowedHosts, func(allowed string) bool { return hostName(allowed) == name })
}

func hostName(host string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: host}).Hostname()), ".")
}

// clientAddress believes X-Forwarded-For from the configured proxies only.
func (s *Server) clientAddress() echo.IPExtractor {
	trust := []echo.TrustOption{echo.TrustLoopback(false), echo.TrustLinkLocal(false), echo.TrustPrivateNet(false)}
	for _, proxy := range s.config.TrustedProxies {
		_, network, _ := net.ParseCIDR(proxy.String())
		trust = append(trust, echo.TrustIPRange(network))
	}
	return echo.ExtractIPFromXFFHeader(trust...)
}
