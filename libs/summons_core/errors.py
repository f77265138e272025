"""Errors, named by what the caller should do next."""


class SummonsError(Exception):
    """Its message is one plain line that names the cause and holds no secret."""


class TryAgain(SummonsError):
    """The same call may work later."""

    def __init__(self, reason: str, *, after: float | None = None) -> None:
        super().__init__(reason)
        self.after = after


class RateLimited(TryAgain):
    """The other side refused for now, so the call is known to have had no effect."""


class NotYet(TryAgain):
    """It waits for something that only its own thread depends on, so others may overtake it."""


class FixSetup(SummonsError):
    """An operator has to act, and the message says how."""


class GiveUp(SummonsError):
    """The same call will never work."""


class Conflict(SummonsError):
    """A compare-and-set lost and nothing was written: read again, then decide again."""


def reason_of(error: Exception) -> str:
    """A time-out has no message of its own."""
    return str(error) or "no answer in time"
