"""The platforms under test. Each is a `Driver`, named as module:class."""

DRIVERS = {
    "discord": "tests.conformance.discord:DiscordDriver",
    "slack": "tests.conformance.slack:SlackDriver",
    "telegram": "tests.conformance.telegram:TelegramDriver",
    "zulip": "tests.conformance.zulip:ZulipDriver",
}
