"""People's side of Slack: channels, and what the composer makes of their typing."""

import html
import re
import time

TEAM = "T0TEAM0001"
BOT, MEMBER, STRANGER, OTHER_BOT = "U0SUMMONS1", "U0MEMBER01", "U0STRANGER", "U0MONITOR1"
NAMES = {BOT: "summons", MEMBER: "member", STRANGER: "stranger", OTHER_BOT: "monitor"}
BOT_IDS = {BOT: "B0SUMMONS1", OTHER_BOT: "B0MONITOR1"}

_TYPED = re.compile(r"(```.*?```|`[^`]+`|\{bot\})", re.DOTALL)


def user_object(id):
    blank = ("avatar_hash", "title", "phone", "skype", "status_text", "status_emoji")
    names = ("real_name", "display_name", "real_name_normalized", "display_name_normalized")
    profile = dict.fromkeys(blank, "") | dict.fromkeys(names, NAMES[id]) | {"fields": None}
    flags = {"is_bot": id in BOT_IDS, "is_app_user": False}
    return {"id": id, "name": NAMES[id], "profile": profile, "updated": 0, **flags}


def composed(typed):
    """The `text` and `blocks` of a message. In code, a mention is in the one but not the other."""
    runs, preformatted = [], []
    for piece in filter(None, _TYPED.split(typed)):
        literal = {"type": "text", "text": piece.strip("`").replace("{bot}", f"<@{BOT}>")}
        if piece == "{bot}":
            runs.append({"type": "user", "user_id": BOT})
        elif piece.startswith("```"):
            preformatted.append({"type": "rich_text_preformatted", "elements": [literal]})
        else:
            runs.append(literal | ({"style": {"code": True}} if piece.startswith("`") else {}))
    elements = [{"type": "rich_text_section", "elements": runs}, *preformatted]
    text = html.escape(typed, quote=False).replace("{bot}", f"<@{BOT}>")
    return {"text": text, "blocks": [{"type": "rich_text", "elements": elements}]}


class Timestamps:
    def __init__(self):
        self._last = 0

    def next(self):
        self._last = max(self._last + 1, time.time_ns() // 1000)
        return f"{self._last // 10**6}.{self._last % 10**6:06}"


class Channel:
    """`type` is as events have it: channel, group (a private channel), mpim or im."""

    def __init__(self, slack, id, type, **flags):
        self.id = id
        self.type = type
        self.flags = flags
        self.messages = {}
        self._slack = slack

    def say(self, typed, *, by=MEMBER, thread="", files=(), quietly=False, **fields):
        """Returns its ts. `files` are (name, bytes); `fields` replace the composer's."""
        message = composed(typed) | fields
        if files:
            uploads = [self._slack.keep_file(*file) for file in files]
            message |= {"subtype": "file_share", "files": uploads}
        return self.add(message, by=by, thread=thread, quietly=quietly)["ts"]

    def add(self, fields, *, by, thread, quietly=False):
        ts = self._slack.timestamps.next()
        message = {"type": "message", "ts": ts, "user": by, "text": ""}
        if by in BOT_IDS:
            message |= {"bot_id": BOT_IDS[by], "username": NAMES[by]}
        if thread:
            root = self.messages[thread]
            replies = root.get("reply_count", 0) + 1
            root |= {"thread_ts": thread, "latest_reply": ts, "reply_count": replies}
            message["thread_ts"] = thread
        self.messages[ts] = {k: v for k, v in (message | fields).items() if v is not None}
        if not quietly:
            self.deliver(ts)
        return self.messages[ts]

    def deliver(self, ts, *, type="message", **options):
        where = {"channel": self.id} | ({"channel_type": self.type} if type == "message" else {})
        self._slack.emit(self.messages[ts] | where | {"type": type, "event_ts": ts}, **options)

    def change(self, ts, **fields):
        """An edit, a link's preview or a new count of replies."""
        previous = dict(self.messages[ts])
        self.messages[ts] |= fields
        now = self._slack.timestamps.next()
        event = {"type": "message", "subtype": "message_changed", "hidden": True, "ts": now}
        where = {"channel": self.id, "channel_type": self.type, "event_ts": now}
        self._slack.emit(
            event | where | {"message": self.messages[ts], "previous_message": previous}
        )

    def edit(self, ts, typed):
        edited = {"user": self.messages[ts]["user"], "ts": self._slack.timestamps.next()}
        self.change(ts, **composed(typed), edited=edited)

    def react(self, ts, name="+1", *, by=MEMBER):
        self._slack.emit(
            {
                "type": "reaction_added",
                "user": by,
                "reaction": name,
                "item": {"type": "message", "channel": self.id, "ts": ts},
                "item_user": self.messages[ts]["user"],
                "event_ts": self._slack.timestamps.next(),
            }
        )

    def press(self, ts, label, *, by=MEMBER):
        """Returns the envelope's id."""
        message = self.messages[ts]
        buttons = message["blocks"][-1]["elements"]
        button = next(button for button in buttons if button["text"]["text"] == label)
        payload = {
            "type": "block_actions",
            "user": {"id": by, "username": NAMES[by], "team_id": TEAM},
            "team": {"id": TEAM},
            "channel": {"id": self.id},
            "container": {"type": "message", "message_ts": ts, "channel_id": self.id},
            "message": message,
            "actions": [button | {"action_ts": self._slack.timestamps.next()}],
        }
        return self._slack.sockets.send("interactive", payload)

    def info(self):
        common = {"id": self.id, "created": 0, "is_im": self.type == "im", "is_org_shared": False}
        if self.type == "im":
            return common | {"priority": 0} | self.flags
        name, blank = self.flags.get("name", "team"), {"value": "", "creator": "", "last_set": 0}
        return (
            common
            | dict.fromkeys(("is_archived", "is_general", "is_group", "is_shared"), False)
            | {"name": name, "name_normalized": name, "creator": MEMBER}
            | {"topic": blank, "purpose": blank, "is_channel": True}
            | {"is_mpim": self.type == "mpim", "is_private": self.type != "channel"}
            | self.flags
        )
