"""The evaluator and attenuation against plain references, and grants in a running instance."""

import random
from itertools import product

import pytest

from summons_core.resources import Grant, Role
from summons_policy.attenuation import objection
from summons_policy.grants import Grants
from tests.command import run
from tests.instance import KEY
from tests.standins.telegram import STRANGER
from tests.steering.crew import ADMIN, principal
from tests.test_ladder import grant

# Grants name only a and ab, two deep, and the tool x. The rest stands for all that they do not.
FOLDERS = ["/".join(path) for n in (1, 2, 3, 4) for path in product(["a", "ab", "z"], repeat=n)]
NAMED = ["a", "ab", "a/a", "a/ab"]
SCOPES = ["**", "**", "*", *(folder + tail for folder in NAMED for tail in ("", "/*", "/**"))]
ACTIONS = ["*", "admin", "admin", "interact", "tool:*", "tool:x", "repo:x"]
DEEDS = ["admin", "interact", "tool:x", "tool:z", "repo:x", "repo:z", "other"]
PRINCIPALS = ["account:one", "account:two", "role:p", "role:q", "role:r"]


def in_scope(scope, folder):
    wanted, path = scope.split("/"), folder.split("/")
    if wanted[-1] == "**":
        return path[: len(wanted) - 1] == wanted[:-1]
    return wanted in (path, [*path[:-1], "*"])


def includes(action, deed):
    implied = {"*": DEEDS, "admin": ["admin", "interact"], "tool:*": ["tool:x", "tool:z"]}
    return deed in implied.get(action, [action])


class World:
    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.grants = [self.any_grant() for _ in range(rng.randint(3, 25))]
        self.roles = {name: Role(members=tuple(rng.sample(PRINCIPALS, 2))) for name in "pqr"}
        self.indexed = Grants(self.grants, self.roles)

    def any_grant(self):
        who, action, scope = map(self.rng.choice, (PRINCIPALS, ACTIONS, SCOPES))
        effect = "deny" if self.rng.random() < 0.12 else "allow"
        return Grant(principal=who, action=action, scope=scope, effect=effect)

    def names(self, who):
        names = {who}
        for _ in self.roles:
            names |= {f"role:{n}" for n, role in self.roles.items() if names & {*role.members}}
        return names

    def verdict(self, who, deed, folder):
        names = self.names(who)
        effects = [
            g.effect
            for g in self.grants
            if g.principal in names and includes(g.action, deed) and in_scope(g.scope, folder)
        ]
        return "deny" if "deny" in effects else "allow" if effects else None

    def is_operator(self, who):
        wide = (g for g in self.grants if g.scope == "**" and includes(g.action, "admin"))
        return {g.effect for g in wide if g.principal in self.names(who)} == {"allow"}


def test_the_evaluator_agrees_with_a_plain_reference():
    verdicts = set()
    for world in map(World, range(60)):
        for question in product(PRINCIPALS, DEEDS, world.rng.sample(FOLDERS[:39], 12)):
            verdicts.add(verdict := world.verdict(*question))
            assert world.indexed.verdict(*question) == verdict, question
        for who in PRINCIPALS:
            assert world.indexed.is_operator(who) == world.is_operator(who)
    assert verdicts == {"allow", "deny", None}


def test_one_may_grant_exactly_what_one_holds_and_administers():
    def holds(world, who, deed, folder):
        verdict = world.verdict(who, deed, folder)
        by_default = deed.startswith("repo:") and world.is_operator(who)
        return verdict == "allow" or (verdict is None and by_default)

    outcomes = []
    for world in map(World, range(300)):
        for actor in PRINCIPALS:
            wanted = world.any_grant()
            if wanted.effect == "deny":
                may = world.is_operator(actor) and wanted.principal not in world.names(actor)
            else:
                deeds = ["admin", *(deed for deed in DEEDS if includes(wanted.action, deed))]
                folders = (folder for folder in FOLDERS if in_scope(wanted.scope, folder))
                may = all(holds(world, actor, *each) for each in product(deeds, folders))
            assert (objection(world.indexed, actor, wanted) is None) == may, (actor, wanted)
            outcomes.append(may)
    assert 0.1 < sum(outcomes) / len(outcomes) < 0.9


async def test_roles_nest_and_their_denies_win(crew, summons):
    roles = (
        '[roles.staff]\nmembers = ["role:guests"]\n'
        f'[roles.guests]\nmembers = ["role:staff", "{principal(STRANGER)}"]\n'
    ) + grant("role:staff", "interact", "main")
    await crew.start(roles)
    assert await crew.send("{bot} hello", by=STRANGER) == "started"
    await summons.apply(crew.toml(roles + grant("role:guests", "interact", "*", "deny")))
    assert await crew.send("{bot} hello", by=STRANGER) == "refused denied"


async def test_apply_audits_only_what_it_changes(crew, summons):
    await crew.start(grant("account:old", "interact"))
    for _ in range(2):
        await summons.apply(crew.toml('[roles.staff]\nmembers = "account:new"\n'))
    assert await summons.sql("SELECT actor, action, subject FROM audit ORDER BY id") == [
        ("file", "grant", "allow account:old interact on **"),
        ("file", "grant", "allow telegram:user/103 admin on main/**"),
        ("file", "grant", "allow telegram:user/104 admin on **"),
        ("file", "revoke", "allow account:old interact on **"),
        ("file", "grant", "account:new in role:staff"),
    ]


@pytest.fixture
def terminal(summons, tmp_path):
    servers = {"SUMMONS_DATABASE_URL": summons.database_url, "SUMMONS_NATS_URL": summons.nats_url}
    return lambda line: run(tmp_path, *line.split(), SUMMONS_KEY=KEY, **servers)


async def test_a_grant_from_the_terminal_works_until_it_is_revoked(crew, summons, terminal):
    await crew.start()
    stranger, admin = principal(STRANGER), principal(ADMIN)
    line = f"allow {stranger} interact on main"
    id = (await terminal(f"grant {stranger} interact main --as {admin}"))[1].split()[0]
    await summons.apply(crew.toml())
    assert await crew.send("{bot} hello", by=STRANGER) == "started"
    assert await terminal(f"grants {stranger}") == (0, f"{id} {line} (from terminal)\n")

    refusal = "telegram:user/101 is not an admin of main"
    assert await terminal(f"revoke {id} --as telegram:user/101") == (1, f"summons: {refusal}\n")
    assert await terminal(f"revoke {id}") == (0, f"Revoked: {line}\n")
    assert await crew.send("{bot} hello", by=STRANGER) == "refused not-allowed"
    _, audit = await terminal("audit --limit 3")
    assert [entry.split(maxsplit=2)[2] for entry in audit.splitlines()] == [
        f"{admin}: grant {line}",
        f"telegram:user/101: revoke {line}; refused: {refusal}",
        f"account:admin: revoke {line}",
    ]


async def test_the_terminal_says_why_it_changes_nothing(crew, summons, terminal):
    await crew.start()
    before = summons.runtime.settings.config.grants
    for line, words in [
        (f"grant account:x admin ** --as {principal(ADMIN)}", "is not an admin of **"),
        ("grant account:x admn main", 'did you mean "admin"?'),
        ("revoke 0123", "There is no grant 0123"),
        (f"revoke {before[0].id}", "remove it there"),
    ]:
        status, said = await terminal(line)
        assert (status, words in said) == (1, True), said
    assert (await summons.runtime.refresh()).config.grants == before


async def test_a_deny_on_a_misspelt_role_is_warned_of(crew, tmp_path):
    config = crew.toml("[roles.staff]\nmembers = []\n" + grant("role:staf", "*", effect="deny"))
    (tmp_path / "summons.toml").write_text(config)
    assert "Nobody is in role:staf:" in (await run(tmp_path, "check", "summons.toml"))[1]
