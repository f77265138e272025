"""The step that asks the model."""

from msgspec import structs
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
)

from summons_core import limits
from summons_core.errors import GiveUp
from summons_core.messages import Message
from summons_core.text import shorten
from summons_run import compaction, gateway
from summons_run.budget import charge, check_budget
from summons_run.desk import Desk
from summons_run.drafts import Drafts, can_be_watched
from summons_run.history import History, result_of
from summons_run.models import Reply, TooLong
from summons_run.posts import post
from summons_run.prompt import instructions
from summons_run.requests import Reading, read_requests
from summons_run.tools.tool import Call
from summons_store import runs
from summons_store.runs import Run

_ABANDONED = "Outcome unknown: the run ended before this call had returned."
_SPEAKING_TOOLS = ("reply", "send_file")


async def think(desk: Desk, run: Run) -> bool:
    """True if there is another step to take.

    Waiting requests are marked as taken in the same commit as the model's response, so until
    then a crash only means asking again.
    """
    desk.status.show(run, None)
    history = await desk.history(run)
    reading = await read_requests(desk.runtime, run)
    drafts = Drafts(desk.runtime, run) if can_be_watched(run) else None
    outgoing: list[Message] = []
    if run.summary:  # a request overtook `finish`, so no closing line will carry this
        outgoing.append(post(run, "answer", run.summary))

    try:
        reply = await _ask(desk, run, history, reading, drafts)
    except GiveUp as error:
        outgoing.append(post(run, "notice", str(error)))
        kept = _request(history, reading.without_images())
        await _commit(desk, run, history, kept, outgoing, cost=0, goes_on=False)
        return False
    finally:
        if drafts:
            drafts.stop()
    if reply is None:
        return True

    response = reply.response
    said = (response.text or "").strip()
    calls = [call.tool_name for call in response.tool_calls]
    if said and (not calls or "finish" in calls):
        outgoing.append(_answer(run, said, response))
    else:
        if drafts:
            await drafts.withdraw()
        if said:
            desk.status.show(run, shorten(said, 120))
        elif not calls and _owes_answer(run, history):
            outgoing.append(post(run, "notice", "The model ended its turn without an answer."))
    step = _request(history, reading)
    if said or calls:  # providers refuse an empty response in a later request
        step.append(response)
    await _commit(desk, run, history, step, outgoing, cost=reply.cost, goes_on=bool(calls))
    return bool(calls)


def _request(history: History, reading: Reading) -> list[ModelMessage]:
    """What the model is told beyond its history: one message, or none."""
    parts: list[ModelRequestPart] = [result_of(c, _ABANDONED) for c in history.unanswered_calls()]
    if reading.requests:
        parts.append(reading.part())
    return [ModelRequest(parts)] if parts else []


async def _ask(
    desk: Desk, run: Run, history: History, reading: Reading, drafts: Drafts | None
) -> Reply | None:
    """None if the history had to be compacted first."""
    if run.turn_steps >= limits.STEPS_PER_TURN:
        raise GiveUp(f"Paused after {limits.STEPS_PER_TURN} steps; ask me to go on.")
    await check_budget(desk, run)
    config = desk.runtime.settings.config
    while not compaction.is_due(desk, run, history):
        try:
            return await desk.office.models.ask(
                config,
                config.agents[run.agent].model,
                history.followed_by(_request(history, reading)),
                await instructions(desk, run),
                tools=gateway.definitions(Call(desk, run)),
                watcher=drafts,
            )
        except TooLong:
            if compaction.can_shrink(run):
                break
            if not reading.quoted:
                raise
            reading.drop_older_half()
    await compaction.compact(desk, run, history)
    return None


async def _commit(
    desk: Desk,
    run: Run,
    history: History,
    step: list[ModelMessage],
    outgoing: list[Message],
    *,
    cost: float,
    goes_on: bool,
) -> None:
    taken = run.taken + len(run.requests)
    if goes_on:
        progress = runs.continue_turn(run.id, taken=taken, cost=cost)
    else:
        quiet_until = desk.clock.now() + run.quiet_time(taken)
        progress = runs.end_turn(run.id, taken=taken, cost=cost, quiet_until=quiet_until)
        outgoing += await desk.status.end(run)
        outgoing.append(desk.runtime.event("turn.ended", run=run.id, cost=run.cost + cost))
    await history.append(
        step,
        lambda writes: desk.commit(progress, *writes, *charge(desk, run, cost), send=outgoing),
        read=_read_up_to(run),
    )
    desk.in_step = True


def _read_up_to(run: Run) -> tuple[int, str] | None:
    if not run.requests:
        return None
    last = run.requests[-1]
    return last.position, last.message.answerable_id or run.read_message


def _answer(run: Run, text: str, response: ModelResponse) -> Message:
    answer = post(run, "answer", text)
    if response.finish_reason == "length":
        return structs.replace(answer, text=f"{text}\n\n(The model's output limit cut this short.)")
    return answer


def _owes_answer(run: Run, history: History) -> bool:
    if run.requests:
        return any(request.message.verb != "reaction" for request in run.requests)
    responses = [message for message in history.messages if isinstance(message, ModelResponse)]
    called = (call.tool_name for r in responses[-run.turn_steps :] for call in r.tool_calls)
    return run.announced and not any(name in _SPEAKING_TOOLS for name in called)
