-- Money is in fen, a hundredth of a yuan. Days are UTC.

CREATE TABLE customers (
  id   INTEGER PRIMARY KEY,
  name TEXT NOT NULL
) STRICT;

CREATE TABLE orders (
  id       INTEGER PRIMARY KEY,
  customer INTEGER NOT NULL REFERENCES customers,
  item     TEXT NOT NULL,
  status   TEXT NOT NULL CHECK (status IN ('paid', 'shipped', 'delivered', 'refunded', 'cancelled')),
  address  TEXT NOT NULL
) STRICT;

CREATE TABLE payments (
  order_id INTEGER NOT NULL REFERENCES orders,
  amount   INTEGER NOT NULL, -- negative for a refund
  day      TEXT NOT NULL DEFAULT (date()),
  reason   TEXT NOT NULL DEFAULT ''
) STRICT;
CREATE INDEX payments_by_order ON payments (order_id);

CREATE TABLE accounts (
  name    TEXT PRIMARY KEY,
  balance INTEGER NOT NULL CHECK (balance >= 0)
) STRICT;

CREATE TABLE staff (
  name       TEXT PRIMARY KEY COLLATE NOCASE,
  permission TEXT NOT NULL
) STRICT;

CREATE TABLE articles (
  title    TEXT NOT NULL,
  text     TEXT NOT NULL,
  keywords TEXT NOT NULL -- a JSON list
) STRICT;

CREATE TABLE drafts (
  id    INTEGER PRIMARY KEY AUTOINCREMENT, -- never reused, so an old Undo cannot hit a new draft
  owner TEXT NOT NULL,
  text  TEXT NOT NULL
) STRICT;

CREATE TABLE favourites (
  owner    TEXT NOT NULL,
  order_id INTEGER NOT NULL REFERENCES orders ON DELETE CASCADE,
  PRIMARY KEY (owner, order_id)
) STRICT;

-- The result of every write, by call id.
CREATE TABLE calls (
  id     TEXT PRIMARY KEY,
  result TEXT NOT NULL
) STRICT;
