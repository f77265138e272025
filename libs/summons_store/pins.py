"""The agent and the topic that a chat is pinned to."""

from summons_core.chat import Address
from summons_store.store import Write, write


def set_agent(address: Address, agent: str, pinner: str) -> Write:
    return write(
        """INSERT INTO pins (room, chat, visitor, agent, pinner) VALUES ($1, $2, $3, $4, $5)
           ON CONFLICT (room, chat, visitor) DO UPDATE SET agent = $4, pinner = $5""",
        *_key(address),
        agent,
        pinner,
    )


def set_topic(address: Address, topic: str) -> Write:
    return write(
        """INSERT INTO pins (room, chat, visitor, topic) VALUES ($1, $2, $3, $4)
           ON CONFLICT (room, chat, visitor) DO UPDATE SET topic = $4""",
        *_key(address),
        topic,
    )


def _key(address: Address) -> tuple[str, str, str]:
    return address.room, address.chat, "" if address.room else address.thread


def move(room: str, former_jid: str, jid: str) -> Write:
    return write(
        """UPDATE pins SET chat = $3 WHERE room = $1 AND chat = $2
           AND NOT EXISTS (SELECT FROM pins WHERE room = $1 AND chat = $3)""",
        room,
        former_jid,
        jid,
    )
