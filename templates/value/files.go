package value

import (
	"bytes"
	"encoding/base64"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/internal/spreadsheet"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// CSV writes the list of records at a pointer as a file, if there is one there. Money is in major units.
func CSV(source jsontext.Value, at jsontext.Pointer, display tool.Display, language string) (file []byte, ok bool) {
	list := find(source, at)
	if list == nil || list.kind != '[' {
		return nil, false
	}
	t, ok := tableOf(list.children)
	if !ok {
		return nil, false
	}
	d := drawing{display: display, language: language, text: unlimited}
	var out bytes.Buffer
	w, _ := spreadsheet.NewWriter(&out) // a buffer takes every write
	line := make([]string, len(t.columns))
	for i, column := range t.columns {
		line[i] = spreadsheet.Text(d.label(column))
	}
	_ = w.Write(line)
	for _, row := range t.rows {
		for i, cell := range row {
			line[i] = d.spreadsheetCell(cell)
		}
		_ = w.Write(line)
	}
	w.Flush()
	return out.Bytes(), true
}

func (d drawing) spreadsheetCell(n *node) string {
	if n == nil || n.kind == 'n' {
		return ""
	}
	field := d.field(n)
	if money, ok := field.Money(); ok {
		major, _ := money.Major(tool.Plain(n.raw))
		return spreadsheet.Number(major)
	}
	if n.kind == '0' {
		return spreadsheet.Number(field.Format(n.raw, d.language))
	}
	return spreadsheet.Text(field.Format(n.raw, d.language))
}

const imageData = "data"

// SVG is left out because it can carry scripts.
var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp", "image/avif"}

func (n *node) isImage() bool {
	return n.kind == '{' && n.memberText("type") == "image" && n.member(imageData) != nil && slices.Contains(imageTypes, n.memberText("mimeType"))
}

func (n *node) memberText(name string) string {
	if m := n.member(name); m != nil && m.kind == '"' {
		return tool.Plain(m.raw)
	}
	return ""
}

// Image decodes the image at a pointer, if there is one there.
func Image(source jsontext.Value, at jsontext.Pointer) (mediaType string, data []byte, ok bool) {
	n := find(source, at)
	if n == nil || !n.isImage() {
		return "", nil, false
	}
	data, err := base64.StdEncoding.DecodeString(n.memberText(imageData))
	return n.memberText("mimeType"), data, err == nil
}

// MayHoldImage looks for an image near either end of a result, without parsing it.
func MayHoldImage(result jsontext.Value) bool {
	const near = 16 << 10
	mark := []byte(`"mimeType":"image/`)
	return bytes.Contains(result[:min(len(result), near)], mark) || bytes.Contains(result[max(len(result)-near, 0):], mark)
}
