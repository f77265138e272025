"""How far a room has read, and its topics. They are stored together, or not at all."""

import msgspec
from msgspec import Struct

from summons_adapter.inlet import Inlet
from summons_zulip.places import Jids
from summons_zulip.topics import Topic, Topics


class Position(Struct):
    message: int | None = None  # the newest that was published; None before the first start
    queue: str = ""  # empty until the messages from before the queue have been fetched
    event: int = -1


class Progress:
    def __init__(self, inlet: Inlet, jids: Jids, stored: dict[str, str]) -> None:
        self._inlet = inlet
        self._name = f"zulip/{jids.host}"  # another server's ids mean nothing here
        self.position = msgspec.json.decode(stored.get(self._name, "{}"), type=Position)
        self.topics = Topics(
            msgspec.json.decode(value, type=Topic)
            for name, value in stored.items()
            if name.startswith(f"{self._name}/")
        )

    async def save(self) -> None:
        values: dict[str, Position | Topic] = {self._name: self.position}
        values |= {f"{self._name}/{anchor}": t for anchor, t in self.topics.changed.items()}
        await self._inlet.save_cursors(
            {name: msgspec.json.encode(value).decode() for name, value in values.items()}
        )
        self.topics.changed.clear()
