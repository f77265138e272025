"""A Zulip server with one organisation, on loopback."""

from tests.standins.zulip.server import Zulip

__all__ = ["Zulip"]
