"""What a response remembers: its alerts, and the threads that they are in."""

from datetime import datetime
from typing import Literal

from msgspec import Struct, structs

from summons_core.chat import Address
from summons_core.responses import Delivery
from summons_store.store import Store, Write, write

ThreadKind = Literal["own", "shared", "overflow"]


class Alert(Struct, kw_only=True):
    status: Literal["firing", "resolved", "unknown"] = "unknown"
    news: str = ""  # of its last firing
    update_news: str = ""  # of its last update since then
    body_digest: str = ""
    fired_at: datetime | None = None
    conversation: str | None = None  # where it was last posted
    told: str | None = None  # the run that believes it to be firing
    turns: int = 0  # how often an agent was given it
    turns_since: datetime | None = None


class Attending(Struct):
    """The response's open run in a thread."""

    id: str
    agent: str
    target: str | None
    owner: str
    received: int
    taken: int


class LastPost(Struct):
    begun_at: datetime
    done: bool


class Thread(Struct):
    conversation: str
    kind: ThreadKind
    channel: str
    address: Address
    run: Attending | None
    last_post: LastPost | None


class Standing(Struct):
    """All that deciding a delivery depends on."""

    config_version: int
    duplicate: bool
    alert: Alert | None
    threads: list[Thread]  # the alert's, and the newest shared and overflow ones; newest first
    open_runs: int
    recent_starts: int


class Findings(Struct):
    run: str | None
    summary: str | None
    answers: list[str]  # oldest first


async def standing(store: Store, delivery: Delivery, since: datetime) -> Standing:
    """A refused delivery is no duplicate: once the cause is mended, it may be sent again."""
    return await store.one(
        Standing,
        """SELECT version AS config_version,
                  EXISTS (SELECT FROM deliveries
                          WHERE response = $1 AND id = $2 AND fate <> 'refused') AS duplicate,
                  to_json(a) AS alert,
                  ARRAY(SELECT json_build_object(
                            'conversation', c.id, 'kind', kind, 'channel', channel, 'address', c,
                            'run', (SELECT r FROM (
                                SELECT id, agent, target, owner, received, taken FROM runs
                                WHERE conversation = c.id AND state = 'open' AND NOT side
                                  AND origin = $4 ORDER BY topic LIMIT 1) r),
                            'last_post', (SELECT p FROM (
                                SELECT begun_at, done FROM posts WHERE conversation = c.id
                                ORDER BY position DESC LIMIT 1) p))
                        FROM ((SELECT * FROM response_threads
                               WHERE conversation = a.conversation AND response = $1)
                              UNION
                              (SELECT * FROM response_threads WHERE response = $1
                               AND kind = 'shared' ORDER BY opened_at DESC LIMIT 1)
                              UNION
                              (SELECT * FROM response_threads WHERE response = $1
                               AND kind = 'overflow' ORDER BY opened_at DESC LIMIT 1)) t
                        JOIN conversations c ON c.id = t.conversation
                        ORDER BY opened_at DESC) AS threads,
                  (SELECT count(*) FROM runs WHERE origin = $4 AND outcome IS NULL) AS open_runs,
                  (SELECT count(*) FROM runs WHERE origin = $4 AND started_at > $5)
                      AS recent_starts
           FROM (SELECT version FROM config_version LIMIT 1) v
           LEFT JOIN alerts a ON a.response = $1 AND a.key = $3""",
        delivery.response,
        delivery.id,
        delivery.reading.key,
        delivery.key,
        since,
    )


def save(delivery: Delivery, alert: Alert) -> Write:
    columns = structs.asdict(alert)
    places = ", ".join(f"${number + 3}" for number in range(len(columns)))
    return write(
        f"""INSERT INTO alerts (response, key, {", ".join(columns)}) VALUES ($1, $2, {places})
            ON CONFLICT (response, key) DO UPDATE SET ({", ".join(columns)}) = ({places})""",
        delivery.response,
        delivery.reading.key,
        *columns.values(),
    )


def forget_news(response: str, keys: list[str]) -> Write:
    """Nobody saw these alerts, so their next reminder is no repeat."""
    sql = "UPDATE alerts SET news = '', body_digest = '' WHERE response = $1 AND key = ANY($2)"
    return write(sql, response, keys)


def add_thread(
    conversation: str, response: str, kind: ThreadKind, channel: str, now: datetime
) -> Write:
    return write(
        """INSERT INTO response_threads VALUES ($1, $2, $3, $4, $5)
           ON CONFLICT (conversation, response) DO UPDATE SET channel = $4, opened_at = $5""",
        *(conversation, response, kind, channel, now),
    )


async def findings(store: Store, conversation: str, answers: int) -> Findings:
    """A thread's last run, and the last that agents said there."""
    return await store.one(
        Findings,
        """SELECT r.id AS run, summary,
                  ARRAY(SELECT body -> 'text' FROM (
                      SELECT position, body FROM posts
                      WHERE conversation = $1 AND kind = 'answer'
                      ORDER BY position DESC LIMIT $2) p ORDER BY position) AS answers
           FROM (SELECT) one
           LEFT JOIN runs r ON r.id = (
               SELECT run FROM messages WHERE conversation = $1 AND run IS NOT NULL
               ORDER BY position DESC LIMIT 1)""",
        conversation,
        answers,
    )


async def moved_chat(store: Store, room: str, channel: str) -> str | None:
    """The JID of the chat that once had this id."""
    sql = "SELECT jid FROM chats WHERE room = $1 AND $2 = ANY(former_channels)"
    return await store.value(str, sql, room, channel)
