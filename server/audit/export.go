// Package audit writes the audit record out, one row for each tool call.
package audit

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/internal/spreadsheet"
	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/store"
)

// cell is text, or else JSON. An empty one is null in JSON Lines.
type cell struct {
	name, text string
	json       jsontext.Value
}

// row lists the columns. Those of an empty record make the header.
func row(r store.CallRecord) []cell {
	mask := r.Mask()
	none := &event.Event{}
	start, end, settled, decision := cmp.Or(r.Start, none), cmp.Or(r.End, none), cmp.Or(r.Settled, none), none
	if n := len(r.Decisions); n > 0 {
		decision = r.Decisions[n-1]
	}
	var waited, happened, edited jsontext.Value
	if d, decided := store.Waited(r.Call); decided {
		waited = strconv.AppendInt(nil, d.Milliseconds(), 10)
	}
	if settled.Happened != nil {
		happened = strconv.AppendBool(nil, *settled.Happened)
	}
	if r.Editor() != "" {
		edited = mask.Arguments(r.Arguments)
	}
	return []cell{
		{name: "call_id", text: r.ID},
		{name: "proposed_at", text: stamp(r.Proposal.At)},
		{name: "tool", text: r.Tool},
		{name: "level", text: string(r.Level)},
		{name: "requester", text: r.Requester},
		{name: "status", text: string(r.Status)},
		{name: "cause", text: string(end.Cause)},
		{name: "rule", text: r.Rule},
		{name: "decision", text: decision.Decision},
		{name: "decided_by", text: strings.Join(r.Deciders(), ", ")},
		{name: "decided_at", text: stamp(decision.At)},
		{name: "reason", text: r.Reason()},
		{name: "waited_ms", json: waited},
		{name: "edited_by", text: r.Editor()},
		{name: "proposed", json: mask.Arguments(r.Proposal.Arguments)},
		{name: "edited", json: edited},
		{name: "executed", json: mask.Arguments(start.Arguments)},
		{name: "preview", json: mask.Answer(r.Preview())},
		{name: "result", json: mask.Answer(end.Result)},
		{name: "started_at", text: stamp(start.At)},
		{name: "finished_at", text: stamp(end.At)},
		{name: "grant", text: start.Grant},
		{name: "undoes", text: r.Proposal.Undoes},
		{name: "settled_by", text: settled.By},
		{name: "happened", json: happened},
		{name: "note", text: settled.Reason},
		{name: "session_id", text: r.Proposal.Session},
	}
}

func stamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02T15:04:05.000Z")
}

// Format is a kind of file.
type Format string

// The formats.
const (
	CSV       Format = "csv"
	JSONLines Format = "jsonl"
)

// Export writes the calls that a filter selects, oldest first, with secrets masked, in flat memory.
func Export(ctx context.Context, w io.Writer, record *store.Store, filter store.CallFilter, format Format) error {
	out := bufio.NewWriterSize(w, 64<<10)
	write := exportLines
	if format == CSV {
		write = exportCSV
	}
	if err := write(out, func(visit func(store.CallRecord) error) error { return record.EachCall(ctx, filter, visit) }); err != nil {
		return err
	}
	return out.Flush()
}

type calls func(visit func(store.CallRecord) error) error

func exportLines(w io.Writer, each calls) error {
	lines := jsontext.NewEncoder(w, jsontext.AllowDuplicateNames(true))
	return each(func(r store.CallRecord) error {
		err := lines.WriteToken(jsontext.BeginObject)
		for _, c := range row(r) {
			err = errors.Join(err, lines.WriteToken(jsontext.String(c.name)))
			switch {
			case len(c.json) > 0:
				err = errors.Join(err, lines.WriteValue(c.json))
			case c.text != "":
				err = errors.Join(err, lines.WriteToken(jsontext.String(c.text)))
			default:
				err = errors.Join(err, lines.WriteToken(jsontext.Null))
			}
		}
		return errors.Join(err, lines.WriteToken(jsontext.EndObject))
	})
}

func exportCSV(w io.Writer, each calls) error {
	// Excel spills what is over 32,767 characters into the next row, where it could begin a formula.
	const most = 32_000
	sheet, err := spreadsheet.NewWriter(w)
	if err != nil {
		return err
	}
	var cells []string
	for _, c := range row(store.CallRecord{Call: &event.Call{Proposal: &event.Event{}}}) {
		cells = append(cells, c.name)
	}
	if err := sheet.Write(cells); err != nil {
		return err
	}
	err = each(func(r store.CallRecord) error {
		for i, c := range row(r) {
			text := c.text + string(c.json)
			if len(text) > most {
				if units := utf16.Encode([]rune(text)); len(units) > most {
					text = string(utf16.Decode(units[:most])) + "… (cut; the jsonl export has all of it)"
				}
			}
			cells[i] = spreadsheet.Text(text)
		}
		return sheet.Write(cells)
	})
	if err != nil {
		return err
	}
	sheet.Flush()
	return sheet.Error()
}
