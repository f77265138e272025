"""The one evaluator: any matching deny wins, and no matching allow denies."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

from summons_core.resources import ADMIN, Grant

Verdict = Literal["allow", "deny"] | None

EVERYWHERE = "**"


def scope_covers(scope: str, folder: str) -> bool:
    """`a` is only a, `a/*` its children, `a/**` itself and all below, `**` everything."""
    parent, _, last = scope.rpartition("/")
    if last == "**":
        return not parent or folder == parent or folder.startswith(f"{parent}/")
    if last == "*":
        return folder.rpartition("/")[0] == parent
    return scope == folder


def action_covers(held: str, wanted: str) -> bool:
    if held in ("*", wanted):
        return True
    if held == "admin":
        return wanted == "interact"
    return held.endswith(":*") and wanted.startswith(held[:-1])


class Grants:
    def __init__(self, grants: Iterable[Grant]) -> None:
        self._by_principal: defaultdict[str, list[Grant]] = defaultdict(list)
        for grant in (Grant(principal=ADMIN, action="*"), *grants):
            self._by_principal[grant.principal].append(grant)

    def verdict(self, principal: str, action: str, folder: str) -> Verdict:
        """None when no grant speaks of it."""
        effects = {
            grant.effect
            for grant in self._by_principal.get(principal, ())
            if action_covers(grant.action, action) and scope_covers(grant.scope, folder)
        }
        return "deny" if "deny" in effects else "allow" if effects else None

    def allows(self, principal: str, action: str, folder: str, *, by_default: bool = False) -> bool:
        verdict = self.verdict(principal, action, folder)
        return by_default if verdict is None else verdict == "allow"

    def is_operator(self, principal: str) -> bool:
        effects = {
            grant.effect
            for grant in self._by_principal.get(principal, ())
            if grant.scope == EVERYWHERE and action_covers(grant.action, "admin")
        }
        return effects == {"allow"}

    def holds_repos(self, principal: str, repos: Iterable[str], folder: str) -> bool:
        operator = self.is_operator(principal)
        return all(
            self.allows(principal, f"repo:{repo}", folder, by_default=operator) for repo in repos
        )
