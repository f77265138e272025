"""What types cannot say. To add a rule, write a function that raises `Fault` and list it below."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from summons_cli.config import forms, models, repos, responses, rooms
from summons_cli.config.faults import Fault, Key, near_miss, require_known, shown, spelled
from summons_core import limits
from summons_core.chat import TOPIC
from summons_core.resources import Config, Grant
from summons_core.secret import Secret
from summons_policy.routes import parse_match


def check_public_url(config: Config) -> None:
    if config.public_url:
        forms.require_url(("public_url",), config.public_url)


def check_names(config: Config) -> None:
    for section in ("models", "repos", "workspaces", "rooms", "chat_links", "hooks", "responses"):
        for name in getattr(config, section):
            forms.require_name((section, name), name)


def check_agents(config: Config) -> None:
    for name, agent in config.agents.items():
        forms.require_folder(("agents", name), name)
        # With no model at all Summons still starts, and says what to set.
        if config.models or agent.model != "default":
            require_known(("agents", name, "model"), agent.model, config.models, "model")


def check_routes(config: Config) -> None:
    for index, route in enumerate(config.routes):
        try:
            parse_match(route.match)
        except ValueError as error:
            reason = re.sub(r'"(\S*)"', lambda term: shown(term[1]), str(error))
            raise Fault(("routes", index, "match"), f"is not valid: {reason}") from None
        if route.agent is not None:
            require_known(("routes", index, "agent"), route.agent, config.agents, "agent")
        topic, most = route.topic, limits.NAME_CHARACTERS
        if topic and not (re.fullmatch(TOPIC, topic) and topic == topic.lower()[:most]):
            form = f"at most {most} lowercase letters, digits, - and _"
            raise Fault(("routes", index, "topic"), f"is {shown(topic)}, but must be {form}")


def check_grants(config: Config) -> None:
    for index, grant in enumerate(config.grants):
        check_grant(("grants", index), grant, config)


def check_grant(key: Key, grant: Grant, config: Config) -> None:
    forms.require_principal((*key, "principal"), grant.principal, config)
    _require_action((*key, "action"), grant.action, config)
    forms.require_scope((*key, "scope"), grant.scope)


def check_roles(config: Config) -> None:
    for name, role in config.roles.items():
        forms.require_name(("roles", name), name)
        for index, member in enumerate(role.members):
            forms.require_principal(("roles", name, "members", index), member, config)


def _require_action(key: Key, action: str, config: Config) -> None:
    if not re.fullmatch(r"\*|admin|interact|(?:tool|repo):(?:\*|[\w.-]+)", action):
        raise Fault(
            key,
            f"is {shown(action)}, but must be *, admin, interact, tool:NAME or repo:NAME"
            + near_miss(action, ["admin", "interact"]),
        )
    kind, _, name = action.partition(":")
    if kind == "repo" and name != "*":
        require_known(key, name, config.repos, "repository")


def check_holds(config: Config) -> None:
    for index, hold in enumerate(config.holds):
        forms.require_form(("holds", index, "tool"), hold.tool, r"\*|[\w.-]+", "a tool's name or *")
        forms.require_scope(("holds", index, "scope"), hold.scope)


def check_chat_links(config: Config) -> None:
    for key, link in _entries(config, "chat_links", "hooks"):
        require_known((*key, "agent"), link.agent, config.agents, "agent")
        forms.require_principal((*key, "owner"), link.owner, config)
        forms.require_target((*key, "target"), link.target, config)
        all_public = all(config.repos[repo].public for repo in config.repos_of(link.target))
        if not (link.private or all_public):
            problem = "needs private = true, since anyone with the link could read that code"
            raise Fault((*key, "target"), problem)


def check_link_tokens(config: Config) -> None:
    holders: dict[Secret, str] = {}
    for place, link in _entries(config, "chat_links", "hooks", "responses"):
        if link.token is None:
            continue
        key, name = (*place, "token"), spelled(place)
        form = "at least 8 characters, all letters, digits or - _ . ~"
        forms.require_secret_form(key, link.token, r"[A-Za-z0-9._~-]{8,}", form)
        holder = holders.setdefault(link.token, name)
        if holder != name:
            raise Fault(key, f"is also that of {holder}; each link needs its own")


def _entries(config: Config, *sections: str) -> Iterator[tuple[Key, Any]]:
    for section in sections:
        yield from (((section, name), entry) for name, entry in getattr(config, section).items())


# In order: a check may rely on those before it.
CHECKS: tuple[Callable[[Config], None], ...] = (
    check_public_url,
    check_names,
    models.check_models,
    models.check_fallbacks_end,
    check_agents,
    repos.check_repos,
    repos.check_workspaces,
    rooms.check_rooms,
    rooms.check_credentials_differ,
    check_routes,
    check_roles,
    check_grants,
    check_holds,
    check_chat_links,
    responses.check_responses,
    check_link_tokens,
)
