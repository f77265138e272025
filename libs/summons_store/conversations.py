"""Conversations, and what the router needs to know about one."""

from msgspec import Struct

from summons_core.chat import Address, Audience
from summons_store.store import Store, Write, write


class OpenRun(Struct):
    id: str
    session: str
    agent: str
    topic: str
    target: str | None
    owner: str
    announced: bool


class LiveSession(Struct):
    id: str
    agent: str
    topic: str
    audience: Audience


class Situation(Struct):
    config_version: int
    duplicate: bool
    former_jids: list[str]
    former_channels: list[str]
    conversation: str | None
    runs: list[OpenRun]
    sessions: list[LiveSession]


async def situation(store: Store, address: Address, message: str) -> Situation:
    return await store.one(
        Situation,
        """SELECT version AS config_version,
                  EXISTS (SELECT FROM messages WHERE room = $1 AND chat = $2 AND id = $4)
                      AS duplicate,
                  coalesce(chats.former_jids, '{}') AS former_jids,
                  coalesce(chats.former_channels, '{}') AS former_channels,
                  c.id AS conversation,
                  ARRAY(SELECT to_json(r) FROM (
                      SELECT id, session, agent, topic, target, owner, announced FROM runs
                      WHERE conversation = c.id AND state = 'open' AND NOT side) r) AS runs,
                  ARRAY(SELECT to_json(s) FROM (
                      SELECT id, agent, topic, audience FROM sessions
                      WHERE conversation = c.id AND ended_at IS NULL AND NOT side) s) AS sessions
           FROM (SELECT version FROM config_version LIMIT 1) v
           LEFT JOIN chats ON chats.room = $1 AND chats.jid = $2
           LEFT JOIN conversations c ON c.room = $1 AND c.chat = $2 AND c.thread = $3""",
        address.room,
        address.chat,
        address.thread,
        message,
    )


def add(id: str, address: Address) -> Write:
    return write(
        "INSERT INTO conversations VALUES ($1, $2, $3, $4, $5)",
        id,
        address.platform,
        address.room,
        address.chat,
        address.thread,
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
