"""Asks Zulip where conversations are now."""

from contextlib import suppress
from functools import partial

from summons_core.chat import Address
from summons_core.errors import GiveUp
from summons_zulip import wire
from summons_zulip.api import Refused
from summons_zulip.link import Link
from summons_zulip.places import Direct, InChannel, Place

_BATCH = 200  # the ids travel in the URL, whose length servers limit
_ATTEMPTS = 5
_TOPIC_FOR_CHANNEL = "Summons"  # every message needs a topic


def place_of(message: wire.Message) -> InChannel:
    return InChannel(message.stream_id, message.subject)


async def locate(link: Link, address: Address) -> Place:
    """Asked before each post, since posting under a former name would open that topic again."""
    chat = link.jids.parse(address.chat)
    if isinstance(chat, Direct):
        return chat
    if not address.thread:
        return InChannel(chat, _TOPIC_FOR_CHANNEL)
    topic = link.topics.get(anchor := int(address.thread))
    for id in topic.trail if topic else [anchor]:
        if message := await link.api.message(id):
            return place_of(message)
    raise GiveUp("the topic was deleted, or moved to a channel that the bot is not in")


async def said_before(link: Link, address: Address, id: str, limit: int) -> list[wire.Message]:
    """Where the events last had the topic is tried first: finding message `id` there proves it."""
    topic = link.topics.get(int(address.thread or 0))
    found = await link.api.messages(topic.place.narrow(), limit, up_to=id) if topic else []
    if not found or str(found[-1].id) != id:
        found = await link.api.messages((await locate(link, address)).narrow(), limit, up_to=id)
    return [message for message in found if str(message.id) != id]


async def relocate(link: Link) -> None:
    """Make up for the moves and deletions that were lost with an event queue."""
    # This may take more calls than a minute allows, so starting over on a 429 would never end.
    insist = partial(link.inlet.clock.insist, attempts=_ATTEMPTS)
    followed = [topic for topic in link.topics if topic.involves_bot]
    found: dict[int, wire.Message] = {}
    with suppress(Refused):  # Zulip 10 added `message_ids`
        for start in range(0, len(followed), _BATCH):
            ids = [topic.trail[0] for topic in followed[start : start + _BATCH]]
            fetch = partial(link.api.call, wire.Messages, "GET", "messages", message_ids=ids)
            found |= {message.id: message for message in (await insist(fetch)).messages}
    for topic in followed:
        for id in topic.trail:
            if message := found.get(id) or await insist(partial(link.api.message, id)):
                link.topics.put(topic, place_of(message))
                break
            link.topics.put(topic, topic.place, without=[id])
