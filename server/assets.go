package server

import (
	"mime"
	"net/http"
	"path"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/static"
)

func serveAsset(c echo.Context) error { return writeAsset(c, c.Param("name")) }

// writeAsset answers with a built file, which may be kept for good if the URL names its version.
func writeAsset(c echo.Context, name string) error {
	file := static.Get(name)
	if file == nil {
		return orchestrator.ErrNotFound
	}
	header, content := c.Response().Header(), file.Content
	header.Set("Vary", "Accept-Encoding")
	if c.QueryParam("v") == file.Version {
		header.Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	if strings.Contains(c.Request().Header.Get("Accept-Encoding"), "gzip") {
		header.Set("Content-Encoding", "gzip")
		content = file.Gzipped()
	}
	return c.Blob(http.StatusOK, mime.TypeByExtension(path.Ext(name)), content)
}
