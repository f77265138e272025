"""Which conversation is in which topic.

To Zulip a topic is only a name, which anyone with the right can change for some or all of its
messages. A conversation is named by its anchor, the first of its messages that Summons saw, and is
wherever its leading mark is. Only the receiver changes this map, in the order of events.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Literal, get_args

from msgspec import Struct

from summons_zulip.places import InChannel

Mark = Literal["mention", "post", "latest", "first"]  # in order of precedence


class Topic(Struct):
    anchor: int
    place: InChannel
    routed_in: int  # the channel that the router has for it
    marks: dict[Mark, int]  # message ids. With none left, the conversation is gone

    @property
    def trail(self) -> list[int]:
        """The messages to find it by, the leading one first."""
        return list(
            dict.fromkeys(self.marks[mark] for mark in get_args(Mark) if mark in self.marks)
        )

    @property
    def involves_bot(self) -> bool:
        return "mention" in self.marks or "post" in self.marks


class Topics:
    def __init__(self, stored: Iterable[Topic]) -> None:
        self._by_anchor: dict[int, Topic] = {}
        self._by_place: defaultdict[tuple[int, str], dict[int, Topic]] = defaultdict(dict)
        self.changed: dict[int, Topic] = {}  # since they were last stored
        for topic in stored:
            self._index(topic)

    def __iter__(self) -> Iterator[Topic]:
        return iter(self._by_anchor.values())

    def get(self, anchor: int) -> Topic | None:
        return self._by_anchor.get(anchor)

    def at(self, place: InChannel) -> list[Topic]:
        """More than one after a merge."""
        return list(self._by_place.get(place.key, {}).values())

    def heard(self, message: int, place: InChannel, role: Mark) -> Topic:
        """The conversation of a new message. After a merge, that is the one addressed last."""
        topic = self.get(message) or max(self.at(place), key=_claim, default=None)
        topic = topic or Topic(message, place, place.channel, {"first": message})
        for mark in (role, "latest"):
            topic.marks[mark] = max(message, topic.marks.get(mark, 0))
        self._index(topic)
        self.changed[topic.anchor] = topic
        return topic

    def moved(self, ids: Collection[int], former: InChannel, place: InChannel, whole: bool) -> None:
        for topic in self.at(former):
            if whole:
                self.put(topic, place)
            elif topic.trail[0] in ids:
                self.put(topic, place, without=[id for id in topic.trail if id not in ids])
            else:
                self.put(topic, former, without=ids)

    def deleted(self, ids: Collection[int], place: InChannel) -> None:
        for topic in self.at(place):
            self.put(topic, place, without=ids)

    def put(self, topic: Topic, place: InChannel, without: Collection[int] = ()) -> None:
        marks = {mark: id for mark, id in topic.marks.items() if id not in without}
        if (place, marks) == (topic.place, topic.marks):
            return
        del self._by_place[topic.place.key][topic.anchor]
        topic.place, topic.marks = place, marks
        self._index(topic)
        self.changed[topic.anchor] = topic

    def _index(self, topic: Topic) -> None:
        self._by_anchor[topic.anchor] = topic
        if topic.marks:
            self._by_place[topic.place.key][topic.anchor] = topic


def _claim(topic: Topic) -> tuple[int, int, int]:
    return topic.marks.get("mention", 0), topic.marks.get("post", 0), -topic.anchor
