"""Where a message can go, and the JIDs for that."""

from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import urlsplit

from summons_core.errors import GiveUp


class InChannel(NamedTuple):
    channel: int
    topic: str

    @property
    def key(self) -> tuple[int, str]:
        """Zulip compares topics without regard to case."""
        return self.channel, self.topic.lower()

    def narrow(self) -> dict[str, object]:
        return {"stream": self.channel, "topic": self.topic}

    def recipient(self) -> dict[str, object]:
        return {"type": "stream", "to": self.channel, "topic": self.topic}


class Direct(NamedTuple):
    people: tuple[int, ...]  # without the bot

    def narrow(self) -> dict[str, object]:
        return {"dm": self.people}

    def recipient(self) -> dict[str, object]:
        return {"type": "direct", "to": self.people}


Place = InChannel | Direct


class Jids:
    def __init__(self, site: str) -> None:
        self.host = urlsplit(site).hostname

    def channel(self, id: int) -> str:
        return f"zulip:{self.host}/channel/{id}"

    def direct(self, people: Iterable[int]) -> str:
        return f"zulip:{self.host}/dm/{','.join(map(str, sorted(people)))}"

    def parse(self, jid: str) -> int | Direct:
        """A channel's id, or the people in a direct message."""
        match jid.removeprefix(f"zulip:{self.host}/").split("/"):
            case ["channel", id] if id.isdecimal():
                return int(id)
            case ["dm", ids] if all(id.isdecimal() for id in ids.split(",")):
                return Direct(tuple(map(int, ids.split(","))))
        raise GiveUp(f"{jid} is not a chat on {self.host}")
