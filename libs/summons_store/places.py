"""Where a message that no adapter delivered belongs, judged by the messages that one did."""

from msgspec import Struct

from summons_core.chat import Address
from summons_core.resources import Config
from summons_store.store import Store


class Place(Struct):
    conversation: str
    address: Address
    channel: str
    direct: bool


class _Row(Struct):
    conversation: str
    address: Address
    last: "_Last | None"

    def place(self) -> Place:
        last = self.last or _Last()
        return Place(self.conversation, self.address, last.channel, last.direct)


class _Last(Struct):
    """Part of an Inbound."""

    channel: str = ""
    direct: bool = False


_PLACES = """SELECT c.id AS conversation, to_json(c) AS address, body AS last
             FROM conversations c LEFT JOIN LATERAL (
                 SELECT body, fate, position FROM messages WHERE conversation = c.id
                 ORDER BY position DESC LIMIT 1) m ON true"""


async def of_conversation(store: Store, id: str) -> Place:
    return (await store.one(_Row, f"{_PLACES} WHERE c.id = $1", id)).place()


async def of_chat(store: Store, config: Config, jid: str) -> Place | None:
    """The whole chat where that is a conversation, else the thread that last addressed the bot."""
    row = await store.row(
        _Row,
        f"""{_PLACES} WHERE c.room = ANY($1) AND c.chat = $2 AND body IS NOT NULL
            ORDER BY thread <> '', fate = 'observed', position DESC LIMIT 1""",
        list(config.rooms),
        jid,
    )
    return row.place() if row else None
