"""A run's posts."""

from summons_core.chat import File
from summons_core.ids import new_id
from summons_core.messages import Post, PostKind
from summons_store.runs import Run


def post(run: Run, kind: PostKind, text: str, *, files: tuple[File, ...] = ()) -> Post:
    """A post is committed with the step that makes it, so any fresh id is sent once."""
    return Post(
        id=new_id(),
        address=run.address,
        conversation=run.conversation,
        kind=kind,
        text=text,
        agent=run.agent,
        run=run.id,
        audience=run.audience,
        files=files,
    )
