"""Daily spending limits, on the agent and on the room that the run came from."""

from summons_core.errors import GiveUp
from summons_run.desk import Desk
from summons_store import spending
from summons_store.runs import Run
from summons_store.store import Write


async def check_budget(desk: Desk, run: Run) -> None:
    today = desk.clock.now().date()
    for spender, budget in _budgets(desk, run).items():
        if (
            budget is not None
            and await spending.spent(desk.runtime.store, spender, today) >= budget
        ):
            raise GiveUp(f"Today's budget of ${budget:.2f} is spent; it renews at midnight UTC.")


def charge(desk: Desk, run: Run, dollars: float) -> list[Write]:
    return [spending.add(_budgets(desk, run), desk.clock.now().date(), dollars)] if dollars else []


def _budgets(desk: Desk, run: Run) -> dict[str, float | None]:
    config = desk.runtime.settings.config
    return {spender: config.budget_of(spender) for spender in (f"agents.{run.agent}", run.origin)}
