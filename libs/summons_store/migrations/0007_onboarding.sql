CREATE TABLE invites (
    id text PRIMARY KEY,
    token_digest text NOT NULL UNIQUE,
    folder text NOT NULL,
    inviter text NOT NULL,
    bot json NOT NULL,
    uses integer NOT NULL,
    used integer NOT NULL DEFAULT 0 CHECK (used <= uses),
    revoked boolean NOT NULL DEFAULT false,
    expires_at timestamptz NOT NULL
);

CREATE TABLE invite_codes (
    digest text PRIMARY KEY,
    invite text NOT NULL REFERENCES invites,
    expires_at timestamptz NOT NULL
);
CREATE INDEX codes_by_invite ON invite_codes (invite, expires_at);

CREATE TABLE gates (
    spec text PRIMARY KEY,
    position bigint GENERATED ALWAYS AS IDENTITY,
    folder text NOT NULL,
    -- The operator on whose behalf it grants.
    keeper text NOT NULL,
    per_day integer NOT NULL,
    enabled boolean NOT NULL
);

CREATE TABLE gate_queue (
    gate text NOT NULL REFERENCES gates ON DELETE CASCADE,
    sender text NOT NULL,
    position bigint GENERATED ALWAYS AS IDENTITY,
    caller json NOT NULL,
    PRIMARY KEY (gate, sender)
);
CREATE INDEX gate_queue_in_order ON gate_queue (gate, position);

-- A row outlives the grant, which is how a gate knows someone whose grant was revoked; and the
-- gate, so that adding it again does not start its day afresh.
CREATE TABLE admissions (
    sender text NOT NULL,
    folder text NOT NULL,
    -- Which of a gate's places of the day it took. NULL for an invite.
    gate text,
    day date,
    number integer,
    PRIMARY KEY (sender, folder),
    UNIQUE (gate, day, number)
);

CREATE TABLE handled (id text PRIMARY KEY);
