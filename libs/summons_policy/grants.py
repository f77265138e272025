"""The one evaluator: any matching deny wins, and no matching allow denies."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Set
from itertools import product
from typing import Literal

from summons_core.resources import ADMIN, Grant, Role
from summons_policy.scopes import EVERYWHERE, scopes_covering

Verdict = Literal["allow", "deny"] | None


def actions_covering(action: str) -> list[str]:
    if action == "interact":
        return [action, "admin", "*"]
    kind, colon, _ = action.partition(":")
    return [action, f"{kind}:*", "*"] if colon else [action, "*"]


class Grants:
    """Indexed by action and scope, so a check takes a few look-ups however many there are."""

    def __init__(self, grants: Iterable[Grant], roles: Mapping[str, Role]) -> None:
        self._holders: defaultdict[tuple[str, str, str], set[str]] = defaultdict(set)
        self._allowed_somewhere: defaultdict[str, set[str]] = defaultdict(set)
        self._denies: list[Grant] = []
        for grant in (Grant(principal=ADMIN, action="*"), *grants):
            self._holders[grant.effect, grant.action, grant.scope].add(grant.principal)
            if grant.effect == "allow":
                self._allowed_somewhere[grant.action].add(grant.principal)
            else:
                self._denies.append(grant)
        self._direct_roles: defaultdict[str, list[str]] = defaultdict(list)
        for name, role in roles.items():
            for member in role.members:
                self._direct_roles[member].append(f"role:{name}")
        self._identities: dict[str, set[str]] = {}

    def identities(self, principal: str) -> Set[str]:
        """The principal, and every role that it is in, directly or through other roles."""
        if principal not in self._direct_roles:
            return {principal}
        if principal not in self._identities:
            found, waiting = set(), [principal]
            while waiting:
                if (member := waiting.pop()) not in found:
                    found.add(member)
                    waiting += self._direct_roles.get(member, ())
            self._identities[principal] = found
        return self._identities[principal]

    def verdict(self, principal: str, action: str, scope: str) -> Verdict:
        """By the grants that cover all of `scope`, mostly one folder. None when there are none."""
        identities = self.identities(principal)
        covering = list(product(actions_covering(action), scopes_covering(scope)))
        for effect in ("deny", "allow"):
            for held_action, held_scope in covering:
                holders = self._holders.get((effect, held_action, held_scope))
                if holders and not identities.isdisjoint(holders):
                    return effect
        return None

    def allows(self, principal: str, action: str, folder: str, *, by_default: bool = False) -> bool:
        verdict = self.verdict(principal, action, folder)
        return by_default if verdict is None else verdict == "allow"

    def holds_somewhere(self, principal: str, action: str) -> bool:
        """For deciding what to offer. It overlooks narrow denies, so it permits nothing itself."""
        identities = self.identities(principal)
        return self.verdict(principal, action, EVERYWHERE) != "deny" and any(
            not identities.isdisjoint(self._allowed_somewhere.get(held, ()))
            for held in actions_covering(action)
        )

    def denies_on(self, principal: str) -> list[Grant]:
        identities = self.identities(principal)
        return [deny for deny in self._denies if deny.principal in identities]

    def is_operator(self, principal: str) -> bool:
        return self.allows(principal, "admin", EVERYWHERE)

    def holds_repos(
        self, principal: str, repos: Iterable[str], folder: str, *, by_default: bool = False
    ) -> bool:
        by_default = by_default or self.is_operator(principal)
        return all(
            self.allows(principal, f"repo:{repo}", folder, by_default=by_default) for repo in repos
        )
