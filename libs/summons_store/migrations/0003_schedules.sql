-- A schedule owes nothing for the time before it was set up, or last changed.
CREATE TABLE schedules (
    response text PRIMARY KEY,
    rule text NOT NULL,
    since timestamptz NOT NULL
);

-- The key is what makes a firing happen once.
CREATE TABLE schedule_firings (
    response text NOT NULL,
    due_at timestamptz NOT NULL,
    PRIMARY KEY (response, due_at)
);
