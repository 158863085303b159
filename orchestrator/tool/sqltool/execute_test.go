package sqltool_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

func TestPreviewShowsRowsAndChangesNothing(t *testing.T) {
	bothDatabases(t, func(s *shop) {
		const moved = `{"rows_affected":1,"before":[{"id":1,"city":"Lyon"}],"after":[{"id":1,"city":"Nice"}]}`
		for statement, want := range map[string]string{
			"update orders set city = 'Nice' where id = 1 or id = 7; -- why":                                   moved,
			`UPDATE "orders" AS o SET city = 'Nice' WHERE o.id = 1 RETURNING id`:                               moved,
			"WITH c AS (SELECT 1 AS n, 'Nice' AS name) UPDATE orders SET city = c.name FROM c WHERE c.n = id":  moved,
			"UPDATE orders SET city = CASE WHEN city IS DISTINCT FROM 'x' THEN 'Nice' END WHERE orders.id = 1": moved,
			"UPDATE orders SET id = 5 WHERE id = 1":                                                            `{"rows_affected":1,"before":[{"id":1,"city":"Lyon"}],"after":[{"id":5,"city":"Lyon"}]}`,
			"UPDATE items SET name = 'tea'":                                                                    s.pick(`{"rows_affected":2,"before":[{"order_id":2,"name":"tea"},{"order_id":2,"name":"cup"}],`, `{"rows_affected":2,"before":[{"order_id":2,"name":"cup"},{"order_id":2,"name":"tea"}],`) + `"after":[{"order_id":2,"name":"tea"},{"order_id":2,"name":"tea"}]}`,
			"DELETE FROM orders WHERE id = 2":                                                                  `{"rows_affected":1,"indirect_changes":2,"before":[{"id":2,"city":"Lyon"}],"after":[]}`,
			"DELETE FROM orders WHERE id = 7":                                                                  `{"rows_affected":0,"before":[],"after":[]}`,
			"INSERT INTO orders(id, city) VALUES (9007199254740995, 'a;b')":                                    `{"rows_affected":1,"before":[],"after":[{"id":9007199254740995,"city":"a;b"}]}`,
		} {
			s.expect("preview", statement, want)
		}
		s.contains("preview", "DELETE FROM items", `"name":"cup"`)
		s.expectUntouched()
		s.exec("DELETE FROM items") // nothing is still locked
	})
}

func TestPreviewOfManyRowsIsASample(t *testing.T) {
	bothDatabases(t, func(s *shop) {
		s.exec(endless + "INSERT INTO orders SELECT i + 100, 'Oslo' FROM n LIMIT 5000")
		got, err := s.use("preview", "UPDATE orders SET city = 'Bergen' WHERE city = 'Oslo'", "")
		if !strings.HasPrefix(got, `{"rows_affected":5000,"before":[{"id":101,`) || strings.Count(got, "Bergen") != 10 {
			s.Errorf("got %s, %v", got, err)
		}
	})
}

func TestPreviewMasksWhatWillDiffer(t *testing.T) {
	bothDatabases(t, func(s *shop) {
		s.exec("CREATE TABLE notes(id " + s.pick("integer", "serial") + " PRIMARY KEY, body text, at timestamp(0) DEFAULT CURRENT_TIMESTAMP, luck float)")
		s.expect("preview", "INSERT INTO notes(body, luck) VALUES ('hi', random())",
			`{"rows_affected":1,"before":[],"after":[{"id":"(set when it runs)","body":"hi","at":"(set when it runs)","luck":"(set when it runs)"}]}`)
	})
}

func TestPreviewOfUnusualTables(t *testing.T) {
	bothDatabases(t, func(s *shop) {
		if s.postgres {
			s.exec("CREATE VIEW lyon AS SELECT * FROM orders WHERE city = 'Lyon'")
			s.contains("preview", "UPDATE public.lyon SET city = 'Nice'", `{"rows_affected":2,"before":[],"after":[],"note":"No sample`)
			s.contains("preview", "WITH orders AS (SELECT tableoid, ctid, 'x' FROM orders) UPDATE orders SET city = 'Nice'", `"note":"No sample`)
			s.contains("preview", "DELETE FROM ONLY public.orders o USING items i WHERE i.order_id = o.id", `"before":[{"id":2,`)
			s.contains("preview", "INSERT INTO orders VALUES (1, 'Nice') ON CONFLICT (id) DO UPDATE SET city = excluded.city", "overwritten")
			return
		}
		s.exec(`CREATE TABLE sums(a, twice AS (a * 2), b); INSERT INTO sums VALUES (1, 'x'); CREATE VIRTUAL TABLE notes USING fts5(body);
			CREATE TABLE tags(name text PRIMARY KEY) WITHOUT ROWID`)
		s.contains("preview", "UPDATE sums SET a = 5", `{"rows_affected":1,"before":[],"after":[],"note":"No sample`)
		s.contains("preview", "INSERT INTO notes VALUES ('tea')", `"rows_affected":1,`)
		s.contains("preview", "INSERT INTO tags VALUES ('new')", `"after":[{"name":"new"}]`)
		s.contains("preview", "REPLACE INTO orders VALUES (1, 'Nice')", `"before":[{"id":1,"city":"Lyon"}],"after":[{"id":1,"city":"Nice"}]`)
	})
}

func TestExecuteTakesOneWrite(t *testing.T) {
	bothDatabases(t, func(s *shop) {
		for _, name := range []string{"preview", "execute"} {
			s.refuses(name, "SELECT 1", "DROP TABLE items", "TRUNCATE orders CASCADE", "COMMIT", "PRAGMA foreign_keys = 0",
				"DELETE FROM orders; COMMIT", "DELETE FROM orders -- x\n; DROP TABLE items",
				"WITH x AS (DELETE FROM orders RETURNING id) DELETE FROM items",
				"WITH x AS (UPDATE orders SET city = '' RETURNING id) DELETE FROM items",
				"INSERT OR ROLLBACK INTO orders VALUES (5, 'a'), (1, 'b')", "INSERT OR FAIL INTO orders VALUES (5, 'a'), (1, 'b')",
				"UPDATE sqlite_schema SET sql = ''", "INSERT INTO items VALUES (77, 'orphan')", "DELETE FROM orders RETURNING nothing_like_it")
		}
	})
}

func TestExecuteCommitsOnlyTheApprovedCount(t *testing.T) {
	bothDatabases(t, func(s *shop) {
		const move = "UPDATE orders SET city = 'Nice' WHERE city = 'Lyon'"
		approved, _ := s.use("preview", move, "")
		s.exec("INSERT INTO orders VALUES (3, 'Lyon')")
		if _, err := s.use("execute", move, approved); !errors.Is(err, tool.ErrNotSent) || !strings.Contains(err.Error(), "3 rows, not the 2") {
			s.Errorf("got %v", err)
		}
		s.exec("DELETE FROM orders WHERE id = 3")
		s.expectUntouched()
		if got, err := s.use("execute", move, approved); got != `{"rows_affected":2}` {
			s.Errorf("got %s, %v", got, err)
		}
		s.expect("execute", "DELETE FROM orders WHERE id = 1 RETURNING city", `{"rows_affected":1,"rows":[{"city":"Nice"}]}`)
		s.contains("execute", endless+"INSERT INTO items SELECT 2, 'x' FROM n LIMIT 300 RETURNING name", `{"rows_affected":300,`)
		s.expect("query", "SELECT count(*) AS n FROM items", `{"rows":[{"n":302}]}`)
	})
}
