"""A client's call, through the same gateway as the agent's own."""

import asyncio

from summons_core import limits
from summons_core.errors import Conflict, TryAgain
from summons_core.tasks import together
from summons_run import gateway, holding
from summons_run.acting import commit_for_client
from summons_run.gateway import MustWait
from summons_run.tools.tool import Call
from summons_store import holds
from summons_store.holds import Result


async def answer(call: Call, name: str, arguments: str) -> Result:
    try:
        try:
            result = await gateway.use(call, name, arguments)
        except MustWait as wait:
            return await _hold(call, wait)
        await commit_for_client(call)
    except Conflict:
        return Result("Error: the run has ended or changed, so nothing was done.", failed=True)
    except TryAgain:
        return Result("Outcome unknown: Summons lost its database during this call.", failed=True)
    return result


async def _hold(call: Call, wait: MustWait) -> Result:
    """Clients give up long before a hold expires, so the same call again waits on the same hold."""
    if wait.held_as:
        return await _result_of(call, wait.held_as)
    if len(call.run.held) >= limits.HELD_CALLS_PER_RUN:
        return Result(f"Error: {limits.HELD_CALLS_PER_RUN} calls are held already.", failed=True)
    return await _result_of(call, (await holding.hold(call, wait)).id)


async def _result_of(call: Call, id: str) -> Result:
    runtime, settled = call.desk.runtime, asyncio.Event()

    async def on_settled(_: object) -> None:
        settled.set()

    async def stored() -> Result | None:
        found = await holds.find(runtime.store, id)
        if found and found.call.state == "withdrawn":
            return Result("Not run: the run ended, so the call was withdrawn.", failed=True)
        return found.call.result if found else None

    async with runtime.bus.listen(holding.subject_of(id), on_settled):
        if not (result := await stored()):
            await together(settled.wait(), runtime.clock.sleep(limits.MCP_WAIT_SECONDS))
            result = await stored()
    if result is None:
        return Result(
            f"Held as {id}: it runs once, when an admin sends /approve {id} in the chat. "
            "Make the same call again to learn its result.",
            failed=True,
        )
    await call.desk.commit(holds.collect(id))
    return result
