"""People and channels, kept up by events so that receiving a message takes no call."""

from summons_core.chat import Audience, Sender
from summons_zulip import wire


class Roster:
    def __init__(self, organisation: wire.Organisation) -> None:
        self.me = organisation.user_id
        self.reset(organisation)

    def reset(self, organisation: wire.Organisation) -> None:
        # Someone who is reactivated is not announced as new, so the inactive are kept too.
        users = organisation.realm_users + organisation.realm_non_active_users
        self._users = {user.user_id: user for user in users}
        self._private = {c.stream_id: c.invite_only for c in organisation.subscriptions}

    def apply(self, event: wire.RosterEvent) -> None:
        match event:
            case wire.UserEvent(op="add", person=new):
                self._users[new.user_id] = wire.User(new.user_id, new.full_name, new.is_bot)
            case wire.UserEvent(op="update", person=changed) if changed.user_id in self._users:
                user = self._users[changed.user_id]
                user.full_name = changed.full_name or user.full_name
            case wire.SubscriptionEvent(op="add"):
                self._private |= {c["stream_id"]: c["invite_only"] for c in event.subscriptions}
            case wire.ChannelEvent(property="invite_only"):
                self._private[event.stream_id] = event.value is True

    @property
    def my_name(self) -> str:
        return self._users[self.me].full_name

    def sender(self, id: int, name: str = "") -> Sender:
        """Whoever is not listed is one of the server's own bots, such as Notification Bot."""
        user = self._users.get(id, wire.User(id, name, is_bot=True))
        return Sender(f"zulip:user/{id}", name or user.full_name, user.is_bot)

    def audience(self, channel: int) -> Audience:
        """Of a channel that the bot can read, which without a subscription is a public one."""
        return "private" if self._private.get(channel) else "public"
