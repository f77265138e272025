"""Sliding-window rate limits."""

from collections import OrderedDict, deque
from datetime import datetime


class RateLimit:
    """At most `count` uses per key in any `seconds`. Keys that have gone quiet cost nothing."""

    def __init__(self, count: int, seconds: float) -> None:
        self._count = count
        self._seconds = seconds
        self._uses: OrderedDict[str, deque[float]] = OrderedDict()

    def wait(self, key: str, now: datetime) -> float:
        """Seconds until `key` may be used again."""
        uses = self._uses.get(key)
        if uses is None or len(uses) < self._count:
            return 0
        return max(0, uses[0] + self._seconds - now.timestamp())

    def take(self, key: str, now: datetime) -> bool:
        if self.wait(key, now):
            return False
        moment = now.timestamp()
        self._uses.setdefault(key, deque(maxlen=self._count)).append(moment)
        self._uses.move_to_end(key)
        while next(iter(self._uses.values()))[-1] < moment - self._seconds:
            self._uses.popitem(last=False)
        return True
