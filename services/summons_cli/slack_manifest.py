"""The manifest from which Slack creates an app with all that Summons needs."""

import json
import re
from urllib.parse import quote

from summons_cli import terminal
from summons_core.errors import FixSetup
from summons_slack.scopes import SCOPES

_CREATE = "https://api.slack.com/apps?new_app=1&manifest_json="
_NAME_CHARACTERS = 35


def show(name: str) -> None:
    """The link goes to standard error, so that the manifest alone can be piped."""
    manifest = _manifest(name)
    terminal.say(json.dumps(manifest, indent=2))
    query = quote(json.dumps(manifest, separators=(",", ":")), safe="")
    terminal.warn(f"\nTo create the app, open this link:\n{_CREATE}{query}")


def _manifest(name: str) -> dict[str, object]:
    if not name.strip() or len(name) > _NAME_CHARACTERS:
        raise FixSetup(f"Slack takes a name of 1 to {_NAME_CHARACTERS} characters.")
    handle = "-".join(re.findall(r"[a-z0-9._]+", name.lower())) or "summons"
    return {
        "display_information": {"name": name, "description": "AI agents in your team's chat"},
        "features": {
            "bot_user": {"display_name": handle, "always_online": True},
            # Without this tab nobody can send the bot a direct message.
            "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": False},
        },
        "oauth_config": {"scopes": {"bot": list(SCOPES)}},
        "settings": {
            "event_subscriptions": {"bot_events": [s.event for s in SCOPES.values() if s.event]},
            "interactivity": {"is_enabled": True},
            "socket_mode_enabled": True,
            "token_rotation_enabled": False,
        },
    }
