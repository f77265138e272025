"""The steps that answer one tool call."""

from pydantic_ai.messages import ModelRequest, ToolCallPart

from summons_core.messages import Wake
from summons_run import gateway, holding
from summons_run.desk import Desk
from summons_run.gateway import MustWait
from summons_run.history import History, result_of
from summons_run.tools.tool import Call
from summons_store import runs
from summons_store.holds import HeldCall
from summons_store.runs import Run


async def act(desk: Desk, run: Run, history: History, part: ToolCallPart) -> None:
    """The result commits with all that the call wrote and sent, so those happen exactly once."""
    call = Call(desk, run)
    interrupted, desk.in_step = not desk.in_step, False
    arguments = part.args if isinstance(part.args, str) else part.args_as_json_str()
    try:
        if held := run.own_held_call:
            result = await holding.conclude(call, held)
        else:
            result = await gateway.use(call, part.tool_name, arguments, interrupted=interrupted)
    except MustWait as wait:
        await holding.hold(call, wait)
        return
    progress = runs.count_tool_call(run.id, summary=call.summary)
    await history.append(
        [ModelRequest([result_of(part, result.text)])],
        lambda writes: desk.commit(progress, *writes, *call.writes, send=call.outgoing),
    )
    desk.in_step = True
    desk.unsaved = None


async def act_for_client(desk: Desk, run: Run, held: HeldCall) -> None:
    """An MCP client's held call is concluded whether or not the client is still there."""
    call = Call(desk, run, outside=True)
    result = await holding.conclude(call, held)
    await commit_for_client(call)
    await desk.runtime.bus.broadcast(holding.subject_of(held.id), result)


async def commit_for_client(call: Call) -> None:
    run, desk = call.run, call.desk
    quiet_until = None if run.for_client else desk.clock.now() + run.quiet_time(run.taken)
    progress = runs.count_tool_call(run.id, summary=call.summary, quiet_until=quiet_until)
    if call.summary is not None:
        call.outgoing.append(Wake(conversation=run.conversation, run=run.id))
    await desk.commit(progress, *call.writes, send=call.outgoing)
