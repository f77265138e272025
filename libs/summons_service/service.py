"""What a service package gives the `summons` command, as `service.create(runtime)`."""

from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from typing import Any

from litestar.types import ControllerRouterHandler

from summons_core.tasks import forever


@dataclass(frozen=True)
class Service:
    run: Callable[[], Coroutine[Any, Any, None]] = forever  # until cancelled
    routes: Sequence[ControllerRouterHandler] = ()
