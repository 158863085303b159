package sqltool_test

import (
	"context"
	"crypto/rand"
	"database/sql"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/orchestrator/tool/sqltool"
)

const (
	shopTables = `CREATE TABLE orders(id bigint PRIMARY KEY, city text);
		CREATE TABLE items(order_id bigint REFERENCES orders ON DELETE CASCADE, name text);
		INSERT INTO orders VALUES (1, 'Lyon'), (2, 'Lyon'), (9007199254740993, '成都');
		INSERT INTO items VALUES (2, 'tea'), (2, 'cup')`
	untouched = `{"rows":[{"city":"Lyon"},{"city":"Lyon"},{"city":"成都"}]}`
)

type shop struct {
	*testing.T
	tools    *tool.Registry
	db       *sql.DB
	dsn      string
	postgres bool
}

func bothDatabases(t *testing.T, test func(*shop)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { t.Parallel(); test(sqliteShop(t)) })
	t.Run("postgres", func(t *testing.T) { t.Parallel(); test(postgresShop(t)) })
}

func connect(t *testing.T, driver, dsn string) *sql.DB {
	db, err := sql.Open(driver, dsn)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}

func sqliteShop(t *testing.T) *shop {
	file := filepath.Join(t.TempDir(), "商店 #1.db")
	return (&shop{T: t, db: connect(t, "sqlite", file), dsn: "sqlite:" + file}).stocked()
}

func postgresShop(t *testing.T) *shop {
	server, err := url.Parse(os.Getenv("POSTGRES"))
	if err != nil || server.Scheme == "" {
		t.Skip("set POSTGRES to a server's URL, such as postgres://postgres@127.0.0.1:5432")
	}
	admin := &shop{T: t, db: connect(t, "pgx", server.String())}
	name := "sqltool_" + strings.ToLower(rand.Text())
	admin.exec("CREATE DATABASE " + name)
	t.Cleanup(func() { admin.exec("DROP DATABASE " + name + " WITH (FORCE)") })
	server.Path = name
	return (&shop{T: t, db: connect(t, "pgx", server.String()), dsn: server.String(), postgres: true}).stocked()
}

func (s *shop) stocked() *shop {
	s.exec(shopTables)
	s.open(sqltool.Config{DSN: s.dsn})
	return s
}

func (s *shop) open(c sqltool.Config) {
	source, err := sqltool.New("shop", c)
	if err != nil {
		s.Fatal(err)
	}
	s.tools = &tool.Registry{}
	s.tools.Open(s.Context(), "shop", source)
}

func (s *shop) exec(script string) {
	s.Helper()
	if _, err := s.db.Exec(script); err != nil {
		s.Fatal(err)
	}
}

func (s *shop) pick(sqlite, postgres string) string {
	if s.postgres {
		return postgres
	}
	return sqlite
}

// use runs a tool, or previews execute, as the orchestrator would.
func (s *shop) use(name, statement, approved string) (string, error) {
	t := s.tools.Tools().Get("shop_" + strings.Replace(name, "preview", "execute", 1))
	given := map[string]string{"sql": statement}
	if name == "schema" {
		given = map[string]string{"table": statement}
	}
	args, err := t.Accept(tool.JSON(given), policy.User{})
	if err != nil {
		return "", err
	}
	handler := t.Run
	if name == "preview" {
		handler = t.Preview
	}
	ctx, cancel := context.WithTimeout(s.Context(), t.Timeout)
	defer cancel()
	result, err := handler(ctx, tool.Call{Arguments: args, Preview: []byte(approved)})
	return string(result), err
}

func (s *shop) expect(name, statement, want string) {
	s.Helper()
	if got, err := s.use(name, statement, ""); got != want || err != nil {
		s.Errorf("%s\n got %.600s, %v\nwant %s", statement, got, err, want)
	}
}

func (s *shop) contains(name, statement, part string) {
	s.Helper()
	if got, err := s.use(name, statement, ""); !strings.Contains(got, part) || err != nil {
		s.Errorf("%s\n got %.600s, %v\nwant %s in it", statement, got, err, part)
	}
}

func (s *shop) refuses(name string, statements ...string) {
	s.Helper()
	for _, statement := range statements {
		if got, err := s.use(name, statement, ""); err == nil {
			s.Errorf("%s took %q and gave %.200s", name, statement, got)
		}
	}
	s.expectUntouched()
}

func (s *shop) expectUntouched() {
	s.Helper()
	s.expect("query", "SELECT city FROM orders ORDER BY id", untouched)
}
