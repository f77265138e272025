"""A token names one run, and is good while that run is open. Nothing of it is stored."""

import hmac
import re

from summons_service.runtime import Runtime
from summons_store import runs
from summons_store.runs import Run

_TOKEN = re.compile(r"([0-9a-f]{32})\.[\w-]+", re.ASCII)


def token_for(runtime: Runtime, run: str) -> str:
    return f"{run}.{runtime.sealer.token(f'mcp/{run}').reveal()}"


async def run_of(runtime: Runtime, token: str) -> Run | None:
    form = _TOKEN.fullmatch(token)
    if not (form and hmac.compare_digest(token, token_for(runtime, form[1]))):
        return None
    run = await runs.load(runtime.store, form[1])
    if run is None or run.state != "open":
        return None
    settings = await runtime.settings_at(run.config_version)
    expired = run.for_client and run.started_at + run.quiet_time(0) <= runtime.clock.now()
    return None if expired or run.agent not in settings.config.agents else run
