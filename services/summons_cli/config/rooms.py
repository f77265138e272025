"""Rooms: the rules that all share, and each platform's own."""

import re
from collections.abc import Iterator

from summons_cli.config.faults import Fault, Key, near_miss, require_known, shown
from summons_cli.config.forms import (
    require_form,
    require_one_word,
    require_principal,
    require_secret_form,
    require_target,
    require_url,
)
from summons_core.resources import Config, DiscordRoom, Room, SlackRoom, TelegramRoom, ZulipRoom


def check_rooms(config: Config) -> None:
    for name, room in config.rooms.items():
        key = ("rooms", name)
        _check_allow(key, room)
        _check_agents(key, room, config)
        require_one_word((*key, "token"), room.token)
        require_principal((*key, "owner"), room.owner, config)
        require_target((*key, "target"), room.target, config)
        for channel, target in room.targets.items():
            require_target((*key, "targets", channel), target, config)
        match room:
            case TelegramRoom():
                _check_telegram(key, room)
            case SlackRoom():
                _check_slack(key, room)
            case DiscordRoom():
                _check_discord(key, room)
            case ZulipRoom():
                _check_zulip(key, room)


def check_credentials_differ(config: Config) -> None:
    holders: dict[str, str] = {}
    for name, room in config.rooms.items():
        holder = holders.setdefault(room.credential, name)
        if holder != name:
            problem = f"is also that of rooms.{holder}; each room needs a bot of its own"
            raise Fault(("rooms", name, "token"), problem)


def _allowed(key: Key, room: Room) -> Iterator[tuple[Key, str]]:
    for index, entry in enumerate(room.allow):
        yield (*key, "allow", index), entry
    for channel, allow in room.channel_allow.items():
        for index, entry in enumerate(allow):
            yield (*key, "channel_allow", channel, index), entry


def _check_allow(key: Key, room: Room) -> None:
    for entry_key, entry in _allowed(key, room):
        if not re.fullmatch(r"everyone|(?:group|user):[^\s,*]+", entry):
            raise Fault(
                entry_key,
                f'is {shown(entry)}, but must be "everyone", group:ID or user:ID'
                + near_miss(entry, ["everyone"]),
            )


def _check_agents(key: Key, room: Room, config: Config) -> None:
    by_handle: dict[str, str] = {}
    for index, agent in enumerate(room.agents):
        require_known((*key, "agents", index), agent, config.agents, "agent")
        handle = agent.rpartition("/")[2]
        if handle in by_handle:
            problem = f"has two agents with the handle {handle}: {by_handle[handle]} and {agent}"
            raise Fault((*key, "agents"), problem)
        by_handle[handle] = agent


def _channels(key: Key, room: Room) -> Iterator[tuple[Key, str]]:
    for index, channel in enumerate(room.channels or ()):
        yield (*key, "channels", index), channel
    for channel in room.targets:
        yield (*key, "targets", channel), channel
    for channel in room.channel_allow:
        yield (*key, "channel_allow", channel), channel


def _require_channel_ids(key: Key, room: Room, pattern: str, form: str) -> None:
    for channel_key, channel in _channels(key, room):
        require_form(channel_key, channel, pattern, form)


def _require_allowed_ids(key: Key, room: Room, pattern: str, form: str) -> None:
    for entry_key, entry in _allowed(key, room):
        require_form(entry_key, entry, f"everyone|{pattern}", form)


def _require_numeric_ids(key: Key, room: Room) -> None:
    _require_channel_ids(key, room, r"[0-9]+", "a channel's numeric id")
    form = f"user:NUMBER or group:NUMBER on {room.platform.title()}: an id, not a name"
    _require_allowed_ids(key, room, r"(?:user|group):[0-9]+", form)


def _check_telegram(key: Key, room: TelegramRoom) -> None:
    form = "a Telegram bot token, as in 123456:ABC-DEF, from @BotFather"
    require_secret_form((*key, "token"), room.token, r"[0-9]+:[A-Za-z0-9_-]+", form)
    require_url((*key, "api_url"), room.api_url)
    _require_channel_ids(key, room, r"-?[1-9][0-9]{0,18}", "a chat's number, which /chatid gives")
    for index, channel in enumerate(room.channels or ()):
        if not channel.startswith("-"):
            problem = f"is {channel}, but a group's id has a minus sign; did you mean -{channel}?"
            raise Fault((*key, "channels", index), problem)
    form = "user:NUMBER or group:-NUMBER on Telegram; /chatid gives both numbers"
    _require_allowed_ids(key, room, r"user:[0-9]+|group:-[0-9]+", form)


def _check_slack(key: Key, room: SlackRoom) -> None:
    if room.token.reveal().startswith("xapp-") and room.app_token.reveal().startswith("xoxb-"):
        raise Fault((*key, "token"), "and app_token are swapped: xoxb- is token, xapp- app_token")
    require_secret_form((*key, "token"), room.token, r"xoxb-.+", "a bot token, starting xoxb-")
    form = "an app-level token, starting xapp-"
    require_secret_form((*key, "app_token"), room.app_token, r"xapp-[!-~]+", form)
    require_url((*key, "api_url"), room.api_url)
    _require_channel_ids(key, room, r"[A-Z][A-Z0-9_]*", "a channel's id, as in C0123, not its name")


def _check_discord(key: Key, room: DiscordRoom) -> None:
    require_form((*key, "guild"), room.guild, r"[0-9]+", "the server's numeric id")
    require_url((*key, "api_url"), room.api_url)
    require_url((*key, "gateway_url"), room.gateway_url, ("wss", "ws"))
    _require_numeric_ids(key, room)


def _check_zulip(key: Key, room: ZulipRoom) -> None:
    require_url((*key, "site"), room.site)
    require_form((*key, "email"), room.email, r"[^\s@]+@[^\s@]+", "the bot's email address")
    _require_numeric_ids(key, room)
