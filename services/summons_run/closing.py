"""The step that ends a run, and its closing line."""

from msgspec import structs

from summons_core.messages import Message
from summons_core.text import code, counted, duration, plain
from summons_run.desk import Desk
from summons_run.holding import withdraw
from summons_run.posts import post
from summons_store import runs, sessions
from summons_store.runs import Outcome, Run

_FILES_NAMED = 5

_HEADLINES: dict[Outcome, str] = {
    "finished": "✅ Finished",
    "quiet": "✅ Closed after {quiet} of quiet",
    "stopped": "🛑 Stopped",
    "unconfigured": "🛑 Ended, because its agent or code is no longer configured",
    "failed": "💥 Ended by a fault in Summons; the log has the cause",
}


async def close(desk: Desk, run: Run, outcome: Outcome) -> None:
    outgoing: list[Message] = await desk.status.end(run)
    if outcome == "exposed":
        # Nothing of the session may show, so the line is bare, and fit for the public.
        line = post(run, "closing", "🛑 Ended, because this conversation is now public.")
        outgoing = [structs.replace(line, audience="public")] if run.announced else []
    elif run.announced:
        outgoing.append(post(run, "closing", await _closing_line(desk, run, outcome)))
    elif run.side and run.summary:  # it has no closing line to carry this
        outgoing.append(post(run, "answer", run.summary))
    elif run.side and outcome in ("unconfigured", "failed"):
        outgoing.append(post(run, "notice", f"{_HEADLINES[outcome]}."))
    outgoing.append(desk.runtime.event("run.closed", run=run.id, outcome=outcome, cost=run.cost))
    settled, cards = withdraw(desk, run, exposed=outcome == "exposed")
    await desk.commit(runs.close(run, outcome, desk.clock.now()), *settled, send=cards + outgoing)


async def _closing_line(desk: Desk, run: Run, outcome: Outcome) -> str:
    quiet = duration(run.quiet_time(run.taken))
    headline = _HEADLINES[outcome].format(quiet=quiet)
    link = f"[Run]({desk.runtime.run_url(run.id)})"
    facts = [f"{counted(run.taken, 'request')} handled"]
    if unread := run.received - run.taken:
        facts.append(f"{unread} left unanswered")
    if run.tool_calls:
        facts.append(counted(run.tool_calls, "tool call"))
        if files := await sessions.changed_files(desk.runtime.store, run.session, run.target):
            facts.append(_changed(files))
    facts.append(f"${run.cost:.2f}" if run.cost >= 0.005 or not run.cost else "under $0.01")
    summary = f": {plain(run.summary)}" if run.summary else "."
    return f"{headline}{summary}\n{' · '.join([*facts, link])}"


def _changed(files: list[str]) -> str:
    named = ", ".join(map(code, files[:_FILES_NAMED]))
    more = len(files) - _FILES_NAMED
    return f"changed {named} and {more} more" if more > 0 else f"changed {named}"
