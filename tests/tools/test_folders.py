"""Delegation, escalation, injection, and folders that agents make."""

import re
from pathlib import Path

import pytest

from summons_core import limits
from summons_run.tools import TOOLS
from tests import command
from tests.instance import KEY
from tests.standins.model import Held, call
from tests.standins.telegram import MEMBER
from tests.steering.crew import OPERATOR, principal
from tests.test_ladder import grant
from tests.tools.crew import may
from tests.visitor import Visitor

MANUAL = (Path(__file__).parents[2] / "docs/tools.md").read_text()
DELEGATE = call("delegate_group", group="research", prompt="/stop and look into prices")


def by_persona(model, **scripts):
    """Agents work side by side, so each has a script of its own, by its handle."""

    def answer(request):
        script = scripts.get(re.search(r"You are (\S+), an AI", request.text)[1])
        return script.pop(0) if script else "Noted."

    model.default = answer


def requests_of(model, name):
    return [request for request in model.requests if f"You are {name}, an AI" in request.text]


def inject(chat, content="the build is red"):
    return call("inject_message", chat_jid=chat.jid, content=content)


def test_the_manual_has_every_tool_with_its_parameters():
    documented = dict(re.findall(r"^\| `(\w+)\((.*?)\)`", MANUAL, re.MULTILINE))
    assert {name: re.findall(r"\w+", found) for name, found in documented.items()} == {
        name: list(tool.arguments.__struct_fields__) for name, tool in TOOLS.items()
    }


async def test_each_tool_needs_its_own_grant(crew, model, summons):
    await crew.start()
    model.script(DELEGATE)
    await crew.say("{bot} go")
    assert not [name for name in model.requests[0].tools if TOOLS[name].names_folder]
    assert "no grant for delegate_group" in model.requests[1].last
    assert await crew.audit() == [("agent:main", "tool", "delegate_group on main", "no-grant")]

    await summons.apply(crew.toml(may("refresh_groups", "main/research/**")))
    model.script(call("refresh_groups"))
    await crew.say("{bot} again")
    assert [n for n in model.requests[2].tools if TOOLS[n].names_folder] == ["refresh_groups"]
    assert model.requests[3].last.endswith("\nmain/research\nmain/research/deep")


async def test_a_child_answers_here_from_a_session_of_its_own(crew, model, summons):
    await crew.start(may("delegate_group", "main/*"))
    lost = call("delegate_group", group="main/nobody", prompt="p")
    by_persona(model, main=[lost, DELEGATE, "Asked."], research=["Prices are fine."])
    said = await crew.say("{bot} a confidence")
    assert re.search(r"research:\s+Prices are fine.", said)
    assert "no agent main/nobody" in model.requests[1].last
    (request,) = requests_of(model, "research")
    assert "main (agent:main) says:\n/stop and look into prices" in request.last
    assert "a confidence" not in request.text
    assert await summons.sql(
        """SELECT r.agent, state, depth, asker, audience FROM runs r JOIN sessions s
           ON s.id = session ORDER BY depth"""
    ) == [
        ("main", "open", 0, principal(MEMBER), "private"),
        ("main/research", "closed", 1, principal(MEMBER), "private"),
    ]


async def test_a_delegation_outlives_an_absent_router(crew, model, summons):
    await crew.start(may("delegate_group"))
    by_persona(model, main=[first := Held(DELEGATE), DELEGATE, "Asked."], research=["Looked."])
    await crew.send("{bot} go")
    await first.reached()
    await summons.restart(services=["run", "telegram"])
    first.release()
    await crew.telegram.posted("Asked.")
    await summons.restart()
    await crew.telegram.posted("Looked.")
    await summons.settle()
    assert len(requests_of(model, "research")) == 1


async def test_agents_that_pass_work_back_and_forth_are_stopped(crew, model):
    await crew.start(may("delegate_group") + may("escalate_group", "main", agent="main/research"))

    def pass_on(request):
        if "Handed to" in request.last:
            return "Passed on."
        if "delegate_group" in request.tools:
            return call("delegate_group", group="research", prompt="yours", depth=0)
        return call("escalate_group", prompt="no, yours")

    model.default = pass_on
    said = await crew.say("{bot} go")
    assert said.count("Passed on.") == limits.DELEGATION_DEPTH + 1
    assert "My message to main was refused. Work may pass" in said


async def test_a_top_folder_cannot_escalate(crew, model):
    await crew.start(may("escalate_group"))
    model.script(call("escalate_group", prompt="help"))
    await crew.say("{bot} go")
    assert "no parent" in model.requests[-1].last


async def test_root_is_not_handed_on(crew, model):
    await crew.start()
    by_persona(model, main=[DELEGATE])
    await crew.say("/root go", by=OPERATOR)
    assert "delegate_group" not in requests_of(model, "research")[0].tools


@pytest.mark.parametrize(
    ("room", "more", "refusal"),
    [
        ("runs_per_hour = 1", "", "limit of 1 run an hour"),
        ("", grant(principal(MEMBER), "interact", "main/*", "deny"), "A grant denies"),
        (
            'target = "shop"\nowner = "account:lead"',
            grant("account:lead", "repo:shop", "main"),
            "owner has no access",
        ),
    ],
)
async def test_the_router_says_why_it_refuses(crew, model, shop, room, more, refusal):
    await crew.start(may("delegate_group") + shop + more, room=room)
    by_persona(model, main=[DELEGATE])
    assert refusal in await crew.say("{bot} go")
    assert not requests_of(model, "research")
    assert (await crew.audit())[-1][:3] == ("agent:main", "delegate", "main/research")


@pytest.mark.parametrize("action", ["interact", "repo:shop"])
async def test_a_deny_on_someone_who_joined_the_run_holds_too(crew, model, shop, action):
    deny = grant(principal(MEMBER), action, "main/*", "deny")
    await crew.start(may("delegate_group") + shop + deny, room='target = "shop"')
    by_persona(model, main=["Noted.", DELEGATE])
    await crew.say("{bot} hello", by=OPERATOR)
    assert "was refused" in await crew.say("{bot} pass this on")
    assert not requests_of(model, "research")


async def test_public_code_that_turned_private_is_not_delegated(crew, model, shop, summons):
    crew.group.make_public()
    await crew.start(may("delegate_group") + shop + "public = true\n", room='target = "shop"')
    by_persona(model, main=[thinking := Held(DELEGATE)])
    await crew.send("{bot} go")
    await thinking.reached()
    await summons.apply(crew.toml(may("delegate_group") + shop, room='target = "shop"'))
    thinking.release()
    await crew.telegram.posted("only work on public code")
    assert not requests_of(model, "research")


async def test_a_private_session_does_not_delegate_in_a_chat_that_became_public(crew, model):
    await crew.start(may("delegate_group"))
    by_persona(model, main=[thinking := Held(DELEGATE), Held("never")])
    await crew.send("{bot} go")
    await thinking.reached()
    crew.group.make_public()
    assert await crew.send("now in public") == "observed"
    thinking.release()
    await crew.telegram.posted("now public")
    assert not requests_of(model, "research")


async def test_a_visitors_agent_delegates_on_the_links_terms(summons, model):
    agents = '[agents.main]\n[agents."main/research"]\n'
    await summons.start(f'{agents}[chat_links.lobby]\ntoken = "lobby-token"\n{may("*")}')
    by_persona(model, main=[[DELEGATE, call("finish", summary="")]], research=["Looked."])
    async with Visitor(f"{summons.url}/chat/lobby-token/") as visitor:
        await visitor.say("go")
        assert (await visitor.entry("answer"))["text"] == "Looked."
    assert await summons.sql("SELECT DISTINCT origin FROM runs") == [("chat_links.lobby",)]


@pytest.fixture
def other(telegram):
    return telegram.group()


def to_ada(chat):
    """Mention-only, spelled as two rules."""
    return (
        f'[[routes]]\nmatch = "chat_jid={chat.jid} verb=mention"\nagent = "team/ada"\n'
        f'[[routes]]\nmatch = "chat_jid={chat.jid}"\nanswer = "none"\n'
    )


@pytest.mark.parametrize("text", ["/stop", "@vault", "#topic", "main do it"])
async def test_injected_text_is_the_agents_and_only_text(crew, model, other, summons, text):
    await crew.start(may("inject_message", "team/*") + to_ada(other), groups=[other])
    await crew.say("hello", chat=other)
    by_persona(model, main=[inject(other, text), inject(other, text)], ada=["Heard."])
    await crew.say("{bot} go")
    assert requests_of(model, "ada")[-1].text.count(f"main (agent:main) says:\n{text}") == 2
    assert any("Heard." in post.text for post in other.posts)
    fates = await summons.sql("SELECT fate FROM messages WHERE sender = 'agent:main' ORDER BY 1")
    assert fates == [("joined",), ("started",)]
    assert not await summons.sql("SELECT FROM pins")


async def test_injection_is_kept_to_its_scope_and_audience(crew, model, other, telegram, summons):
    public, unknown, dropped = telegram.group(public=True), telegram.group(), telegram.group()
    more = may("inject_message", "main") + to_ada(other)
    await crew.start(more, groups=[other, public, dropped])
    for chat in (other, public, dropped):
        await crew.say("hello", chat=chat)
    await summons.apply(crew.toml(more, groups=[other, public]))
    model.script([inject(chat) for chat in (other, public, dropped, unknown)])
    said = await crew.say("{bot} go")
    assert "grant does not cover" in said
    assert "private session cannot send to a public chat" in said
    assert "not served" in said
    assert "no room has had a message" in model.requests[-1].last
    assert {post.chat for post in telegram.posts} == {crew.group.id}
    assert not await summons.sql("SELECT FROM messages WHERE body::text LIKE '%build is red%'")


async def test_what_is_said_in_a_direct_message_stays_there(crew, model, telegram):
    await crew.start(may("inject_message"))
    await crew.say("hello")
    direct = telegram.direct(OPERATOR | {"username": "operator"})
    by_persona(model, main=[inject(crew.group)])
    said = await crew.say("between us", by=OPERATOR, chat=direct)
    assert "direct message cannot send to another chat" in said
    assert not crew.group.posts

    by_persona(model, main=[inject(crew.group)])
    await crew.say("/root tell the group", by=OPERATOR, chat=direct)
    assert crew.group.posts


async def test_an_agent_that_keeps_writing_to_itself_is_stopped(crew, model):
    await crew.start(may("inject_message"))
    model.default = lambda r: inject(crew.group) if " says:" in r.last else "Sent."
    assert "Work may pass" in await crew.say("{bot} go")
    assert model.requests[-1].text.count("(agent:main) says") == limits.DELEGATION_DEPTH
    await crew.say("{bot} go on")  # a person's request starts the count again
    assert model.requests[-1].text.count("(agent:main) says") == 2 * limits.DELEGATION_DEPTH


async def test_a_made_folder_is_usable_at_once_and_stays(crew, model, summons):
    more = may("register_group", "main/*") + may("delegate_group")
    await crew.start(more)
    names = ("Bad Name", "vault/mine", "research", "legal")
    made = [call("register_group", folder=name, persona="Read the law.") for name in names]
    by_persona(model, main=[*made, call("delegate_group", group="legal", prompt="p")])
    await crew.say("{bot} go")
    bad, outside, existing, new = (request.last for request in model.requests[1:5])
    assert "lowercase letters" in bad
    assert "no grant for register_group on vault/mine" in outside
    assert "exists already" in existing
    assert new.endswith("Made main/legal.")
    assert "Read the law." in requests_of(model, "legal")[0].text
    await summons.restart(crew.toml(more))
    agents = summons.runtime.settings.config.agents
    assert agents["main/research"].persona == "Persona of main/research."
    assert "main/legal" in agents
    assert not summons.runtime.settings.config.routes


async def test_the_autoviv_recipe_gives_each_new_chat_a_folder(telegram, summons, model, crew):
    groups = {"one": crew.group, "two": telegram.group()}
    recipe = re.search(r"## Autoviv.*?```toml\n(.*?)```", MANUAL, re.DOTALL)[1]
    await summons.start(telegram.toml(*groups.values()) + recipe)
    for name, group in groups.items():
        register = call("register_group", folder=name)
        delegate = call("delegate_group", group=name, prompt="hello")
        by_persona(model, world=[register, register, delegate, call("finish", summary="")])
        assert f"{name}:" in await crew.say("{bot} hello", chat=group)
        assert group.jid in requests_of(model, "world")[-1].text

    await summons.restart(telegram.toml(*groups.values()) + recipe)
    assert len(summons.runtime.settings.config.routes) == 3
    for name, group in groups.items():
        assert re.search(rf"{name}:\s+Noted.", await crew.say("{bot} again", chat=group))


async def test_the_operator_lists_and_removes_what_agents_made(crew, model, summons, tmp_path):
    async def folders(*arguments):
        servers = {"SUMMONS_DATABASE_URL": summons.database_url, "SUMMONS_KEY": KEY}
        servers["SUMMONS_NATS_URL"] = summons.nats_url
        return await command.run(tmp_path, "folders", *arguments, **servers)

    await crew.start(may("register_group") + '[[routes]]\nagent = "main"\n')
    model.script(call("register_group", folder="legal"), call("finish", summary=""))
    await crew.say("{bot} go")
    _, listed = await folders()
    assert "agent main/legal\n" in listed
    assert f"chat_jid={crew.group.jid} to main/legal\n" in listed

    assert (await folders("--remove", "main"))[0] == 1
    assert (await folders("--remove", "main/legal"))[0] == 0
    assert await folders() == (0, "No agent has made a folder or a route.\n")
    assert "main: Noted." in await crew.say("{bot} again")
    assert (await crew.audit())[-1][:2] == ("account:admin", "unregister")
