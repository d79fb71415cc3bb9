-- Format version 1. Times are milliseconds since 1970, and bodies are JSON.

CREATE TABLE runs (
    -- Its owner locks this byte of the lock file.
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    root BLOB NOT NULL,
    state_dir BLOB,
    model TEXT,
    -- Null from each start until the end is saved.
    status TEXT,
    reason TEXT NOT NULL DEFAULT '',
    owner TEXT NOT NULL DEFAULT '',
    started_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    steps INTEGER NOT NULL DEFAULT 0,
    changed_files INTEGER NOT NULL DEFAULT 0,
    usage TEXT NOT NULL DEFAULT '{}',
    task TEXT NOT NULL
);

CREATE TABLE events (
    seq INTEGER PRIMARY KEY,
    time INTEGER NOT NULL,
    run_id TEXT NOT NULL,
    kind TEXT NOT NULL,
    tool TEXT,
    rule TEXT,
    -- The approval ids of the grants that its call used, between spaces.
    grants TEXT NOT NULL,
    previous TEXT NOT NULL,
    hash TEXT NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX events_by_run ON events (run_id);

-- The last event, so that a missing end shows.
CREATE TABLE head (seq INTEGER NOT NULL, hash TEXT NOT NULL);
INSERT INTO head VALUES (0, '');

-- The events that asked and answered.
CREATE TABLE approvals (
    asked INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    answered INTEGER
);
CREATE INDEX waiting ON approvals (asked) WHERE answered IS NULL;

-- The conversation.
CREATE TABLE messages (
    run INTEGER NOT NULL,
    place INTEGER NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (run, place)
);

-- What else resumes a run.
CREATE TABLE slots (
    run INTEGER NOT NULL,
    name TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (run, name)
);

CREATE TABLE counters (
    name TEXT NOT NULL,
    labels TEXT NOT NULL,
    value REAL NOT NULL,
    PRIMARY KEY (name, labels)
) WITHOUT ROWID;
