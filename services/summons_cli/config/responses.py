"""Responses: what starts one, how it is verified, and where it talks."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from zoneinfo import available_timezones

from cronsim import CronSimError
from msgspec import Struct, structs

from summons_cli.config import forms
from summons_cli.config.faults import Fault, Key, hint, near_miss, require_known, shown
from summons_core.resources import Config, Response
from summons_hooks import verifying
from summons_hooks.cron import next_due
from summons_hooks.matching import parse_match
from summons_hooks.senders import SENDERS, custom

_SENDER_OPTIONS = ("verify", "fields", "per_monitor")
_CHANNEL_IDS = {"telegram": r"-[1-9][0-9]*", "slack": r"[A-Z][A-Z0-9_]*"}
_NO_THREADS = (
    'but a Telegram group has no threads; set conversation = "shared" or one_thread = true '
    'to talk in the group, or conversation = "none" for a plain run that posts nothing'
)


def check_responses(config: Config) -> None:
    for name, response in config.responses.items():
        key = ("responses", name)
        if response.schedule is None:
            _check_source(key, response)
        else:
            _check_schedule(key, response, response.schedule)
        _check_place(key, response, config)
        _check_work(key, response, config)


def _check_source(key: Key, response: Response) -> None:
    if response.source is None:
        raise Fault((*key, "source"), f"or a schedule is required{hint('', SENDERS)}")
    require_known((*key, "source"), response.source, SENDERS, "source")
    taken = SENDERS[response.source].options
    for path in _changed(response, Response()):
        needless = path[0] in _SENDER_OPTIONS and not {path[0], ".".join(path)} & {*taken}
        if needless or path[0] == "timezone":
            raise Fault((*key, *path), f"does not apply to the source {response.source}")
    _check_verification(key, response)
    for name, value in structs.asdict(response.fields).items():
        if isinstance(value, str):
            form = 'a path, as in alerts[0].labels."app.name"'
            forms.require_form((*key, "fields", name), value, custom.PATH.pattern, form)
    try:
        parse_match(response.match)
    except ValueError as error:
        raise Fault((*key, "match"), f"is not valid: {error}") from None


def _check_verification(key: Key, response: Response) -> None:
    assert response.source
    verify, how = SENDERS[response.source].verify, response.verify
    if response.secret is None:
        raise Fault((*key, "secret"), "is required, so that the sender can be verified")
    scheme = how.scheme if verify is custom.verify else None
    if verify is verifying.bearer or scheme == "bearer":
        forms.require_one_word((*key, "secret"), response.secret)
    if verify is verifying.standard_webhooks or scheme == "standard-webhooks":
        _require_standard_key((*key, "secret"), response)
    if scheme == "hmac" and how.header is None:
        raise Fault((*key, "verify", "header"), 'is required with scheme = "hmac"')
    if scheme not in (None, "hmac"):
        for path in _changed(how, type(how)(scheme=how.scheme)):
            raise Fault((*key, "verify", *path), 'needs scheme = "hmac"')
    for name in ("header", "timestamp_header"):
        if (header := getattr(how, name)) is not None:
            forms.require_form((*key, "verify", name), header, r"[A-Za-z0-9_-]+", "a header's name")


def _require_standard_key(key: Key, response: Response) -> None:
    with suppress(ValueError):
        if verifying.standard_key(response):
            return
    raise Fault(key, "must be the sender's signing secret: whsec_ and then base64")


def _check_schedule(key: Key, response: Response, schedule: str) -> None:
    for path in _changed(response, Response()):
        if path[0] in ("source", "secret", "token", "match", *_SENDER_OPTIONS):
            raise Fault((*key, *path), "is for a webhook, and this response has a schedule")
    if response.timezone not in (zones := available_timezones()):
        problem = f"is {shown(response.timezone)}, which is not a time zone such as Europe/Berlin"
        raise Fault((*key, "timezone"), problem + near_miss(response.timezone, zones))
    form = 'five cron fields: minute, hour, day, month and weekday, as in "0 9 * * 1-5"'
    forms.require_form((*key, "schedule"), schedule, r"\s*(?:\S{1,200}\s+){4}\S{1,200}\s*", form)
    try:
        due = next_due(schedule, response.timezone, datetime.now(UTC))
    except CronSimError as error:
        raise Fault((*key, "schedule"), f"is not valid: {str(error).lower()}") from None
    if due is None:
        raise Fault((*key, "schedule"), "names a day that never comes")


def _check_place(key: Key, response: Response, config: Config) -> None:
    if response.room is None:
        if response.channel is not None:
            raise Fault((*key, "room"), f"is required with a channel{hint('', config.rooms)}")
        return
    require_known((*key, "room"), response.room, config.rooms, "room")
    room = config.rooms[response.room]
    if response.channel is None:
        raise Fault((*key, "channel"), "is required with a room: the id of a private channel")
    pattern = _CHANNEL_IDS.get(room.platform, "[0-9]+")
    form = "the id of a group or channel, which /chatid gives there"
    forms.require_form((*key, "channel"), response.channel, pattern, form)
    needs_threads = response.conversation in ("per-alert", "per-request")
    if needs_threads and not room.opens_threads and not response.one_thread:
        default = " (the default)" if response.conversation == Response().conversation else ""
        mode = shown(response.conversation) + default
        raise Fault((*key, "conversation"), f"is {mode}, {_NO_THREADS}")


def _check_work(key: Key, response: Response, config: Config) -> None:
    require_known((*key, "agent"), response.agent, config.agents, "agent")
    forms.require_principal((*key, "owner"), response.owner, config)
    forms.require_target((*key, "target"), response.target, config)
    if response.branch is not None:
        if response.target not in config.repos:
            raise Fault((*key, "branch"), "needs a target that is one repository")
        pattern = r"(?!-|.*\.\.)[^\s~^:?*\[\\]+"
        forms.require_form((*key, "branch"), response.branch, pattern, "a branch's name")


def _changed(value: Struct, default: Struct) -> Iterator[tuple[str, ...]]:
    """The keys that are set to something other than their default."""
    for name, item in structs.asdict(value).items():
        if isinstance(item, Struct):
            yield from ((name, *path) for path in _changed(item, getattr(default, name)))
        elif item != getattr(default, name):
            yield (name,)
