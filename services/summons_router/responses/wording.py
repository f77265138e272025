"""What a response posts. Whatever the sender wrote is escaped, and so stays text."""

import re
from collections.abc import Sequence

from summons_core import limits
from summons_core.chat import File
from summons_core.resources import Response
from summons_core.responses import Card, Delivery
from summons_core.text import counted, plain
from summons_store.deliveries import Entry

REASONS = {
    "max-open": "max_open is reached",
    "runs-per-hour": "runs_per_hour is reached",
    "chatty": f"the alert has had its {limits.ALERT_TURNS_PER_HOUR} turns for this hour",
    "run-full": f"the open run has had its {limits.ALERTS_PER_RUN} requests",
    "owner-repo": "the response's owner has no access to its code",
    "public-chat": "the channel is public, and a response posts only into a private one",
    "no-channel": "the bot cannot see the channel",
    "unconfigured": "the response or its room is no longer configured",
}

_MARKS = {"firing": "🔥", "resolved": "✅ Resolved:", "update": "📝 Update:"}
_OPENS_A_BLOCK = re.compile(r"^(\d*)([-+=.)])")
_CARDS_PER_LIST = 3


def opening(
    response: Response, delivery: Delivery, run_url: str, earlier: str | None, *, steerable: bool
) -> str:
    mark = "🕘" if response.schedule else _MARKS["firing"]
    where = f" in {plain(response.target)}" if response.target else ""
    how = " Mention me to steer." if steerable else ""
    links = _links([("Run", run_url), *([("Last time", earlier)] if earlier else [])])
    head = f"{mark} **{plain(delivery.reading.title)}**\nOn it{where}.{how} {links}"
    return _with_card(head, delivery.card if response.post_alert else None)


def notice(delivery: Delivery) -> str:
    """For a delivery that joins a run."""
    reading = delivery.reading
    line = _line(reading.status, reading.title, reading.event)
    return _with_card(line, delivery.card if reading.status == "firing" else None)


def overflow(response: str) -> tuple[str, str]:
    """The overflow thread's title and first post."""
    text = f"⚠️ **More alerts from {plain(response)}.** Those that get no agent are listed here."
    return f"{response}: overflow", text


def listing(entries: Sequence[Entry]) -> tuple[str, tuple[File, ...]]:
    """One post for any number of deliveries. Those that do not fit are named in a file."""
    shown, rest = entries[: limits.ALERTS_NAMED_IN_LIST], entries[limits.ALERTS_NAMED_IN_LIST :]
    if len(entries) <= _CARDS_PER_LIST:
        blocks = [_with_card(_line(e.status, e.title, e.event), e.card) for e in entries]
    else:
        blocks = ["\n".join(map(_item, shown))]
    if rest:
        blocks.append(f"And {counted(len(rest), 'more alert')}, in the file.")
    if rules := dict.fromkeys(entry.rule for entry in entries if entry.rule):
        blocks.append(f"No agent was asked: {plain('; '.join(REASONS[rule] for rule in rules))}.")
    lines = "".join(f"{e.received_at:%F %TZ} {e.status} {e.title}\n" for e in rest)
    return "\n\n".join(blocks), (File("alerts.txt", lines.encode()),) if rest else ()


def _line(status: str, title: str, event: str) -> str:
    what = f" ({plain(event)})" if status == "update" and event != status else ""
    return f"{_MARKS[status]} {plain(title)}{what}"


def _item(entry: Entry) -> str:
    link = _links(entry.card.links[:1]) if entry.card else ""
    line = _line(entry.status, entry.title, entry.event)
    return f"- {' · '.join(filter(None, [line, f'{entry.received_at:%T} UTC', link]))}"


def _with_card(head: str, card: Card | None) -> str:
    if card is None:
        return head
    lines = [
        _OPENS_A_BLOCK.sub(r"\1\\\2", plain(card.summary)),
        *(f"**{plain(name)}:** {plain(value)}" for name, value in card.fields),
        _links(card.links),
    ]
    return "\n".join([head, *(f"> {line}" for line in lines if line)])


def _links(links: Sequence[tuple[str, str]]) -> str:
    return " · ".join(f"[{plain(label)}]({url})" for label, url in links)
