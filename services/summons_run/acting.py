"""The step that answers one tool call."""

from pydantic_ai.messages import ModelRequest, ToolCallPart

from summons_run import gateway
from summons_run.desk import Desk
from summons_run.history import History, result_of
from summons_run.tools.tool import Call
from summons_store import runs
from summons_store.runs import Run


async def act(desk: Desk, run: Run, history: History, part: ToolCallPart) -> None:
    """The result commits with all that the call wrote and sent, so those happen exactly once."""
    call = Call(desk, run)
    interrupted, desk.in_step = not desk.in_step, False
    arguments = part.args if isinstance(part.args, str) else part.args_as_json_str()
    text = await gateway.use(call, part.tool_name, arguments, interrupted=interrupted)
    progress = runs.count_tool_call(run.id, summary=call.summary)
    await history.append(
        [ModelRequest([result_of(part, text)])],
        lambda writes: desk.commit(progress, *writes, *call.writes, send=call.outgoing),
    )
    desk.in_step = True
    desk.unsaved = None
