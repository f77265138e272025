"""What stands between this process and doing its job."""

from collections.abc import Callable

import structlog

log = structlog.get_logger()

STARTING = "starting"


class Health:
    def __init__(self) -> None:
        self.problems: dict[str, str] = {}
        # For each part, whether the config asks something of it that it has not yet begun.
        self.is_behind: dict[str, Callable[[], bool]] = {}

    def now(self) -> dict[str, str]:
        return {part: STARTING for part, is_so in self.is_behind.items() if is_so()} | self.problems

    def report(self, part: str, problem: str) -> None:
        if self.problems.get(part) != problem and problem != STARTING:
            log.warning("not ready", part=part, problem=problem)
        self.problems[part] = problem

    def clear(self, part: str) -> None:
        if self.problems.pop(part, STARTING) != STARTING:
            log.info("ready again", part=part)
