"""Giving a delivery to an agent: in a new run, or in one that is open."""

from typing import Literal

from summons_core import limits
from summons_core.chat import Address, Sender
from summons_core.ids import digest, new_id
from summons_core.messages import Inbound, Wake
from summons_router.responses import briefing, places, wording
from summons_router.responses.arrival import HOUR, Arrival, Verdict
from summons_router.responses.places import Seat
from summons_router.responses.recalling import last_time
from summons_router.starting import started_event
from summons_store import messages, runs, sessions
from summons_store.alerts import Attending, Thread
from summons_store.runs import NewRun

_Fate = Literal["started", "joined"]


def join(arrival: Arrival, thread: Thread, run: Attending) -> Verdict:
    delivery, response = arrival.delivery, arrival.response
    arrival.writes.append(runs.relay(run.id))
    if response.post_alert or delivery.reading.status == "resolved":
        text = wording.notice(delivery)
        arrival.say(thread.address, thread.conversation, text, run=run.id)
    crowded = run.received - run.taken >= limits.ALERTS_WAITING_IN_FULL
    request = briefing.request(response, delivery, brief=crowded)
    return _hand_over(arrival, "joined", thread.address, thread.conversation, run.id, request)


async def start(arrival: Arrival) -> Verdict:
    runtime, delivery, response = arrival.runtime, arrival.delivery, arrival.response
    seat = await _seat(arrival)
    earlier = await last_time(arrival, seat)
    topic = seat.situation.followed_topic if seat.situation else ""
    side = arrival.is_plain or _is_taken(seat, response.agent, topic)
    run = NewRun(
        id=new_id(),
        session=_session(arrival, seat, topic, side=side),
        conversation=seat.conversation,
        agent=response.agent,
        target=response.target,
        branch=response.branch,
        origin=delivery.key,
        owner=response.owner,
        asker=_sender(arrival).id,
        announced=True,
        quiet_minutes=response.quiet_minutes,
        started_at=arrival.now,
        topic=topic,
        side=side,
    )
    allowance = runs.count_start(run.origin, arrival.now - HOUR, response.runs_per_hour)
    arrival.writes += [allowance, runs.add(run)]
    steerable = bool(seat.address.room) and not side
    text = wording.opening(
        response, delivery, runtime.run_url(run.id), earlier and earlier.link, steerable=steerable
    )
    title = delivery.response if response.one_thread else delivery.reading.title
    arrival.say(
        *(seat.address, seat.conversation, text),
        id=seat.opener,
        kind="opening",
        run=run.id,
        opens=title if seat.opener else "",
    )
    arrival.outgoing.append(started_event(runtime, run, seat.address.chat))
    request = briefing.request(response, delivery, found=earlier.found if earlier else "")
    return _hand_over(arrival, "started", seat.address, seat.conversation, run.id, request)


async def _seat(arrival: Arrival) -> Seat:
    thread = places.reusable(arrival, "shared") if places.has_one_place(arrival) else None
    if thread and await places.is_still_private(arrival, thread):
        return await places.seat_in(arrival, thread)
    return await places.new_seat(arrival, "shared" if arrival.is_shared else "own")


def _is_taken(seat: Seat, agent: str, topic: str) -> bool:
    """Where the chat is the thread, someone else's run may be open, on other terms."""
    if (situation := seat.situation) is None:
        return False
    set_aside = situation.set_aside(agent, topic)
    return set_aside is not None or any(run.topic == topic for run in situation.runs)


def _session(arrival: Arrival, seat: Seat, topic: str, *, side: bool) -> str:
    agent, situation = arrival.response.agent, seat.situation
    if situation and not side and (live := situation.session_of(agent, topic)):
        arrival.writes.append(sessions.make_private(live))
        return live
    id, read = new_id(), situation.fresh_start(topic) if situation else (0, "")
    arrival.writes.append(
        sessions.add(id, seat.conversation, agent, "private", topic=topic, side=side, read=read)
    )
    return id


def _hand_over(
    arrival: Arrival, fate: _Fate, address: Address, conversation: str, run: str, text: str
) -> Verdict:
    delivery = arrival.delivery
    request = Inbound(
        address=address,
        id=digest(delivery.response, delivery.id),
        channel=places.channel_of(arrival.response)[1],
        sender=_sender(arrival),
        verb="relayed",
        text=text,
        sent_at=delivery.received_at,
    )
    arrival.writes.append(
        messages.record(request, fate, "", arrival.now, conversation=conversation, run=run)
    )
    arrival.outgoing.append(Wake(conversation=conversation, run=run))
    return Verdict(fate, "", conversation, run)


def _sender(arrival: Arrival) -> Sender:
    name = arrival.delivery.response
    return Sender(f"response:{name}", name, bot=True)
