CREATE TABLE held_calls (
    id text PRIMARY KEY,
    run text NOT NULL REFERENCES runs,
    tool text NOT NULL,
    -- As the thread shows them, and as the tool will get them.
    arguments text NOT NULL,
    -- Made over MCP, so its result is kept here rather than in the session's history.
    outside boolean NOT NULL,
    expires_at timestamptz NOT NULL,
    -- How many of the run's requests know that it waits.
    explained integer NOT NULL,
    state text NOT NULL DEFAULT 'held',
    decider json,
    note json NOT NULL DEFAULT '""',
    -- The run service has nothing more to do for it.
    settled boolean NOT NULL DEFAULT false,
    -- NULL again once the MCP client has had it.
    result json
);
CREATE INDEX unsettled_calls ON held_calls (run) WHERE NOT settled;
CREATE INDEX uncollected_calls ON held_calls (run) WHERE result IS NOT NULL;

-- What /always writes. A rule takes the id of the call that it was made from.
CREATE TABLE standing_approvals (
    -- The digest of the agent, the tool and the arguments.
    call text PRIMARY KEY,
    id text NOT NULL UNIQUE,
    agent text NOT NULL,
    tool text NOT NULL,
    approver text NOT NULL,
    made_at timestamptz NOT NULL
);
