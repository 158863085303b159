package sqltool

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	readVerbs  = []string{"select", "values", "table"}
	writeVerbs = []string{"insert", "update", "delete", "replace"}
	allVerbs   = slices.Concat(readVerbs, writeVerbs, []string{"merge"})

	// PostgreSQL lets these functions act where no rollback reaches, or run SQL that is given as text.
	untransactional = regexp.MustCompile(`^(set_config|setval|dblink\w*|lo_(import|export)|(query|cursor)_to_xml\w*|ts_(stat|rewrite)|` +
		`pg_(terminate_backend|cancel_backend|reload_conf|rotate_logfile\w*|promote|switch_wal|log_\w+|(try_)?advisory_\w+|stat_\w*reset\w*|` +
		`read_\w*file\w*|ls_\w+|stat_file|file_\w+|backup_\w+|(start|stop)_backup|wal_replay_\w+|logical_\w+|replication_(origin|slot)_\w+|` +
		`(create|copy|drop)_\w*(slot|restore_point)))$`)
)

// A statement is exactly one statement of the kind that its tool takes.
type statement struct {
	sql    string
	tokens []token
	verb   int // the position in tokens of SELECT, UPDATE or the like, past any WITH
}

// parse gives early, clear refusals. That a query only reads is enforced by its connection.
func (d dialect) parse(sql string, writes bool) (statement, error) {
	sql = strings.TrimPrefix(sql, "\uFEFF")
	tokens, err := d.tokens(sql)
	if err != nil {
		return statement{}, err
	}
	for len(tokens) > 0 && tokens[len(tokens)-1].lower == ";" {
		tokens = tokens[:len(tokens)-1]
	}
	if len(tokens) == 0 || slices.ContainsFunc(tokens, func(t token) bool { return t.lower == ";" }) {
		return statement{}, errors.New("sql must hold exactly one statement; make a call for each")
	}
	s := statement{sql: sql, tokens: tokens}
	s.verb = s.mainVerb()
	switch verb := s.word(s.verb); {
	case writes && !slices.Contains(writeVerbs, verb):
		return s, errors.New("execute takes an INSERT, UPDATE or DELETE and nothing else; read with the query tool")
	case !writes && !slices.Contains(readVerbs, verb):
		return s, errors.New("query takes a SELECT and nothing else; the schema tool lists tables, and the execute tool changes rows")
	case s.writesInWith():
		return s, errors.New("a WITH clause may only read; make each change a call of its own to the execute tool")
	case d.postgres:
		return s, s.checkFunctions()
	}
	return s, nil
}

// word returns the token at i in lower case, or "" if there is none.
func (s statement) word(i int) string {
	if i < 0 || i >= len(s.tokens) {
		return ""
	}
	return s.tokens[i].lower
}

// span returns the text from token from up to, and without, token to.
func (s statement) span(from, to int) string {
	if from >= to {
		return ""
	}
	return s.sql[s.tokens[from].start:s.tokens[to-1].end]
}

// text is the statement without the comments and semicolons around it.
func (s statement) text() string { return s.span(0, len(s.tokens)) }

// clause finds a keyword outside all parentheses, from token from on. Failing that it returns the end.
func (s statement) clause(keyword string, from int) int {
	for i := from; i < len(s.tokens); i++ {
		// IS DISTINCT FROM is an operator, and what follows a dot is a name.
		if s.tokens[i].depth == 0 && s.word(i) == keyword && s.word(i-1) != "distinct" && s.word(i-1) != "." {
			return i
		}
	}
	return len(s.tokens)
}

func (s statement) mainVerb() int {
	first := 0
	for s.word(first) == "(" {
		first++
	}
	if s.word(first) != "with" {
		return first
	}
	for i := first + 1; i < len(s.tokens); i++ {
		outside := s.tokens[i].depth == s.tokens[first].depth
		named := slices.Contains([]string{"with", "recursive", ","}, s.word(i-1))
		switch {
		case outside && !named && slices.Contains(allVerbs, s.word(i)):
			return i
		case outside && s.word(i) == "(" && s.word(i-1) == ")":
			return i + 1
		}
	}
	return -1
}

// writesInWith finds changes that the count of rows would leave out.
func (s statement) writesInWith() bool {
	for i, t := range s.tokens {
		if t.depth == 0 || s.word(i-1) != "(" && s.word(i-1) != ")" {
			continue
		}
		switch next := s.word(i + 1); t.lower {
		case "insert", "merge":
			if next == "into" {
				return true
			}
		case "delete":
			if next == "from" {
				return true
			}
		case "update":
			if slices.ContainsFunc(s.tokens[i:min(i+12, len(s.tokens))], func(t token) bool { return t.lower == "set" }) {
				return true
			}
		}
	}
	return false
}

func (s statement) checkFunctions() error {
	for i, t := range s.tokens {
		if t.lower == "u" && s.word(i+1) == "&" && strings.HasPrefix(s.word(i+2), `"`) {
			return errors.New(`a name is written with U&"…" escapes; write it plainly`)
		}
		// The second part would inherit the escapes, and so end where the lexer does not expect.
		if strings.HasPrefix(t.lower, "e'") && strings.HasPrefix(s.word(i+1), "'") {
			return errors.New("an E'…' string is continued in a second one; write it as one")
		}
		// PostgreSQL also reads (argument).name as a call.
		called := s.word(i+1) == "(" || s.word(i-1) == "."
		if name := strings.Trim(t.lower, `"`); called && untransactional.MatchString(name) {
			return fmt.Errorf("%s can act outside the transaction, so it is not allowed here; leave it out", name)
		}
	}
	return nil
}
