-- The web chat is its own platform, and these tables are what that platform holds.

-- `revision` counts a transcript's changes; `position` is the revision that added the entry.
CREATE TABLE web_entries (
    transcript text NOT NULL,
    id text NOT NULL,
    position bigint NOT NULL,
    revision bigint NOT NULL,
    kind text NOT NULL,
    agent text NOT NULL,
    text json NOT NULL,
    buttons json NOT NULL,
    files json NOT NULL,
    at timestamptz NOT NULL,
    PRIMARY KEY (transcript, id)
);
CREATE INDEX web_entries_by_position ON web_entries (transcript, position);
CREATE INDEX web_entries_by_revision ON web_entries (transcript, revision);

-- The lock lasts until the commit, so revisions become visible in order and a reader that has
-- seen one has missed none before it. A sequence would not promise that.
CREATE FUNCTION next_web_revision(of_transcript text) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(hashtextextended('transcripts/' || of_transcript, 0));
    RETURN (SELECT coalesce(max(revision), 0) + 1 FROM web_entries
            WHERE transcript = of_transcript);
END $$;

CREATE TABLE web_files (
    id text PRIMARY KEY,
    transcript text NOT NULL,
    name json NOT NULL,
    data bytea NOT NULL
);
