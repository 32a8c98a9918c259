-- A call has one phase, and its payloads may be whole messages. Package upgrade converts the rows.

-- +goose Up
ALTER TABLE invocations
    ADD COLUMN phase text,
    ADD COLUMN input_message_size integer NOT NULL DEFAULT 0,
    ADD COLUMN output_message_size integer NOT NULL DEFAULT 0;

-- A node of the last release that is still running would misread the new rows. This makes it fail instead.
ALTER TABLE invocations RENAME COLUMN detail TO details;

UPDATE store_meta SET format = 2 WHERE format = 1;
