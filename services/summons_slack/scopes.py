"""What the Slack app must be allowed to do. The manifest and the advice both come from here."""

from collections.abc import Iterable
from typing import NamedTuple

from summons_core.errors import FixSetup


class Scope(NamedTuple):
    purpose: str
    event: str = ""  # the subscription that it permits
    essential: bool = True  # otherwise a room runs without it, until a call needs it


SCOPES = {
    "channels:history": Scope("read public channels", "message.channels"),
    "groups:history": Scope("read private channels", "message.groups"),
    "im:history": Scope("read direct messages", "message.im"),
    "mpim:history": Scope("read group messages", "message.mpim"),
    "channels:read": Scope("look up public channels"),
    "groups:read": Scope("look up private channels"),
    "im:read": Scope("look up direct messages"),
    "mpim:read": Scope("look up group messages"),
    "chat:write": Scope("post"),
    "reactions:read": Scope("hear reactions", "reaction_added"),
    "reactions:write": Scope("mark a mention as seen"),
    "files:read": Scope("read images"),
    "files:write": Scope("send files"),
    "users:read": Scope("look up names"),
    "usergroups:read": Scope("check user groups", essential=False),
    "im:write": Scope("write to someone privately", essential=False),
}


def require_essential(granted: Iterable[str]) -> None:
    """Without a scope its events are simply not sent, so waiting for an error would not do."""
    held = set(granted)
    if absent := [name for name, scope in SCOPES.items() if scope.essential and name not in held]:
        raise lacking(absent)


def lacking(names: Iterable[str]) -> FixSetup:
    listed = ", ".join(f"{n} (to {SCOPES[n].purpose})" if n in SCOPES else n for n in names)
    return FixSetup(
        f"the Slack app lacks {listed}; paste the output of `summons slack-manifest` "
        "under App Manifest in the app's settings, then reinstall the app"
    )
