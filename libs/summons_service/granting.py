"""Changing a grant on someone's behalf. The caller commits the writes."""

from summons_core.errors import GiveUp
from summons_core.resources import Grant
from summons_policy.attenuation import objection
from summons_service.runtime import Runtime
from summons_store import audit, resources
from summons_store.store import Write


class NotPermitted(GiveUp):
    """The actor holds too little. Commit `record`, which audits the attempt."""

    def __init__(self, reason: str, record: Write) -> None:
        super().__init__(reason)
        self.record = record


def give(runtime: Runtime, actor: str, grant: Grant, *, source: str) -> list[Write]:
    """`source` is a word for how it came about, such as invite or gate."""
    record = _authorise(runtime, actor, "grant", grant)
    return [resources.add(runtime.sealer, "grants", grant.id, grant, source=source), record]


def revoke(runtime: Runtime, actor: str, grant: Grant) -> list[Write]:
    """A copy of it in the file stays."""
    return [resources.remove("grants", grant.id), _authorise(runtime, actor, "revoke", grant)]


def _authorise(runtime: Runtime, actor: str, action: str, grant: Grant) -> Write:
    reason = objection(runtime.settings.grants, actor, grant)
    record = audit.record(runtime.clock.now(), actor, action, str(grant), refused=reason or "")
    if reason:
        raise NotPermitted(reason, record)
    return record
