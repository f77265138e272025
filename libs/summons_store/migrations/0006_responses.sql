-- Only a response's own lane writes these tables, so its rows here need no compare-and-set.

-- Where a chat has no threads, the chat is the thread, and several responses may share it.
CREATE TABLE response_threads (
    conversation text NOT NULL REFERENCES conversations,
    response text NOT NULL,
    kind text NOT NULL,
    channel text NOT NULL,  -- as it was configured then
    opened_at timestamptz NOT NULL,
    PRIMARY KEY (conversation, response)
);
CREATE INDEX common_threads ON response_threads (response, kind, opened_at) WHERE kind <> 'own';
CREATE INDEX unopened_conversations ON conversations (room, chat) WHERE thread LIKE 'unopened:%';
-- Since when the platform may have the thread that this post opens. Null while it surely has not.
ALTER TABLE posts ADD COLUMN opening_since timestamptz;

CREATE TABLE alerts (
    response text NOT NULL,
    key text NOT NULL,
    status text NOT NULL,
    news text NOT NULL,
    update_news text NOT NULL,
    body_digest text NOT NULL,
    fired_at timestamptz,
    conversation text,
    told text,
    turns integer NOT NULL,
    turns_since timestamptz,
    PRIMARY KEY (response, key)
) WITH (fillfactor = 80);

CREATE TABLE deliveries (
    response text NOT NULL,
    id text NOT NULL,
    position bigint GENERATED ALWAYS AS IDENTITY,
    received_at timestamptz NOT NULL,
    status text NOT NULL,
    title text NOT NULL,
    key text NOT NULL,
    event text NOT NULL,
    fate text NOT NULL,
    rule text NOT NULL,
    run text,
    requests integer NOT NULL,
    -- The conversation where it has yet to be listed, and what to show there.
    owed_to text,
    card json,
    PRIMARY KEY (response, id)
);
-- Neither starts with `response`: a plan made while the table is small would use it in place of the
-- primary key, and then read a whole storm for each of its alerts.
CREATE INDEX deliveries_in_order ON deliveries (position);
CREATE INDEX deliveries_owed ON deliveries (owed_to, position) WHERE owed_to IS NOT NULL;

-- Of the requests received, those that joined from a webhook or a schedule, not from a person.
ALTER TABLE runs ADD COLUMN relayed integer NOT NULL DEFAULT 0;
CREATE INDEX open_runs_by_origin ON runs (origin) WHERE outcome IS NULL;
