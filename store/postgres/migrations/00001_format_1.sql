-- Tables that the store package declares are made from their declarations (tables.go).
-- These are the ones that every call writes.

-- +goose Up
CREATE TABLE store_meta (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    format   integer NOT NULL,
    -- Replaced by every change of authority, so that nodes know when their caches are stale.
    epoch    uuid NOT NULL DEFAULT gen_random_uuid()
);
INSERT INTO store_meta (format) VALUES (1);

CREATE TABLE invocations (
    id            uuid PRIMARY KEY,
    target        uuid NOT NULL,
    caller        uuid NOT NULL,
    capability_id uuid NOT NULL,
    grant_id      uuid,
    status        text COLLATE "C" NOT NULL
                  CHECK (status IN ('pending', 'in_progress', 'succeeded', 'failed', 'rejected', 'timeout')),
    push          boolean NOT NULL,
    deliveries    integer NOT NULL,
    lease_id      uuid,
    lease_secs    integer NOT NULL,
    lease_until   timestamptz,
    created_at    timestamptz NOT NULL,
    claimed_at    timestamptz,
    ended_at      timestamptz,
    deadline      timestamptz,
    input_id      uuid,
    input_size    integer NOT NULL,
    input_sha256  bytea,
    output_id     uuid,
    output_size   integer NOT NULL,
    output_sha256 bytea,
    salt          bytea,
    detail        json,
    ready         boolean NOT NULL,
    due_at        timestamptz
) WITH (autovacuum_vacuum_scale_factor = 0.01);
CREATE INDEX invocations_by_target ON invocations (target, status, id);
CREATE INDEX invocations_by_caller ON invocations (caller, status, id);
CREATE INDEX invocations_ready ON invocations (target, id) WHERE ready;
CREATE INDEX invocations_to_push ON invocations (target) WHERE ready AND push;
CREATE INDEX invocations_due ON invocations (due_at) WHERE due_at IS NOT NULL;

-- Counting the rows instead would make each call cost as much as the backlog before it.
CREATE TABLE backlogs (
    target uuid NOT NULL,
    caller uuid NOT NULL,
    calls  integer NOT NULL,
    PRIMARY KEY (target, caller)
) WITH (fillfactor = 50);

-- bytea, because jsonb rewrites numbers and refuses \u0000.
CREATE TABLE payloads (
    id   uuid PRIMARY KEY,
    body bytea NOT NULL
);

CREATE TABLE audit (
    id           uuid PRIMARY KEY,
    at           timestamptz NOT NULL,
    action       text COLLATE "C" NOT NULL,
    actor_user   uuid,
    actor_agent  uuid,
    account      uuid,
    peer_account uuid,
    resource_id  uuid,
    target_id    uuid,
    summary      text NOT NULL,
    digest       bytea,
    metadata     json
);
CREATE INDEX audit_by_account ON audit (account, action, id);
CREATE INDEX audit_by_peer_account ON audit (peer_account, action, id) WHERE peer_account IS NOT NULL;

-- The entries that wait to be sealed. A flag on the entry would rewrite its row and its indexes.
CREATE TABLE audit_unsealed (
    id uuid PRIMARY KEY
) WITH (vacuum_truncate = false); -- truncating takes a lock that every call would wait for
