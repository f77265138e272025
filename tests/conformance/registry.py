"""The platforms under test. Each is a `Driver`, named as module:class."""

DRIVERS = {
    "telegram": "tests.conformance.telegram:TelegramDriver",
}
