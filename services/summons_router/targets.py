"""Step 6: may this code be worked on here, by these people?"""

from summons_forge import is_public
from summons_router.admission import Admission
from summons_router.case import Case, Refused


async def check_target(
    case: Case,
    target: str | None,
    *,
    agent: str,
    owner: str,
    admission: Admission,
    root: bool = False,
) -> None:
    """No refusal names a repository, since the name may itself be private."""
    config, grants = case.settings.config, case.settings.grants
    repos = config.repos_of(target)
    if not repos:
        return
    if not all(repo in config.repos for repo in repos):
        raise Refused("target-gone", "The code that this run works on is no longer configured.")
    if not (root or grants.holds_repos(owner, repos, agent)):
        raise Refused("owner-repo", "This chat's owner has no access to the code set for it.")
    by_rule = admission == "by rule"  # they need no grant, but a deny still wins
    held = (grants.holds_repos(who, repos, agent, by_default=by_rule) for who in case.principals)
    if not (root or all(held)):
        raise Refused("asker-repo", "You have no access to the code set for this chat.")
    if await case.audience() == "public":
        for repo in repos:
            if not await is_public(config.repos[repo]):
                raise Refused(
                    "public-chat", "This chat is public, so it can only work on public code."
                )
