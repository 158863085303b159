package sqltool

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

const (
	maxTables = 2000

	schemaParameters = `{"type":"object","additionalProperties":false,"properties":{
		"table":{"type":"string","description":"Only tables whose name contains this."}}}`
	statementParameters = `{"type":"object","additionalProperties":false,"required":["sql"],"properties":{
		"sql":{"type":"string","description":"Exactly one statement, with its values written out."}}}`
)

var fields = map[string]tool.Field{
	"sql":              {Label: tool.Text{"en": "Statement", "zh": "SQL 语句"}, Multiline: true},
	"rows_affected":    {Label: tool.Text{"en": "Rows affected", "zh": "影响行数"}},
	"indirect_changes": {Label: tool.Text{"en": "Further changes by cascades, triggers or replacement", "zh": "级联、触发器或替换引起的其他变更"}},
}

func (s *source) define(settings tool.SourceSettings, target string) error {
	about := fmt.Sprintf("the %s database %q", s.dialect.name, s.name)
	display := func(en, zh string) tool.Display {
		return tool.Display{Summary: tool.Text{"en": fmt.Sprintf(en, s.name), "zh": fmt.Sprintf(zh, s.name)}, Fields: fields}
	}
	var names []string
	for _, t := range []tool.Tool{{
		Name: "schema", Level: tool.L1, Parameters: jsontext.Value(schemaParameters),
		Description: "List the tables and views of " + about + ", with their columns and keys. Use it before writing SQL.",
		Display:     display("List the tables of %s", "查看数据库 %s 的表结构"),
		Run:         s.schema,
	}, {
		Name: "query", Level: tool.L1, Parameters: jsontext.Value(statementParameters),
		Description: fmt.Sprintf("Run one SELECT on %s. It returns at most %d rows.", about, s.maxRows),
		Display:     display("Query the %s database", "查询数据库 %s"),
		Check:       s.check(false), Run: s.query,
	}, {
		Name: "execute", Level: tool.L3, Parameters: jsontext.Value(statementParameters),
		Description: "Run one INSERT, UPDATE or DELETE on " + about + ".",
		Display:     display("Change rows in the %s database", "修改数据库 %s 中的数据"),
		Check:       s.check(true), Preview: s.preview, Run: s.execute,
	}} {
		own := t.Name
		names = append(names, own)
		t.Name, t.Target, t.Timeout = s.name+"_"+own, target, defaultTimeout
		if !settings.Apply(own, &t) {
			continue
		}
		if t.Preview != nil && (t.Level == tool.L1 || t.Idempotent) {
			return errors.New("execute writes, so it can be neither L1 nor idempotent; give it L2 or L3, or leave it out with exclude: [execute]")
		}
		s.tools = append(s.tools, t)
	}
	s.notes = settings.Unmatched(names)
	return nil
}

func (s *source) statement(args tool.Arguments, writes bool) (statement, error) {
	sql, _ := args.Values["sql"].(string)
	parsed, err := s.dialect.parse(sql, writes)
	if err != nil {
		return parsed, unchanged{err}
	}
	return parsed, nil
}

func (s *source) check(writes bool) func(tool.Arguments) error {
	return func(args tool.Arguments) error {
		_, err := s.statement(args, writes)
		return err
	}
}

func (s *source) schema(ctx context.Context, call tool.Call) (jsontext.Value, error) {
	part, _ := call.Arguments.Values["table"].(string)
	return s.read(ctx, maxTables, s.catalog, part)
}

func (s *source) query(ctx context.Context, call tool.Call) (jsontext.Value, error) {
	parsed, err := s.statement(call.Arguments, false)
	if err != nil {
		return nil, err
	}
	return s.read(ctx, s.maxRows, parsed.text())
}

func (s *source) read(ctx context.Context, maxRows int, sql string, args ...string) (jsontext.Value, error) {
	rows := &table{maxRows: maxRows}
	if err := s.with(ctx, false, func(conn connection) error { return conn.query(ctx, rows, sql, args...) }); err != nil {
		return nil, err
	}
	return tool.Object(rows.members()), nil
}

func (s *source) execute(ctx context.Context, call tool.Call) (jsontext.Value, error) {
	parsed, err := s.statement(call.Arguments, true)
	if err != nil {
		return nil, err
	}
	var approved struct {
		Affected *int64 `json:"rows_affected"`
	}
	if len(call.Preview) > 0 && (json.Unmarshal(call.Preview, &approved) != nil || approved.Affected == nil && call.Preview.Kind() != 'n') {
		return nil, unchanged{errors.New("no count of rows was approved, so nothing was changed; propose the statement again")}
	}
	var affected int64
	returned := &table{maxRows: s.maxRows}
	err = s.with(ctx, true, func(conn connection) (err error) {
		if affected, err = conn.execute(ctx, returned, parsed); err != nil {
			return err
		}
		if approved.Affected != nil && affected != *approved.Affected {
			return fmt.Errorf("the statement now affects %d rows, not the %d that were approved, so nothing was changed; propose it again",
				affected, *approved.Affected)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		// Giving up in the middle of a commit would only make its outcome unknown.
		commitCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), defaultTimeout)
		defer cancel()
		return conn.commit(commitCtx)
	})
	if err != nil {
		return nil, err
	}
	result := []tool.Member{{Name: "rows_affected", Value: tool.JSON(affected)}}
	if len(returned.columns) > 0 {
		result = append(result, returned.members()...)
	}
	return tool.Object(result), nil
}
