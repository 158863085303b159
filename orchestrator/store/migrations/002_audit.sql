-- A line that begins with a database's name runs on that database only.

-- An append sets stale to 1. Sealing makes it 2, and indexing then makes it 0.
ALTER TABLE sessions ADD COLUMN sealed_seq BIGINT NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN indexed_seq BIGINT NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN erased_seq BIGINT NOT NULL DEFAULT 0; -- retention has erased up to here
CREATE INDEX sessions_unindexed ON sessions (id) WHERE stale = 2;

CREATE TABLE checkpoints (
  number    BIGINT PRIMARY KEY,
  body      TEXT NOT NULL,
  signature TEXT NOT NULL
);

-- Every call, message and change, in the order of time. An entry says where in the log it is.
CREATE TABLE entries (
  -- sqlite: id INTEGER PRIMARY KEY,
  -- postgres: id BIGINT PRIMARY KEY,
  kind       TEXT NOT NULL,
  session_id COLLATED NOT NULL,
  seq        BIGINT NOT NULL,
  last_seq   BIGINT NOT NULL,
  call_id    COLLATED NOT NULL,
  tool       COLLATED NOT NULL,
  -- what a call adds to tallies
  held       BIGINT NOT NULL,
  decided    BIGINT NOT NULL,
  edited     BIGINT NOT NULL,
  rejected   BIGINT NOT NULL,
  waited     BIGINT NOT NULL
);
CREATE UNIQUE INDEX entries_by_place ON entries (session_id, seq);
CREATE INDEX entries_by_kind ON entries (kind, id);

-- What each entry can be found by. rowid is the entry's id.
-- sqlite: CREATE VIRTUAL TABLE words USING fts5(terms, content='', contentless_delete=1, detail=none, tokenize='ascii');
-- postgres: CREATE TABLE words (rowid BIGINT PRIMARY KEY, terms TEXT[] COLLATE "C" NOT NULL);
-- postgres: CREATE INDEX words_by_term ON words USING GIN (terms);

CREATE TABLE tallies (
  day      BIGINT NOT NULL,
  tool     COLLATED NOT NULL,
  calls    BIGINT NOT NULL,
  held     BIGINT NOT NULL,
  decided  BIGINT NOT NULL,
  edited   BIGINT NOT NULL,
  rejected BIGINT NOT NULL,
  waited   BIGINT NOT NULL,
  PRIMARY KEY (day, tool)
);
