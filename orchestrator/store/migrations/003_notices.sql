-- Notices that have yet to be delivered. A row names a call and holds none of its content.
CREATE TABLE notices (
  target    COLLATED NOT NULL,
  call_id   COLLATED NOT NULL,
  occasion  COLLATED NOT NULL,
  seq       BIGINT NOT NULL,              -- the call's last event at that time
  first_seq BIGINT NOT NULL,
  due       BIGINT NOT NULL,              -- the next attempt, or the end of a node's lease
  attempts  INTEGER NOT NULL DEFAULT 0,
  PRIMARY KEY (target, call_id, occasion, seq)
);
CREATE INDEX notices_by_due ON notices (target, due);
