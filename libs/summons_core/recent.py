"""Values that are worth keeping only for a while."""

from collections import OrderedDict
from collections.abc import Hashable
from datetime import datetime, timedelta
from typing import Generic, TypeVar

from summons_core.clock import Clock

T = TypeVar("T")


class Recent(Generic[T]):
    """Each value lasts `lifetime` from when it was put, and then takes no memory."""

    def __init__(self, clock: Clock, lifetime: timedelta) -> None:
        self._clock = clock
        self._lifetime = lifetime
        self._values: OrderedDict[Hashable, tuple[datetime, T]] = OrderedDict()

    def get(self, key: Hashable) -> T | None:
        entry = self._values.get(key)
        return entry[1] if entry and entry[0] > self._clock.now() else None

    def clear(self) -> None:
        self._values.clear()

    def put(self, key: Hashable, value: T) -> None:
        now = self._clock.now()
        self._values[key] = (now + self._lifetime, value)
        self._values.move_to_end(key)
        while next(iter(self._values.values()))[0] <= now:
            self._values.popitem(last=False)
