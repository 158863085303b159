package server

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"mime"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/labstack/echo/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/templates/ui"
)

// Limits on an attachment, in bytes. The strings chat.attach and chat.file_too_large state them.
const (
	maxTextAttachment  = 256 << 10
	maxImageAttachment = 5 << 20
)

const textType = "text/plain"

var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// addAttachment takes a file as the request's body. Its content says what it is; its name is only a label.
func (s *Server) addAttachment(c echo.Context) error {
	session, err := s.ownSession(c)
	if err != nil {
		return err
	}
	name := attachmentName(c.QueryParam("name"))
	refuse := func(code orchestrator.Code, key string) error {
		// Answered here, since the general translation of a code would lose the remedy.
		return writeJSON(c, statusOf[code], map[string]any{"error": refusal(code, "%s", ui.T(s.pageContext(c), key, "Name", name))})
	}
	allowBody(c, maxImageAttachment)
	content, err := io.ReadAll(c.Request().Body)
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return refuse(orchestrator.TooLarge, "chat.file_too_large")
	} else if err != nil {
		return err
	}
	mediaType := http.DetectContentType(content)
	if !slices.Contains(imageTypes, mediaType) {
		content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
		switch {
		case err != nil || !utf8.Valid(content) || bytes.IndexByte(content, 0) >= 0 || mediaType == "application/pdf":
			return refuse(orchestrator.Invalid, "chat.file_unreadable")
		case len(content) == 0:
			return refuse(orchestrator.Invalid, "chat.file_empty")
		case len(content) > maxTextAttachment:
			return refuse(orchestrator.TooLarge, "chat.file_too_large")
		}
		mediaType = textType
	}
	attachment, err := s.store.AddAttachment(c.Request().Context(), session.ID, name, mediaType, content)
	if err != nil {
		return err
	}
	return writeJSON(c, http.StatusCreated, attachment)
}

// attachmentName is never blank, since it is what marks a chat as holding untrusted content.
func attachmentName(given string) string {
	name := strings.ReplaceAll(strings.ToValidUTF8(given, ""), "\x00", "")
	return cmp.Or(strings.TrimSpace(name), "attachment")
}

// serveAttachment shows a file as plain text or as an image, never as a page.
func (s *Server) serveAttachment(c echo.Context) error {
	session, err := s.ownSession(c)
	if err != nil {
		return err
	}
	attachment, content, err := s.store.Attachment(c.Request().Context(), session.ID, c.Param("id"))
	if err != nil {
		return err
	}
	if attachment.MediaType == textType {
		attachment.MediaType += "; charset=utf-8"
	}
	header := c.Response().Header()
	header.Set("Content-Security-Policy", contentPolicy+"; sandbox")
	header.Set("Content-Disposition", mime.FormatMediaType("inline", map[string]string{"filename": attachment.Name}))
	return c.Blob(http.StatusOK, attachment.MediaType, content)
}
