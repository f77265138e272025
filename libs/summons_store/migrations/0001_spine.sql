-- Every state and kind here is listed once, as a Literal beside the queries that use it.
-- What people and models wrote is `json`, which unlike `text` and `jsonb` can hold a NUL.

CREATE FUNCTION must(holds boolean) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF NOT holds THEN
        RAISE serialization_failure USING MESSAGE = 'the state changed meanwhile';
    END IF;
    RETURN true;
END $$;

-- One row, raised by each change to resources, so that any query can tell a stale copy.
CREATE TABLE config_version (version bigint NOT NULL);
INSERT INTO config_version VALUES (0);

CREATE TABLE resources (
    kind text NOT NULL,
    name text NOT NULL,
    source text NOT NULL,
    position bigint GENERATED ALWAYS AS IDENTITY,
    sealed bytea NOT NULL,
    PRIMARY KEY (kind, name, source)
);

CREATE TABLE leases (
    name text PRIMARY KEY,
    epoch bigint NOT NULL
);

CREATE TABLE outbox (
    id text PRIMARY KEY,
    position bigint GENERATED ALWAYS AS IDENTITY,
    envelopes bytea NOT NULL,
    written_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE parked (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    subject text NOT NULL,
    key text NOT NULL,
    body bytea NOT NULL,
    reason text NOT NULL,
    parked_at timestamptz NOT NULL
);

-- How far each room's adapter has read.
CREATE TABLE cursors (
    room text NOT NULL,
    name text NOT NULL,
    value text NOT NULL,
    PRIMARY KEY (room, name)
);

-- `room` is empty, here and below, for chat links and hooks.
CREATE TABLE chats (
    room text NOT NULL,
    jid text NOT NULL,
    former_jids text[] NOT NULL DEFAULT '{}',
    former_channels text[] NOT NULL DEFAULT '{}',
    PRIMARY KEY (room, jid)
);

CREATE TABLE conversations (
    id text PRIMARY KEY,
    platform text NOT NULL,
    room text NOT NULL,
    chat text NOT NULL,
    thread text NOT NULL,
    UNIQUE (room, chat, thread)
);

CREATE TABLE sessions (
    id text PRIMARY KEY,
    conversation text NOT NULL REFERENCES conversations,
    agent text NOT NULL,
    topic text NOT NULL,
    side boolean NOT NULL,
    audience text NOT NULL,
    -- The last message that the agent was given: by our numbering, and by the platform's id.
    read_position bigint NOT NULL DEFAULT 0,
    read_message text NOT NULL DEFAULT '',
    -- The history is steps first_step to steps - 1. Compaction moves first_step.
    first_step integer NOT NULL DEFAULT 0,
    steps integer NOT NULL DEFAULT 0,
    ended_at timestamptz
);
CREATE UNIQUE INDEX one_live_session ON sessions (conversation, agent, topic)
    WHERE ended_at IS NULL AND NOT side;

CREATE TABLE runs (
    id text PRIMARY KEY,
    session text NOT NULL REFERENCES sessions,
    conversation text NOT NULL REFERENCES conversations,
    shard smallint NOT NULL,
    topic text NOT NULL,
    side boolean NOT NULL,
    agent text NOT NULL,
    target text,
    branch text,
    origin text NOT NULL,
    owner text NOT NULL,
    asker text NOT NULL,
    announced boolean NOT NULL,
    quiet_minutes double precision[] NOT NULL,
    state text NOT NULL DEFAULT 'open',
    -- Requests that the router has given it, and that have reached the history.
    received integer NOT NULL DEFAULT 1,
    taken integer NOT NULL DEFAULT 0,
    turns integer NOT NULL DEFAULT 0,
    -- Model calls so far in the current turn; 0 between turns.
    turn_steps integer NOT NULL DEFAULT 0,
    tool_calls integer NOT NULL DEFAULT 0,
    cost double precision NOT NULL DEFAULT 0,
    -- When to look at it next. NULL means now: it has work.
    deadline timestamptz,
    summary json,
    outcome text,
    started_at timestamptz NOT NULL,
    closed_at timestamptz
) WITH (fillfactor = 70);
CREATE UNIQUE INDEX one_open_run ON runs (conversation, topic) WHERE state = 'open' AND NOT side;
-- No partial index may follow from state = 'open' alone: until the table has been analysed, the
-- planner takes such an index for empty, and scans it even to find a run by its id.
CREATE INDEX unclosed_runs ON runs (shard) WHERE closed_at IS NULL;
CREATE INDEX runs_by_origin ON runs (origin, started_at);

-- The lock makes racing starts count each other: a volatile function's query sees what was
-- committed while it waited.
CREATE FUNCTION may_start(of_origin text, since timestamptz, most integer) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(hashtextextended('starts/' || of_origin, 0));
    RETURN (SELECT count(*) < most FROM runs WHERE origin = of_origin AND started_at > since);
END $$;

-- Numbers messages and posts alike, so that a conversation reads in one order.
CREATE SEQUENCE positions;

CREATE TABLE messages (
    room text NOT NULL,
    chat text NOT NULL,
    id text NOT NULL,
    position bigint NOT NULL DEFAULT nextval('positions'),
    conversation text,
    run text,
    sender text NOT NULL,
    fate text NOT NULL,
    rule text NOT NULL,
    duplicates integer NOT NULL DEFAULT 0,
    -- NULL where we have no business keeping it: unserved chats, and people who may not ask.
    body json,
    decided_at timestamptz NOT NULL,
    PRIMARY KEY (room, id, chat)
);
CREATE INDEX messages_by_conversation ON messages (conversation, position);

CREATE TABLE steps (
    session text NOT NULL,
    number integer NOT NULL,
    run text NOT NULL,
    body json NOT NULL,
    PRIMARY KEY (session, number)
);

CREATE TABLE snapshots (
    session text NOT NULL REFERENCES sessions,
    target text NOT NULL,
    data bytea NOT NULL,
    changed json NOT NULL,
    PRIMARY KEY (session, target)
);

CREATE TABLE spending (
    spender text NOT NULL,
    day date NOT NULL,
    dollars double precision NOT NULL,
    PRIMARY KEY (spender, day)
);

-- A row is the intent to post. The outcome of its next part is unknown until `done`.
CREATE TABLE posts (
    id text PRIMARY KEY,
    position bigint NOT NULL DEFAULT nextval('positions'),
    conversation text NOT NULL,
    run text NOT NULL,
    kind text NOT NULL,
    body json NOT NULL,
    attempts integer NOT NULL DEFAULT 1,
    done boolean NOT NULL DEFAULT false,
    begun_at timestamptz NOT NULL
) WITH (fillfactor = 80);
CREATE INDEX posts_by_conversation ON posts (conversation, position);

-- The platform's messages that a post became.
CREATE TABLE post_parts (
    post text NOT NULL,
    number integer NOT NULL,
    room text NOT NULL,
    chat text NOT NULL,
    thread text NOT NULL,
    message text NOT NULL,
    PRIMARY KEY (post, number)
);
CREATE INDEX post_parts_by_message ON post_parts (room, message, chat);
