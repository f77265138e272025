"""The post that shows a held call, and the edit that says what became of it."""

import json

import msgspec
from msgspec import Struct, structs

from summons_core import limits
from summons_core.messages import Button, Post
from summons_core.text import code, fenced, plain, shorten
from summons_run.posts import post
from summons_store.holds import HeldCall, State
from summons_store.runs import Run

# An edit reaches only the first part of a post, so a card must be one message on any platform.
_INLINE_CHARACTERS = 500
_NOTE_CHARACTERS = 200

_BUTTONS = {"Approve": "/approve", "Reject": "/reject", "Always": "/always"}


def spelled_out(arguments: Struct) -> str:
    """One spelling for each call, defaults included, in which nothing is invisible."""
    text = json.dumps(msgspec.to_builtins(arguments), indent=2, ensure_ascii=False)
    return "".join(c if c.isprintable() or c == "\n" else json.dumps(c)[1:-1] for c in text)


def asking(run: Run, held: HeldCall) -> list[Post]:
    how = (
        f"An admin of {plain(run.agent)} can {code(f'/approve {held.id}')}, "
        f"{code(f'/reject {held.id}')} or {code(f'/always {held.id}')} "
        f"within {limits.HELD_HOURS} hours."
    )
    buttons = tuple(Button(label, f"{command} {held.id}") for label, command in _BUTTONS.items())
    card = post(run, "notice", f"✋ Waiting for approval to call {_call(held)}\n{how}")
    posts = [structs.replace(card, id=_id(held), buttons=buttons)]
    if len(held.arguments) > _INLINE_CHARACTERS:
        heading = f"The arguments of call {code(held.id)}:"
        posts.insert(0, post(run, "notice", f"{heading}\n{fenced(held.arguments, 'json')}"))
    return posts


def decided(run: Run, held: HeldCall, state: State) -> Post:
    by = f" by {plain(shorten(held.decider.name, 80))}" if held.decider else ""
    headline = {
        "begun": f"✅ Approved{by}",
        "rejected": f"🚫 Rejected{by}",
        "expired": f"⌛ Not decided within {limits.HELD_HOURS} hours",
        "withdrawn": "🛑 Withdrawn, because the run ended",
    }[state]
    note = f"\nNote: {plain(shorten(held.note, _NOTE_CHARACTERS))}" if held.note else ""
    return structs.replace(post(run, "notice", f"{headline}: {_call(held)}{note}"), edits=_id(held))


def blanked(run: Run, held: HeldCall) -> Post:
    """For a conversation that has become public."""
    return structs.replace(post(run, "notice", "🛑 Withdrawn."), edits=_id(held), audience="public")


def reminder(run: Run, held: HeldCall) -> Post:
    return post(
        run,
        "notice",
        f"I will read that once an admin has decided on my call to {code(held.tool)}: "
        f"{code(f'/approve {held.id}')} or {code(f'/reject {held.id}')}. `/stop` ends the run.",
    )


def _call(held: HeldCall) -> str:
    if len(held.arguments) > _INLINE_CHARACTERS:
        return f"{code(held.tool)} with the arguments above, of call {code(held.id)}."
    return f"{code(held.tool)} with\n{fenced(held.arguments, 'json')}"


def _id(held: HeldCall) -> str:
    return f"{held.run}-held-{held.id}"
