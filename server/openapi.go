package server

import (
	_ "embed"
	"net/http"
	"strings"
	"sync"

	"github.com/labstack/echo/v4"

	"github.com/countersign-dev/countersign/internal/document"
)

//go:embed openapi.yaml
var apiDescription string

var apiDescriptionJSON = sync.OnceValues(func() ([]byte, error) {
	root, err := document.Read(strings.NewReader(apiDescription), maxBody)
	if err != nil {
		return nil, err
	}
	return root.JSON(), nil
})

func serveAPIDescription(c echo.Context) error {
	text, err := apiDescriptionJSON()
	if err != nil {
		return err
	}
	return c.Blob(http.StatusOK, "application/json", text)
}
