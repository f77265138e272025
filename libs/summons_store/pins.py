"""The agent and the topic that a chat is pinned to."""

from summons_core.chat import Address
from summons_store.store import Write, write


def put(address: Address, *, agent: str, topic: str) -> Write:
    return write(
        """INSERT INTO pins VALUES ($1, $2, CASE WHEN $1 = '' THEN $3 ELSE '' END, $4, $5)
           ON CONFLICT (room, chat, visitor)
           DO UPDATE SET agent = excluded.agent, topic = excluded.topic""",
        address.room,
        address.chat,
        address.thread,
        agent,
        topic,
    )


def move(room: str, former_jid: str, jid: str) -> Write:
    return write(
        """UPDATE pins SET chat = $3 WHERE room = $1 AND chat = $2
           AND NOT EXISTS (SELECT FROM pins WHERE room = $1 AND chat = $3)""",
        room,
        former_jid,
        jid,
    )
