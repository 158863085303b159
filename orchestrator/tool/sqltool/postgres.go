package sqltool

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

const postgresCatalog = `SELECT c.oid::regclass::text AS name, CASE WHEN c.relkind IN ('v', 'm') THEN 'view' ELSE 'table' END AS kind,
	concat_ws(', ',
		(SELECT string_agg(concat_ws(' ', quote_ident(attname), format_type(atttypid, atttypmod),
			(SELECT 'IN (' || string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder) || ')' FROM pg_enum WHERE enumtypid = atttypid),
			CASE WHEN attnotnull THEN 'NOT NULL' END, CASE WHEN attidentity <> '' THEN 'IDENTITY' END,
			CASE WHEN attgenerated <> '' THEN 'GENERATED AS ' ELSE 'DEFAULT ' END || pg_get_expr(adbin, adrelid),
			'/* ' || col_description(c.oid, attnum) || ' */'), ', ' ORDER BY attnum)
			FROM pg_attribute LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
			WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
		(SELECT string_agg(pg_get_constraintdef(oid), ', ' ORDER BY conname) FROM pg_constraint WHERE conrelid = c.oid),
		'/* ' || obj_description(c.oid, 'pg_class') || ' */') AS definition
	FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
	WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition AND n.nspname !~ '^(pg_|information_schema$)'
		AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT, INSERT, UPDATE')
		AND strpos(lower(c.oid::regclass::text), lower($1)) > 0
	ORDER BY 1`

var errPostgresDSN = errors.New("dsn is not a usable PostgreSQL URL; write postgres://USER:PASSWORD@HOST/NAME, with special characters percent-encoded")

type postgresConnection struct{ conn *pgconn.PgConn }

// postgresTarget names the database and role without the password.
func postgresTarget(dsn string) (string, error) {
	u, err := url.Parse(dsn)
	if err != nil || !strings.HasPrefix(dsn, "postgres://") {
		return "", errPostgresDSN
	}
	options := u.Query()
	options.Del("password")
	return u.User.Username() + "@" + u.Host + u.Path + "?" + options.Encode(), nil
}

func postgresAt(dsn string) database {
	return database{dialect{name: "PostgreSQL", postgres: true}, postgresCatalog, func(ctx context.Context, writes bool) (connection, error) {
		config, err := pgconn.ParseConfig(dsn)
		if err != nil {
			return nil, errPostgresDSN // the driver's error quotes the DSN
		}
		config.RuntimeParams["client_encoding"] = "UTF8"
		if config.ConnectTimeout == 0 {
			config.ConnectTimeout = connectTimeout
		}
		conn, err := pgconn.ConnectConfig(ctx, config)
		if err != nil {
			return nil, fmt.Errorf("cannot reach PostgreSQL: %w; check dsn and that the server is running", err)
		}
		conn.Frontend().SetMaxBodyLen(maxValueBytes)
		c := &postgresConnection{conn}
		if err := c.begin(ctx, writes); err != nil {
			c.close()
			return nil, err
		}
		return c, nil
	}}
}

func (c *postgresConnection) begin(ctx context.Context, writes bool) error {
	script := "BEGIN READ ONLY;"
	if writes {
		script = "BEGIN;"
	}
	if deadline, ok := ctx.Deadline(); ok {
		// The server lets go by itself, should this process die or be cut off.
		limit := (time.Until(deadline) + time.Second).Milliseconds()
		script += fmt.Sprintf("SET LOCAL statement_timeout = %[1]d; SET LOCAL idle_in_transaction_session_timeout = %[1]d;", limit)
	}
	return c.script(ctx, script+`SET LOCAL standard_conforming_strings = on; SET LOCAL bytea_output = hex;
		SET LOCAL datestyle = ISO; SET LOCAL extra_float_digits = 1`)
}

// script runs this package's own SQL.
func (c *postgresConnection) script(ctx context.Context, sql string) error {
	return c.conn.Exec(ctx, sql).Close()
}

// each runs one statement (the extended protocol admits no second) and hands its rows to keep.
// It reads to the end even when keep has had enough, because the count comes last.
func (c *postgresConnection) each(ctx context.Context, sql string, args []string, keep func([]jsontext.Value) bool, columns *[]string) (int64, error) {
	params := make([][]byte, len(args))
	for i, arg := range args {
		params[i] = []byte(arg)
	}
	result := c.conn.ExecParams(ctx, sql, params, nil, nil, nil)
	fields := result.FieldDescriptions()
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	*columns = distinct(names)
	for wanted := true; wanted && result.NextRow(); {
		cells := make([]jsontext.Value, len(fields))
		for i, text := range result.Values() {
			cells[i] = postgresCell(fields[i].DataTypeOID, text)
		}
		wanted = keep(cells)
	}
	tag, err := result.Close()
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Hint != "" {
		err = fmt.Errorf("%w. %s", err, refusal.Hint)
	}
	return tag.RowsAffected(), err
}

// postgresCell reads a value from the server's own text, so that numbers keep their digits.
func postgresCell(oid uint32, text []byte) jsontext.Value {
	if text == nil {
		return jsontext.Value("null")
	}
	switch oid {
	case pgtype.BoolOID:
		return tool.JSON(string(text) == "t")
	case pgtype.ByteaOID:
		if data, err := hex.AppendDecode(nil, bytes.TrimPrefix(text, []byte(`\x`))); err == nil {
			return binaryCell(data)
		}
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.Float4OID, pgtype.Float8OID, pgtype.NumericOID, pgtype.JSONOID, pgtype.JSONBOID:
		if len(text) <= maxTextBytes {
			return tool.Body(text) // NaN and Infinity become strings
		}
	}
	return textCell(string(text))
}

func (c *postgresConnection) query(ctx context.Context, into *table, sql string, args ...string) error {
	// A cursor takes only a plain query, and computes no more rows than are fetched.
	if _, err := c.each(ctx, "DECLARE countersign_rows NO SCROLL CURSOR FOR "+sql, args, into.add, &into.columns); err != nil {
		return err
	}
	for batch := 1; ; batch *= 8 {
		want := min(batch, into.maxRows+1-len(into.rows))
		got, err := c.each(ctx, fmt.Sprintf("FETCH %d FROM countersign_rows", want), nil, into.add, &into.columns)
		if err != nil || into.truncated || got < int64(want) {
			return err
		}
	}
}

func (c *postgresConnection) execute(ctx context.Context, returned *table, s statement) (int64, error) {
	affected, err := c.each(ctx, s.text(), nil, returned.add, &returned.columns)
	if err != nil {
		return 0, err
	}
	return affected, c.script(ctx, "SET CONSTRAINTS ALL IMMEDIATE")
}

func (c *postgresConnection) commit(ctx context.Context) error {
	err := c.script(ctx, "COMMIT")
	if refusal, ok := errors.AsType[*pgconn.PgError](err); err == nil || ok && refusal.SeverityUnlocalized == "ERROR" {
		return err
	}
	return fmt.Errorf("%w: the connection was lost during the commit: %w", tool.ErrUnknown, err)
}

func (c *postgresConnection) advice() []string {
	if c.conn.ParameterStatus("is_superuser") != "on" {
		return nil
	}
	return []string{"dsn signs in as a superuser, so a query can read everything on the server; use a role with only the grants that the chat needs"}
}

func (c *postgresConnection) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	// Waiting for the rollback means that no lock outlives the call. Closing rolls back if it fails.
	if c.conn.TxStatus() != 'I' {
		_ = c.script(ctx, "ROLLBACK")
	}
	c.conn.Close(ctx)
}
