"""Which calls wait for an admin. A hold grants nothing, and no grant implies one."""

from collections.abc import Iterable

from summons_core.resources import Hold
from summons_policy.scopes import scope_covers


def is_held(holds: Iterable[Hold], tool: str, agent: str) -> bool:
    return any(hold.tool in ("*", tool) and scope_covers(hold.scope, agent) for hold in holds)
