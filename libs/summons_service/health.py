"""What stands between this process and doing its job."""

import structlog

log = structlog.get_logger()

STARTING = "starting"


class Health:
    def __init__(self) -> None:
        self.problems: dict[str, str] = {}

    def report(self, part: str, problem: str) -> None:
        if self.problems.get(part) != problem and problem != STARTING:
            log.warning("not ready", part=part, problem=problem)
        self.problems[part] = problem

    def clear(self, part: str) -> None:
        if self.problems.pop(part, STARTING) != STARTING:
            log.info("ready again", part=part)
