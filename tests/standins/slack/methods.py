"""The Web API's methods. Each takes the request's arguments, and is named as in slack-sdk."""

import json

from tests.standins.slack.channels import BOT, BOT_IDS, NAMES, TEAM, user_object
from tests.standins.slack.posts import Post, Refusal, seen_as

_PAGE = 120  # fewer than were asked for, as Slack may give

SCOPE_OF = {
    "chat.postMessage": "chat:write",
    "chat.update": "chat:write",
    "conversations.open": "im:write",
    "files.completeUploadExternal": "files:write",
    "files.getUploadURLExternal": "files:write",
    "reactions.add": "reactions:write",
    "usergroups.users.list": "usergroups:read",
    "users.info": "users:read",
}


class Methods:
    def __init__(self, slack):
        self._slack = slack

    def auth_test(self):
        team = {"url": "https://team.example/", "team": "Team", "team_id": TEAM}
        return team | {"user": NAMES[BOT], "user_id": BOT, "bot_id": BOT_IDS[BOT]}

    def apps_connections_open(self):
        return {"url": f"{self._slack.origin.replace('http', 'ws')}/link?{self._slack.ticket}"}

    def users_info(self, user):
        if user not in NAMES:
            raise Refusal("user_not_found")
        return {"user": user_object(user)}

    def users_conversations(self, types, exclude_archived, **paging):
        names = {"channel": "public_channel", "group": "private_channel"}
        channels = self._slack.channels.values()
        listed = [c.info() for c in channels if names.get(c.type, c.type) in types.split(",")]
        return _page("channels", listed, **paging)

    def usergroups_users_list(self, usergroup):
        if usergroup not in self._slack.groups:
            raise Refusal("no_such_subteam")
        return {"users": self._slack.groups[usergroup]}

    def conversations_info(self, channel):
        return {"channel": self._channel(channel).info()}

    def conversations_open(self, users):
        return {"channel": {"id": self._slack.direct(users).id}}

    def conversations_history(self, channel, **options):
        tops = [m for ts, m in self._channel(channel).messages.items() if _is_top(ts, m)]
        counts = {"pin_count": 0, "channel_actions_ts": None, "channel_actions_count": 0}
        return _messages(tops[::-1], **options) | counts

    def conversations_replies(self, channel, ts, **options):
        messages = self._channel(channel).messages
        if ts not in messages:
            raise Refusal("thread_not_found")
        replies = [m for m in messages.values() if m.get("thread_ts") == ts != m["ts"]]
        return _messages(replies, root=messages[ts], **options)

    def reactions_add(self, channel, timestamp, name):
        if timestamp not in self._channel(channel).messages:
            raise Refusal("message_not_found")
        assert name == "eyes"
        if timestamp in self._slack.seen:
            raise Refusal("already_reacted")
        self._slack.seen.append(timestamp)
        self._channel(channel).react(timestamp, name, by=BOT)
        return {}

    def chat_postMessage(self, channel, thread_ts="", metadata=None, **arguments):
        assert arguments["unfurl_links"] is arguments["unfurl_media"] is False
        fields = {"text": arguments["text"], "blocks": arguments["blocks"], "metadata": metadata}
        message = self._post(channel, thread_ts, fields, seen_as(arguments))
        return {"channel": channel, "ts": message["ts"], "message": message}

    def chat_update(self, channel, ts, **arguments):
        post = next((post for post in self._slack.posts if post.ts == ts), None)
        if post is None or post.channel != channel:
            raise Refusal("message_not_found")
        vars(post).update(seen_as(arguments))
        text = arguments["text"]
        self._channel(channel).change(ts, text=text, blocks=arguments["blocks"])
        self._slack.on_post(post)
        return {"channel": channel, "ts": ts, "text": text, "message": {"text": text}}

    def files_getUploadURLExternal(self, filename, length):
        if not int(length):
            raise Refusal("invalid_arguments")
        id = self._slack.keep_file(filename, b"")["id"]
        return {"file_id": id, "upload_url": f"{self._slack.origin}/upload/{id}"}

    def files_completeUploadExternal(self, files, channel_id, thread_ts=""):
        ((id, title),) = [(file["id"], file["title"]) for file in json.loads(files)]
        fields = {"files": [self._slack.file_object(id)], "subtype": "file_share"}
        self._post(channel_id, thread_ts, fields, {"files": [self._slack.files[id][1]]})
        return {"files": [{"id": id, "title": title}]}

    def _post(self, id, thread, fields, shown):
        channel = self._channel(id)
        assert not thread or _is_top(thread, channel.messages[thread]), "thread_ts must be a root's"
        message = channel.add(fields, by=BOT, thread=thread)
        self._slack.posts.append(post := Post(id, message["ts"], thread, **shown))
        self._slack.on_post(post)
        return message

    def _channel(self, id):
        if id not in self._slack.channels:
            raise Refusal("channel_not_found")
        return self._slack.channels[id]


def _is_top(ts, message):
    return message.get("thread_ts", ts) == ts or message.get("subtype") == "thread_broadcast"


def _messages(messages, *, root=None, oldest="", latest="9", include_all_metadata="0", **paging):
    page = _page("messages", [m for m in messages if oldest < m["ts"] < latest], **paging)
    found = [root, *page["messages"]] if root else page["messages"]
    if include_all_metadata == "0":
        found = [{k: v for k, v in message.items() if k != "metadata"} for message in found]
    return page | {"messages": found, "has_more": bool(page["response_metadata"]["next_cursor"])}


def _page(name, items, *, limit, cursor="0"):
    assert 0 < int(limit) < 1000
    start = int(cursor)
    end = start + min(int(limit), _PAGE)
    more = {"next_cursor": str(end) if end < len(items) else ""}
    return {name: items[start:end], "response_metadata": more}
