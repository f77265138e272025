"""Nobody grants more than they hold."""

from summons_core.resources import Grant
from summons_policy.grants import Grants, actions_covering
from summons_policy.scopes import scopes_overlap


def objection(grants: Grants, actor: str, grant: Grant) -> str | None:
    """Why `actor` may neither add nor revoke `grant`, if there is a reason."""
    operator = grants.is_operator(actor)
    if grant.effect == "deny":
        if not operator:
            return "only an operator may change a deny"
        if grant.principal in grants.identities(actor):
            return "nobody may change a deny on themselves"
        return None
    denies = [deny for deny in grants.denies_on(actor) if scopes_overlap(deny.scope, grant.scope)]
    if any(deny.action in actions_covering("admin") for deny in denies):
        return f"{actor} is denied admin within {grant.scope}"
    if any(_actions_overlap(deny.action, grant.action) for deny in denies):
        return f"{actor} is denied {grant.action} within {grant.scope}"
    if not grants.allows(actor, "admin", grant.scope):
        return f"{actor} is not an admin of {grant.scope}"
    by_default = operator and grant.action.startswith("repo:")
    if not grants.allows(actor, grant.action, grant.scope, by_default=by_default):
        return f"{actor} does not hold {grant.action} on {grant.scope}"
    return None


def _actions_overlap(one: str, other: str) -> bool:
    return one in actions_covering(other) or other in actions_covering(one)
