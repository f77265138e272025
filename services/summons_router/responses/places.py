"""Where a response talks: always in private, and in which thread."""

from datetime import timedelta
from typing import NamedTuple

from msgspec import structs

from summons_bus.asking import ask
from summons_core.asks import AskAudience, AskChannel
from summons_core.chat import Address
from summons_core.errors import Conflict, FixSetup, GiveUp, TryAgain
from summons_core.ids import new_id
from summons_core.messages import unopened_thread
from summons_core.resources import Config, Response
from summons_router.moves import end_private_sessions
from summons_router.responses.arrival import HOUR, Arrival, Unpostable
from summons_service.runtime import Runtime
from summons_store import alerts, conversations
from summons_store.alerts import Thread, ThreadKind
from summons_store.conversations import Situation

STUCK_AFTER = timedelta(minutes=5)  # a post that takes longer has failed


class Seat(NamedTuple):
    """A conversation that the delivery may post in."""

    conversation: str
    address: Address
    opener: str = ""  # the id of the Post that has to open its thread
    situation: Situation | None = None  # unless it is new


def channel_of(response: Response) -> tuple[str, str]:
    """Its room and channel. Both are empty where it has only the run page."""
    if response.conversation == "none":
        return "", ""
    return response.room or "", response.channel or ""


async def private_chat(runtime: Runtime, config: Config, room: str, channel: str) -> Address:
    nowhere = Address(config.rooms[room].platform, room, "")
    try:
        jid = await alerts.moved_chat(runtime.store, room, channel) or await ask(
            runtime.bus, AskChannel(address=nowhere, channel=channel)
        )
    except (GiveUp, FixSetup) as error:
        raise _translate(error) from error
    await require_private(runtime, chat := structs.replace(nowhere, chat=jid))
    return chat


async def require_private(runtime: Runtime, address: Address) -> None:
    try:
        if address.room and await ask(runtime.bus, AskAudience(address=address)) == "public":
            raise Unpostable("public-chat")
    except (GiveUp, FixSetup) as error:
        raise _translate(error) from error


def _translate(error: GiveUp | FixSetup) -> Exception:
    """Like a post, an alert waits for a token or a permission to be put right."""
    if isinstance(error, FixSetup):
        return TryAgain(str(error))
    return Unpostable("no-channel", str(error))


async def is_still_private(arrival: Arrival, thread: Thread) -> bool:
    """If it is not, its sessions end, and the delivery is decided without that thread."""
    try:
        await require_private(arrival.runtime, thread.address)
    except Unpostable as refusal:
        if refusal.rule == "public-chat":
            situation = await _situation(arrival, thread.address)
            end_private_sessions(situation, arrival.now, arrival.writes, arrival.outgoing)
        arrival.drop(thread)
        return False
    return True


def reusable(arrival: Arrival, kind: ThreadKind) -> Thread | None:
    """The newest thread of a kind, if it is in the configured channel and still takes posts."""
    thread = arrival.newest(kind)
    if thread is None or (thread.address.room, thread.channel) != channel_of(arrival.response):
        return None
    if last := thread.last_post:
        age = arrival.now - last.begun_at
        # One that refuses posts was deleted. A later storm gets a thread that people will notice.
        if (not last.done and age > STUCK_AFTER) or (kind == "overflow" and age > HOUR):
            return None
    return thread


def has_one_place(arrival: Arrival) -> bool:
    """Everything goes into one thread, the overflow too."""
    room = arrival.settings.config.rooms.get(channel_of(arrival.response)[0])
    threadless = room is not None and not room.opens_threads
    return threadless or (arrival.is_shared and arrival.response.one_thread)


async def seat_in(arrival: Arrival, thread: Thread) -> Seat:
    situation = await _situation(arrival, thread.address)
    if situation.conversation != thread.conversation:
        raise Conflict("the thread has just moved")
    return Seat(thread.conversation, thread.address, situation=situation)


async def new_seat(arrival: Arrival, kind: ThreadKind) -> Seat:
    name, config, id = arrival.delivery.response, arrival.settings.config, new_id()
    room, channel = channel_of(arrival.response)
    if not room:
        seat = Seat(id, Address("response", "", f"response:{name}", id))
    else:
        chat = await private_chat(arrival.runtime, config, room, channel)
        if config.rooms[room].opens_threads:
            opener = new_id()
            seat = Seat(id, structs.replace(chat, thread=unopened_thread(opener)), opener)
        else:
            situation = await _situation(arrival, chat)
            seat = Seat(situation.conversation or id, chat, situation=situation)
    if seat.conversation == id:
        arrival.writes.append(conversations.add(id, seat.address))
    arrival.writes.append(alerts.add_thread(seat.conversation, name, kind, channel, arrival.now))
    return seat


async def _situation(arrival: Arrival, address: Address) -> Situation:
    return await conversations.situation(arrival.runtime.store, address)
