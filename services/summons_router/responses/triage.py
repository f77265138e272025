"""The order in which a delivery is decided. docs/responses.md has it as tables."""

from datetime import timedelta

from summons_core import limits
from summons_router.responses import places, wording
from summons_router.responses.arrival import HOUR, Arrival, Verdict
from summons_router.responses.assigning import join, start
from summons_store import alerts
from summons_store.alerts import Attending, Thread, ThreadKind

_RETRY_WINDOW = timedelta(seconds=limits.HOOK_RETRY_SECONDS)


async def triage(arrival: Arrival) -> Verdict:
    delivery, status = arrival.delivery, arrival.delivery.reading.status
    if status == "ignore":
        return Verdict("ignored")
    if delivery.filtered and (status, arrival.alert.status) != ("resolved", "firing"):
        return Verdict("filtered")
    if _is_repeat(arrival):
        return Verdict("repeat")
    verdict = await (_fire(arrival) if status == "firing" else _follow_up(arrival))
    if verdict.conversation:
        _remember(arrival, verdict)
    return verdict


def _is_repeat(arrival: Arrival) -> bool:
    delivery, alert = arrival.delivery, arrival.alert
    if delivery.reading.status == "update":
        reminds = alert.status == "firing" and delivery.news == alert.news
        return reminds or delivery.news == alert.update_news
    if delivery.reading.status != alert.status:
        return False
    if alert.status == "resolved":
        return True
    if not arrival.takes_every_request:
        return delivery.news == alert.news
    soon = alert.fired_at is not None and delivery.received_at - alert.fired_at <= _RETRY_WINDOW
    return soon and bool(delivery.body_digest) and delivery.body_digest == alert.body_digest


async def _fire(arrival: Arrival) -> Verdict:
    may_join = arrival.is_shared or not arrival.takes_every_request
    if may_join and (verdict := await _offer(arrival, _open_thread(arrival))):
        return verdict
    if rule := _why_not_start(arrival):
        return Verdict("listed", rule, await _place_for_unattended(arrival, rule))
    return await start(arrival)


async def _follow_up(arrival: Arrival) -> Verdict:
    """A resolution or an update. Neither starts anything."""
    home = arrival.home
    ends_alert = home is not None and arrival.delivery.reading.status == "resolved"
    if verdict := await _offer(arrival, home if ends_alert else _open_thread(arrival)):
        return verdict
    if home and ends_alert:  # the list has the last word on whether it may be posted there
        return Verdict("listed", conversation=home.conversation)
    return Verdict("unmatched")


def _open_thread(arrival: Arrival) -> Thread | None:
    threads = (arrival.home, arrival.newest("shared") if arrival.is_shared else None)
    return next((thread for thread in threads if _attending(thread)), None)


def _attending(thread: Thread | None) -> Attending | None:
    """Someone may ask an agent into the overflow thread, but the storm must not reach it."""
    return thread.run if thread and thread.kind != "overflow" else None


async def _offer(arrival: Arrival, thread: Thread | None) -> Verdict | None:
    """None if the thread has no run to give the delivery to."""
    if thread is None or (run := _attending(thread)) is None:
        return None
    if rule := _why_not_join(arrival, run):
        return Verdict("listed", rule, thread.conversation)
    return join(arrival, thread, run) if await places.is_still_private(arrival, thread) else None


def _why_not_join(arrival: Arrival, run: Attending) -> str | None:
    if not _holds_code(arrival, run.owner, run.target, run.agent):
        return "owner-repo"
    if arrival.delivery.reading.status == "resolved" and arrival.alert.told == run.id:
        return None  # at most one for each firing that was within the limits
    if _is_chatty(arrival):
        return "chatty"
    return "run-full" if run.received >= limits.ALERTS_PER_RUN else None


def _why_not_start(arrival: Arrival) -> str | None:
    response, standing = arrival.response, arrival.standing
    if not _holds_code(arrival, response.owner, response.target, response.agent):
        return "owner-repo"
    if _is_chatty(arrival):
        return "chatty"
    if standing.open_runs >= response.max_open:
        return "max-open"
    return "runs-per-hour" if standing.recent_starts >= response.runs_per_hour else None


def _holds_code(arrival: Arrival, owner: str, target: str | None, agent: str) -> bool:
    settings = arrival.settings
    return settings.grants.holds_repos(owner, settings.config.repos_of(target), agent)


def _is_chatty(arrival: Arrival) -> bool:
    return not arrival.takes_every_request and _turns(arrival) >= limits.ALERT_TURNS_PER_HOUR


def _turns(arrival: Arrival) -> int:
    alert = arrival.alert
    return alert.turns if alert.turns_since and arrival.now - alert.turns_since < HOUR else 0


async def _place_for_unattended(arrival: Arrival, rule: str) -> str:
    """The conversation in which to list an alert that gets no agent."""
    home = arrival.home
    goes_on = arrival.alert.status == "firing" or rule == "chatty"
    if home and home.kind != "overflow" and goes_on and not arrival.takes_every_request:
        return home.conversation
    kind: ThreadKind = "shared" if places.has_one_place(arrival) else "overflow"
    if thread := places.reusable(arrival, kind):
        return thread.conversation
    seat = await places.new_seat(arrival, kind)
    if seat.opener:
        title, text = wording.overflow(arrival.delivery.response)
        arrival.say(seat.address, seat.conversation, text, id=seat.opener, opens=title)
    return seat.conversation


def _remember(arrival: Arrival, verdict: Verdict) -> None:
    delivery, alert = arrival.delivery, arrival.alert
    match delivery.reading.status:
        case "firing":
            alert.status, alert.told = "firing", verdict.run or alert.told
            alert.news, alert.update_news = delivery.news, ""
            alert.body_digest, alert.fired_at = delivery.body_digest, delivery.received_at
            alert.conversation = verdict.conversation
        case "resolved":
            alert.status, alert.told = "resolved", None
        case "update":
            alert.update_news = delivery.news
    alert.conversation = alert.conversation or verdict.conversation
    if verdict.run:
        turns = _turns(arrival)
        alert.turns, alert.turns_since = turns + 1, alert.turns_since if turns else arrival.now
    arrival.writes.append(alerts.save(delivery, alert))
