package sqltool

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

const (
	maxValueBytes  = 16 << 20 // the largest value or row that is read at all
	maxResultBytes = 1 << 20
	maxTextBytes   = 64 << 10
	maxBinaryBytes = 256
)

// A table gathers rows until it reaches a limit.
type table struct {
	maxRows   int
	columns   []string
	rows      []jsontext.Value
	size      int
	truncated bool
}

// add keeps a row and reports whether there was room for it.
func (t *table) add(cells []jsontext.Value) bool {
	if t.truncated = t.truncated || len(t.rows) == t.maxRows; t.truncated {
		return false
	}
	row := record(t.columns, cells)
	t.size += len(row)
	if t.truncated = t.size > maxResultBytes; t.truncated {
		return false
	}
	t.rows = append(t.rows, row)
	return true
}

func (t *table) members() []tool.Member {
	members := []tool.Member{{Name: "rows", Value: tool.JSON(t.rows)}}
	if t.truncated {
		note := fmt.Sprintf("These are only the first %d rows. Select fewer rows or columns, or aggregate.", len(t.rows))
		members = append(members, tool.Member{Name: "truncated", Value: tool.JSON(true)}, tool.Member{Name: "note", Value: tool.String(note)})
	}
	return members
}

func record(columns []string, cells []jsontext.Value) jsontext.Value {
	members := make([]tool.Member, len(cells))
	for i, cell := range cells {
		members[i] = tool.Member{Name: columns[i], Value: cell}
	}
	return tool.Object(members)
}

// distinct numbers repeated column names (id, id_2), avoiding the names of other columns.
func distinct(names []string) []string {
	columns, first := make([]string, len(names)), map[string]int{}
	for i := len(names) - 1; i >= 0; i-- {
		columns[i] = strings.ToValidUTF8(names[i], "\uFFFD")
		first[columns[i]] = i
	}
	for i, name := range columns {
		for n := 2; first[columns[i]] != i; n++ {
			columns[i] = fmt.Sprintf("%s_%d", name, n)
			if _, taken := first[columns[i]]; !taken {
				first[columns[i]] = i
			}
		}
	}
	return columns
}

func textCell(text string) jsontext.Value {
	if len(text) > maxTextBytes {
		text = strings.ToValidUTF8(text[:maxTextBytes], "") + "… (cut here; select the rest with substr)"
	}
	return tool.String(text)
}

func binaryCell(data []byte) jsontext.Value {
	if len(data) > maxBinaryBytes {
		return tool.String(fmt.Sprintf("(binary, more than %d bytes)", maxBinaryBytes))
	}
	return tool.String(fmt.Sprintf(`\x%x`, data))
}
