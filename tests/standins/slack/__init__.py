"""A Slack workspace on loopback: the Web API, Socket Mode, and people who write.

async with Slack() as slack:
    channel = slack.channel()
    channel.say("{bot} hello")
    await slack.posted("Noted.")
"""

from tests.standins.slack.channels import BOT, MEMBER, OTHER_BOT, STRANGER, TEAM
from tests.standins.slack.server import GROUP, Slack

__all__ = ["BOT", "GROUP", "MEMBER", "OTHER_BOT", "STRANGER", "TEAM", "Slack"]
