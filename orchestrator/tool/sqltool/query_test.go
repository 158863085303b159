package sqltool_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/orchestrator/tool/sqltool"
)

const endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "

func TestValuesArriveIntact(t *testing.T) {
	bothDatabases(t, func(s *shop) {
		s.expect("query", "\uFEFF-- newest; first\r\nSELECT * FROM orders ORDER BY id DESC LIMIT 2; /* ; */",
			`{"rows":[{"id":9007199254740993,"city":"成都"},{"id":2,"city":"Lyon"}]}`)
		s.expect("query", `SELECT 1 AS id, 2 AS id, 3 AS id_2, NULL AS "a;b"`, `{"rows":[{"id":1,"id_3":2,"id_2":3,"a;b":null}]}`)
		s.expect("query", "SELECT id FROM orders WHERE id < 0", `{"rows":[]}`)
		s.exec("CREATE TABLE days(day date, at timestamp); INSERT INTO days VALUES ('2026-01-05', '2026-01-05 10:00:00')")
		s.expect("query", "SELECT * FROM days", `{"rows":[{"day":"2026-01-05","at":"2026-01-05 10:00:00"}]}`)
		if s.postgres {
			s.expect("query", `(SELECT 0.10 a, 12345678901234567890.123 b, 'NaN'::float c, true d, '{"n": 0.10}'::jsonb e, '\x01ff'::bytea f, $x$';$x$ g, E'\';' h)`,
				`{"rows":[{"a":0.10,"b":12345678901234567890.123,"c":"NaN","d":true,"e":{"n":0.10},"f":"\\x01ff","g":"';","h":"';"}]}`)
		} else {
			s.expect("query", "SELECT 0.1 + 0.2 [a;], 9e999 `b`, x'01ff' c", `{"rows":[{"a;":0.30000000000000004,"b":"+Inf","c":"\\x01ff"}]}`)
			s.exec("CREATE VIRTUAL TABLE notes USING fts5(body); INSERT INTO notes VALUES ('green tea')")
			s.expect("query", "SELECT body FROM notes WHERE notes MATCH 'tea'", `{"rows":[{"body":"green tea"}]}`)
			s.contains("query", "SELECT name FROM pragma_table_info('orders'), json_each('[1]')", "city")
		}
		s.contains("schema", "", `"name":"orders"`)
		s.contains("schema", "ITEM", "ON DELETE CASCADE")
	})
}

func TestQuotedTextNeverSplitsAStatement(t *testing.T) {
	bothDatabases(t, func(s *shop) {
		pieces := rapid.SliceOf(rapid.SampledFrom([]string{";", "'", `"`, "--", "/*", "*/", "(", ")", `\`, "$$", "\n", "[", "成", " delete from "}))
		for seed := range 25 {
			text := strings.Join(pieces.Example(seed), "")
			s.expect("query", "SELECT '"+strings.ReplaceAll(text, "'", "''")+"' AS t", fmt.Sprintf(`{"rows":[{"t":%s}]}`, tool.String(text)))
		}
	})
}

func TestQueryOnlyReads(t *testing.T) {
	bothDatabases(t, func(s *shop) {
		copied := filepath.Join(s.TempDir(), "copy.db")
		s.refuses("query", "", ";", "-- nothing", "SELECT 'open", "SELECT 1) SELECT (2", "SELECT 1\x00; DELETE FROM orders",
			"DELETE FROM orders RETURNING id", "SELECT 1; DELETE FROM orders", "/* SELECT */ DELETE FROM orders",
			"WITH x AS (SELECT 1) DELETE FROM orders", "WITH x AS (DELETE FROM orders RETURNING id) SELECT * FROM x",
			"SELECT * INTO stolen FROM orders", "EXPLAIN ANALYZE DELETE FROM orders", "SELECT * FROM orders FOR UPDATE",
			"ATTACH '"+copied+"' AS other", "VACUUM INTO '"+copied+"'", "PRAGMA query_only = 0", "COPY orders TO STDOUT",
			"SELECT load_extension('x')", "SELECT $a(');DELETE FROM orders;--'", "SELECT * FROM pragma_optimize",
			"SELECT set_config('transaction_read_only', 'off', false)", `SELECT pg_catalog."pg_advisory_lock" /**/ (1)`,
			"SELECT E''\n'\\'', pg_advisory_lock(1) --'", "SELECT query_to_xml('SELECT 1', true, true, '')")
		if _, err := os.Stat(copied); err == nil {
			s.Error("a query made a file")
		}
		if s.postgres {
			s.exec("CREATE FUNCTION wipe() RETURNS void LANGUAGE sql AS 'DELETE FROM orders'; CREATE SEQUENCE tickets")
			s.refuses("query", "SELECT wipe()", "SELECT nextval('tickets')")
		}
	})
}

func TestRowAndByteLimits(t *testing.T) {
	bothDatabases(t, func(s *shop) {
		s.contains("query", endless+"SELECT i FROM n", `{"i":200}],"truncated":true`)
		s.contains("query", endless+"SELECT i FROM n LIMIT 200", `{"i":200}]}`)
		long := s.pick("hex(zeroblob(50000))", "repeat('0', 100000)")
		s.contains("query", "SELECT "+long, "cut here")
		s.contains("query", endless+"SELECT "+long+" FROM n", "only the first 15 rows")
		s.expect("query", "SELECT "+s.pick("zeroblob(5000000)", "repeat('0', 5000000)::bytea")+" AS b", `{"rows":[{"b":"(binary, more than 256 bytes)"}]}`)
		s.refuses("query", "SELECT "+s.pick("randomblob(900000000)", "repeat('0', 20000000)"))
	})
}

func TestTimeLimit(t *testing.T) {
	bothDatabases(t, func(s *shop) {
		s.open(sqltool.Config{DSN: s.dsn, SourceSettings: tool.SourceSettings{Timeout: 200 * time.Millisecond}})
		for _, tt := range [][2]string{
			{"query", "SELECT count(*) FROM n"},
			{"query", "SELECT i FROM n WHERE i < 3"},
			{"preview", "DELETE FROM orders WHERE id < (SELECT count(*) FROM n)"},
			{"execute", "DELETE FROM orders WHERE id < (SELECT count(*) FROM n)"},
		} {
			if _, err := s.use(tt[0], endless+tt[1], ""); !errors.Is(err, context.DeadlineExceeded) || !errors.Is(err, tool.ErrNotSent) {
				s.Errorf("%s gave %v", tt, err)
			}
		}
		s.open(sqltool.Config{DSN: s.dsn})
		s.expectUntouched()
	})
}

func TestMissingFileIsNotCreated(t *testing.T) {
	s, dir := &shop{T: t}, t.TempDir()
	s.open(sqltool.Config{DSN: "sqlite:./shop.db", Dir: dir})
	_, err := s.use("execute", "DELETE FROM orders", "")
	if files, _ := os.ReadDir(dir); s.tools.Health()[0].Err == nil || !errors.Is(err, tool.ErrNotSent) || len(files) > 0 {
		t.Fatalf("got %v and the files %v", err, files)
	}
	s.db = connect(t, "sqlite", filepath.Join(dir, "shop.db"))
	s.exec(shopTables)
	s.expectUntouched()
	if err := s.tools.Health()[0].Err; err != nil {
		t.Errorf("still reports %v", err)
	}
}

func TestFaultyConfig(t *testing.T) {
	for _, c := range []sqltool.Config{
		{}, {DSN: "mysql://ann:hunter2@db/shop"}, {DSN: "postgres://ann:hunter2%@db/shop"}, {DSN: "sqlite::memory:"}, {DSN: "sqlite:a.db?mode=rwc"},
		{DSN: "sqlite:a.db", MaxRows: -1},
		{DSN: "sqlite:a.db", SourceSettings: tool.SourceSettings{Levels: map[string]policy.Level{"*": tool.L1}}},
	} {
		if _, err := sqltool.New("shop", c); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v gave %v", c, err)
		}
	}
}
