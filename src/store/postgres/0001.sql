CREATE TABLE guide_keys (
    name   text PRIMARY KEY,
    secret text NOT NULL
);

-- `config` is the text of a config.yaml. `revision` is new at each change to it or to a document.
-- It is random, so that after a restore no replica takes an old one for the one that it has cached.
CREATE TABLE guide_tenants (
    name     text PRIMARY KEY,
    revision bigint NOT NULL DEFAULT 0,
    config   text NOT NULL DEFAULT ''
);

CREATE TABLE guide_documents (
    tenant      text NOT NULL REFERENCES guide_tenants ON DELETE CASCADE,
    category    text COLLATE "C" NOT NULL,
    name        text COLLATE "C" NOT NULL,
    source      text NOT NULL,
    source_type text NOT NULL,
    content     text NOT NULL,
    metadata    text,
    mtime       double precision,
    created_at  text NOT NULL,
    updated_at  text NOT NULL
);
-- Under the C collation `lower` folds only ASCII, as SQLite's NOCASE does.
CREATE UNIQUE INDEX ON guide_documents (tenant, lower(category), lower(name));

-- `id_hash` is the SHA-256 of the session id; it is null until the bind succeeds.
CREATE TABLE guide_interactions (
    handle     bigint PRIMARY KEY,
    version    bigint NOT NULL,
    id_hash    text UNIQUE,
    connection bigint UNIQUE,
    tenant     text NOT NULL,
    caller     text NOT NULL,
    due        bigint,
    state      text NOT NULL
);
CREATE INDEX ON guide_interactions (tenant, caller);
CREATE INDEX ON guide_interactions (due);

-- What a handshake-era client said in `initialize`, so that any replica can serve it.
CREATE TABLE guide_handshakes (
    id_hash    text PRIMARY KEY,
    connection bigint NOT NULL,
    greeting   text NOT NULL,
    seen       bigint NOT NULL
);
