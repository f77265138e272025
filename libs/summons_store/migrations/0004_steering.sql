-- Whoever changes a resource raises the version in the same commit. Rows are never updated, so
-- that a reader can keep those whose position it knows.
CREATE FUNCTION raise_config_version() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE config_version SET version = version + 1;
    RETURN NULL;
END $$;
CREATE TRIGGER resources_changed AFTER INSERT OR DELETE ON resources
    FOR EACH STATEMENT EXECUTE FUNCTION raise_config_version();

CREATE TABLE audit (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at timestamptz NOT NULL,
    actor text NOT NULL,
    action text NOT NULL,
    subject json NOT NULL,
    -- Empty when it was done.
    refused text NOT NULL,
    chat text NOT NULL
);

ALTER TABLE runs
    ADD root boolean NOT NULL DEFAULT false,
    ADD depth integer NOT NULL DEFAULT 0;
CREATE INDEX open_side_runs ON runs (conversation) WHERE state = 'open' AND side;

-- `visitor` is the thread on a chat link, whose visitors share a JID, and empty elsewhere.
CREATE TABLE pins (
    room text NOT NULL,
    chat text NOT NULL,
    visitor text NOT NULL,
    agent text NOT NULL DEFAULT '',
    -- Who pinned the agent: the pin is good while they could make it again.
    pinner text NOT NULL DEFAULT '',
    topic text NOT NULL DEFAULT '',
    PRIMARY KEY (room, chat, visitor)
);

-- The pinned topic that it last followed, and keeps while that topic's run is open.
ALTER TABLE conversations ADD pinned_topic text NOT NULL DEFAULT '';

-- The last /new: no later session reads what came before it.
CREATE TABLE fresh_starts (
    conversation text NOT NULL,
    topic text NOT NULL,
    position bigint NOT NULL,
    message text NOT NULL,
    PRIMARY KEY (conversation, topic)
);
