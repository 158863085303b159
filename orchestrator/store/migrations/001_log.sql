-- Times are Unix milliseconds. BLOB, SERIAL_KEY and COLLATED are spelled out per database.

CREATE TABLE users (
  name          COLLATED PRIMARY KEY,
  role          TEXT NOT NULL,            -- empty: disabled
  group_names   TEXT NOT NULL,            -- a JSON list
  email         TEXT NOT NULL,
  password_hash TEXT NOT NULL DEFAULT '',
  external_id   TEXT UNIQUE,              -- who vouches for the account, and for whom
  created       BIGINT NOT NULL
);

CREATE TABLE credentials (
  hash      COLLATED PRIMARY KEY,         -- of the secret
  kind      TEXT NOT NULL,
  user_name COLLATED NOT NULL,
  label     TEXT NOT NULL,
  created   BIGINT NOT NULL,
  expires   BIGINT NOT NULL               -- 0: never
);
CREATE INDEX credentials_by_user ON credentials (user_name);

CREATE TABLE settings (
  name  COLLATED PRIMARY KEY,
  value TEXT NOT NULL
);

CREATE TABLE sessions (
  id        COLLATED PRIMARY KEY,
  owner     COLLATED NOT NULL,
  title     TEXT NOT NULL DEFAULT '',
  active    BIGINT NOT NULL DEFAULT 0,    -- 0 until its owner has spoken
  seq       BIGINT NOT NULL DEFAULT 0,
  hash      BLOB,
  floor_seq BIGINT NOT NULL DEFAULT 0,
  deleted   INTEGER NOT NULL DEFAULT 0,
  node      INTEGER,                      -- set while it has work in flight
  stale     INTEGER NOT NULL DEFAULT 0    -- 1: appended to; 2: sealed since; 0: indexed too
);
CREATE INDEX sessions_by_owner ON sessions (owner, active) WHERE active > 0;
CREATE INDEX sessions_working ON sessions (node) WHERE node IS NOT NULL;
CREATE INDEX sessions_stale ON sessions (id) WHERE stale = 1;

-- type, call_id, client_id and replaces repeat parts of body, for look-ups.
CREATE TABLE events (
  session_id  COLLATED NOT NULL,
  seq         BIGINT NOT NULL,
  type        TEXT NOT NULL,
  call_id     COLLATED,
  client_id   COLLATED,
  replaces    BIGINT,
  hash        BLOB NOT NULL,              -- the chain up to here
  erased_hash BLOB,                       -- the hash of the content, once that is erased
  body        TEXT NOT NULL,
  private     TEXT,
  PRIMARY KEY (session_id, seq)
);
CREATE INDEX events_by_client_id ON events (session_id, client_id) WHERE client_id IS NOT NULL;

CREATE TABLE definitions (
  hash COLLATED PRIMARY KEY,
  body TEXT NOT NULL
);

CREATE TABLE attachments (
  session_id COLLATED NOT NULL,
  id         COLLATED NOT NULL,
  name       TEXT NOT NULL,
  media_type TEXT NOT NULL,
  created    BIGINT NOT NULL,
  content    BLOB NOT NULL,
  PRIMARY KEY (session_id, id)
);

-- Calls that wait for a decision, or for someone to record an unknown outcome.
CREATE TABLE queue (
  call_id   COLLATED PRIMARY KEY,
  status    TEXT NOT NULL,
  due       BIGINT NOT NULL,              -- when it expires, or when it became unknown
  requester COLLATED NOT NULL,
  tool      TEXT NOT NULL,
  approvers TEXT NOT NULL,                -- names, each between newlines
  barred    COLLATED NOT NULL,            -- the requester, if the rule excludes them
  confirms  TEXT NOT NULL,                -- as approvers
  first_seq BIGINT NOT NULL,
  last_seq  BIGINT NOT NULL
);
CREATE INDEX queue_by_due ON queue (status, due, call_id);
CREATE INDEX queue_by_requester ON queue (requester, status);

CREATE TABLE grants (
  id         COLLATED PRIMARY KEY,        -- the call at which it was given
  session_id COLLATED NOT NULL,
  requester  COLLATED NOT NULL,
  granted_by COLLATED NOT NULL,
  rule       TEXT NOT NULL,
  expires    BIGINT NOT NULL
);
CREATE INDEX grants_by_session ON grants (session_id);

CREATE TABLE token_use (
  user_name COLLATED PRIMARY KEY,
  day       BIGINT NOT NULL,
  tokens    BIGINT NOT NULL
);

-- The next two are used only among several nodes.
CREATE TABLE pages (
  session_id COLLATED NOT NULL,
  id         COLLATED NOT NULL,
  node       INTEGER NOT NULL,
  used       BIGINT NOT NULL,
  functions  TEXT NOT NULL,
  PRIMARY KEY (session_id, id)
);

CREATE TABLE mail (
  id   SERIAL_KEY,
  node INTEGER NOT NULL,
  body BLOB NOT NULL
);

INSERT INTO sessions (id, owner) VALUES ('administration', '');
INSERT INTO settings (name, value) VALUES ('access_epoch', '');
