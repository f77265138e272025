"""Conversations, and what the router needs to know about one."""

from datetime import datetime

from msgspec import Struct

from summons_core.chat import Address, Audience
from summons_core.messages import Inbound
from summons_store import pins
from summons_store.store import Store, Write, write


class OpenRun(Struct):
    id: str
    session: str
    agent: str
    topic: str
    target: str | None
    origin: str
    owner: str
    asker: str
    announced: bool
    audience: Audience

    @property
    def is_response(self) -> bool:
        return self.origin.startswith("responses.")


class LiveSession(Struct):
    id: str
    agent: str
    topic: str
    audience: Audience


class FreshStart(Struct):
    topic: str
    position: int
    message: str


class Situation(Struct):
    config_version: int
    duplicate: bool
    former_jids: list[str]
    former_channels: list[str]
    conversation: str | None
    runs: list[OpenRun]
    side_runs: list[OpenRun]
    sessions: list[LiveSession]
    fresh_starts: list[FreshStart]
    pinned_agent: str
    pinner: str
    pinned_topic: str  # the chat's
    followed_topic: str  # the pinned topic that this conversation last followed
    responses: list[str]  # those whose thread this is, the latest first
    opening_since: datetime | None  # it is unknown, but may be one that a response is opening

    @property
    def open_runs(self) -> list[OpenRun]:
        return [*self.runs, *self.side_runs]

    def fresh_start(self, topic: str) -> tuple[int, str]:
        """Where a new session's context begins."""
        starts = ((s.position, s.message) for s in self.fresh_starts if s.topic == topic)
        return next(starts, (0, ""))

    def session_of(self, agent: str, topic: str) -> str | None:
        return next((s.id for s in self.sessions if (s.agent, s.topic) == (agent, topic)), None)

    def set_aside(self, agent: str, topic: str) -> OpenRun | None:
        """The run that still has this session, though a pin has made it a side run."""
        session = self.session_of(agent, topic)
        return next((run for run in self.side_runs if run.session == session), None)


_OPEN_RUNS = """SELECT r.id, session, r.agent, r.topic, target,
                       origin, owner, asker, announced, audience
                FROM runs r JOIN sessions s ON s.id = session
                WHERE r.conversation = c.id AND state = 'open'"""


async def situation(store: Store, address: Address, message: Inbound | None = None) -> Situation:
    return await store.one(
        Situation,
        f"""SELECT version AS config_version,
                  EXISTS (SELECT FROM messages WHERE room = $1 AND chat = $2 AND id = $4)
                  OR $5 AND EXISTS (SELECT FROM messages WHERE room = $1 AND id = $4) AS duplicate,
                  coalesce(chats.former_jids, '{{}}') AS former_jids,
                  coalesce(chats.former_channels, '{{}}') AS former_channels,
                  c.id AS conversation,
                  coalesce(c.pinned_topic, '') AS followed_topic,
                  coalesce(pins.agent, '') AS pinned_agent,
                  coalesce(pins.pinner, '') AS pinner,
                  coalesce(pins.topic, '') AS pinned_topic,
                  ARRAY(SELECT to_json(o) FROM ({_OPEN_RUNS} AND NOT r.side) o) AS runs,
                  ARRAY(SELECT to_json(o) FROM ({_OPEN_RUNS} AND r.side) o) AS side_runs,
                  ARRAY(SELECT to_json(f) FROM fresh_starts f WHERE conversation = c.id)
                      AS fresh_starts,
                  ARRAY(SELECT response FROM response_threads WHERE conversation = c.id
                        ORDER BY opened_at DESC) AS responses,
                  CASE WHEN c.id IS NULL AND $1 <> '' AND $3 <> '' THEN (
                      SELECT max((SELECT opening_since FROM posts
                                  WHERE id = split_part(u.thread, ':', 2)))
                      FROM conversations u
                      WHERE u.room = $1 AND u.chat = $2 AND u.thread LIKE 'unopened:%')
                  END AS opening_since,
                  ARRAY(SELECT to_json(s) FROM (
                      SELECT id, agent, topic, audience FROM sessions
                      WHERE conversation = c.id AND ended_at IS NULL AND NOT side) s) AS sessions
           FROM (SELECT version FROM config_version LIMIT 1) v
           LEFT JOIN chats ON chats.room = $1 AND chats.jid = $2
           LEFT JOIN pins ON pins.room = $1 AND pins.chat = $2
                         AND pins.visitor = CASE WHEN $1 = '' THEN $3 ELSE '' END
           LEFT JOIN conversations c ON c.room = $1 AND c.chat = $2 AND c.thread = $3""",
        address.room,
        address.chat,
        address.thread,
        message and message.id,
        bool(message and message.movable),
    )


async def asked_by(store: Store, address: Address, asker: str) -> list[Address]:
    """The conversations of this chat with an open run that this person asked for."""
    return await store.rows(
        Address,
        """SELECT DISTINCT platform, room, chat, thread
           FROM runs JOIN conversations c ON c.id = conversation
           WHERE room = $1 AND chat = $2 AND asker = $3 AND outcome IS NULL""",
        address.room,
        address.chat,
        asker,
    )


async def last_position(store: Store, conversation: str) -> int:
    sql = """SELECT greatest(0, (SELECT max(position) FROM messages WHERE conversation = $1),
                                (SELECT max(position) FROM posts WHERE conversation = $1))"""
    return await store.value(int, sql, conversation) or 0


def start_afresh(conversation: str, start: FreshStart) -> Write:
    return write(
        """INSERT INTO fresh_starts VALUES ($1, $2, $3, $4) ON CONFLICT (conversation, topic)
           DO UPDATE SET position = excluded.position, message = excluded.message""",
        conversation,
        start.topic,
        start.position,
        start.message,
    )


def follow_topic(id: str, pinned_topic: str) -> Write:
    return write("UPDATE conversations SET pinned_topic = $2 WHERE id = $1", id, pinned_topic)


def add(id: str, address: Address, pinned_topic: str = "") -> Write:
    return write(
        "INSERT INTO conversations VALUES ($1, $2, $3, $4, $5, $6)",
        id,
        address.platform,
        address.room,
        address.chat,
        address.thread,
        pinned_topic,
    )


def move(former: Address, address: Address) -> Write:
    """Where another conversation already has the address, that one keeps it."""
    return write(
        """UPDATE conversations SET chat = $4, thread = $5
           WHERE room = $1 AND chat = $2 AND thread = $3 AND NOT EXISTS (
               SELECT FROM conversations WHERE room = $1 AND chat = $4 AND thread = $5)""",
        former.room,
        former.chat,
        former.thread,
        address.chat,
        address.thread,
    )


def move_chat(room: str, former_jid: str, former_channel: str, jid: str) -> list[Write]:
    """A chat remembers its former names, so that a config that lists them still holds."""
    return [
        pins.move(room, former_jid, jid),
        write(
            """INSERT INTO chats (room, jid, former_jids, former_channels)
               VALUES ($1, $4, ARRAY[$2::text], ARRAY[$3::text]) ON CONFLICT (room, jid) DO UPDATE
               SET former_jids = excluded.former_jids, former_channels = excluded.former_channels
            """,
            room,
            former_jid,
            former_channel,
            jid,
        ),
        write(
            """UPDATE conversations c SET chat = $3
               WHERE room = $1 AND chat = $2 AND NOT EXISTS (
                   SELECT FROM conversations WHERE room = $1 AND chat = $3 AND thread = c.thread)
            """,
            room,
            former_jid,
            jid,
        ),
    ]
