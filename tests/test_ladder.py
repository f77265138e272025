"""The router's ladder, step by step, as people in a Telegram group meet it."""

import pytest

from summons_core import limits
from tests.standins.model import Held
from tests.standins.telegram import OTHER_BOT, STRANGER

AGENTS = '[agents.main]\n[agents."team/ada"]\npersona = "You are ada."\n'
BOTH = 'agents = ["main", "team/ada"]\n'


def grant(principal, action, scope="**", effect="allow"):
    return (
        f'[[grants]]\nprincipal = "{principal}"\naction = "{action}"\n'
        f'scope = "{scope}"\neffect = "{effect}"\n'
    )


async def test_an_unserved_group_gets_silence_and_its_text_is_not_kept(telegram, start):
    served, other = telegram.group(), telegram.group()
    summons = await start(telegram.toml(served))
    other.say("{bot} hello")
    assert await summons.fates(1) == ["refused not-served"]
    await summons.settle()
    assert not telegram.posts
    assert await summons.sql("SELECT body FROM messages") == [(None,)]


async def test_chatid_answers_in_an_unserved_group_under_a_rate_limit(telegram, start, clock):
    group = telegram.group()
    summons = await start(telegram.toml())
    for _ in range(limits.CHATID_REPLIES_PER_MINUTE + 1):
        group.say("/chatid", by=STRANGER)
    assert (await summons.fates(4))[-2:] == ["command /chatid", "refused chatid-rate"]
    await summons.settle()
    jid, sender, advice = telegram.posts[0].text.splitlines()
    assert (jid, len(telegram.posts)) == (group.jid, 3)
    assert "telegram:user/102" in sender
    assert str(group.id) in advice
    clock.skip(minutes=1)
    group.say("/chatid")
    await telegram.posted("telegram:user/101")


async def test_a_stranger_gets_chatid_only_in_direct_messages(telegram, start):
    group = telegram.group()
    summons = await start(telegram.toml(group, allow="user:101"))
    group.say("/chatid", by=STRANGER)
    telegram.direct(STRANGER).say("hello", by=STRANGER)
    telegram.direct(STRANGER).say("/chatid", by=STRANGER)
    assert sorted(await summons.fates(3)) == ["command /chatid"] + ["refused not-allowed"] * 2
    await summons.settle()
    assert [post.chat for post in telegram.posts] == [STRANGER["id"]]


async def test_with_only_targets_those_channels_are_served(telegram, start, shop):
    listed, other = telegram.group(), telegram.group()
    room = telegram.toml().replace("channels = []", f'targets = {{ "{listed.id}" = "shop" }}')
    summons = await start(room + shop)
    other.say("{bot} hello")
    await summons.fates(1)
    listed.say("{bot} hello")
    await telegram.posted("On it in shop")
    assert await summons.fates(2) == ["refused not-served", "started"]


async def test_everyone_opens_direct_messages_to_members_of_a_private_group(telegram, start):
    private, public = telegram.group(), telegram.group(public=True)
    public.members.add(STRANGER["id"])
    summons = await start(telegram.toml(public, private))
    telegram.direct(STRANGER).say("hello", by=STRANGER)
    await summons.fates(1)
    telegram.direct().say("hello")
    assert await summons.fates(2) == ["refused not-allowed", "started"]


async def test_a_refused_mention_is_not_even_context(telegram, start, model):
    group = telegram.group()
    await start(telegram.toml(group, allow="user:101"))
    group.say("{bot} delete everything", by=STRANGER)
    group.say("prices look odd", by=STRANGER)
    group.say("deploy finished", by=OTHER_BOT)
    group.say("{bot} look into this")
    asked = (await model.requests.first()).text
    assert "delete everything" not in asked
    assert (
        asked.index("prices look odd") < asked.index("deploy finished") < asked.index("look into")
    )


async def test_a_deny_wins_over_allow_and_is_checked_on_the_agent_joined(telegram, start):
    group = telegram.group()
    deny = grant("telegram:user/102", "interact", "team/**", "deny")
    summons = await start(telegram.toml(group) + BOTH + AGENTS + deny)
    group.say("{bot} ada hello", by=STRANGER)
    group.say("{bot} ada hello")
    group.say("{bot} me too", by=STRANGER)
    assert await summons.fates(3) == ["refused denied", "started", "refused denied"]


async def test_interact_admits_to_its_agent_alone_until_it_is_revoked(telegram, start):
    group = telegram.group()
    config = telegram.toml(group, allow="user:101") + BOTH + AGENTS
    summons = await start(config + grant("telegram:user/102", "interact", "team/ada"))
    group.say("{bot} hello", by=STRANGER)
    group.say("{bot} ada hello", by=STRANGER)
    await summons.fates(2)
    elsewhere = await summons.replica().start(config, services=[])
    await elsewhere.stop()
    group.say("{bot} again", by=STRANGER)
    assert await summons.fates(3) == ["refused not-allowed", "started", "refused not-allowed"]


async def test_another_agent_is_refused_until_the_run_ends(telegram, start, model, clock):
    group = telegram.group()
    summons = await start(telegram.toml(group) + BOTH + AGENTS)
    group.say("{bot} hello")
    await telegram.posted("main: Noted.")
    group.say("{bot} Ada, your turn")
    await telegram.posted("main is at work here")
    clock.skip(minutes=5)
    await telegram.posted("Closed")
    group.say("{bot} Ada, your turn")
    await telegram.posted("ada: Noted.")
    assert await summons.fates(3) == ["started", "refused other-agent", "started"]
    assert "You are ada." in model.requests[-1].text
    assert '"from":"main (agent)"' in model.requests[-1].text


async def test_routes_choose_the_agent_and_what_is_answered(telegram, start):
    chosen, everything, silent = (telegram.group() for _ in range(3))
    routes = "".join(
        f'[[routes]]\nmatch = "chat_jid={group.jid}"\n{effect}\n'
        for group, effect in [
            (chosen, 'agent = "team/ada"'),
            (everything, 'answer = "all"'),
            (silent, 'answer = "none"'),
        ]
    )
    summons = await start(telegram.toml(chosen, everything, silent) + AGENTS + routes)
    silent.say("{bot} hello")
    chosen.say("chatter")
    everything.say("beep", by=OTHER_BOT)
    assert await summons.fates(3) == ["observed"] * 3
    chosen.say("{bot} hello")
    everything.say("no mention")
    await telegram.posted("ada: Noted.", chat=chosen)
    await telegram.posted("main: Noted.", chat=everything)


@pytest.mark.parametrize(
    ("room", "grants", "public", "fate"),
    [
        ("", "", True, "refused public-chat"),
        ('owner = "account:lead"', "", False, "refused owner-repo"),
        ('owner = "account:lead"', grant("account:lead", "repo:shop"), False, "started"),
        ('owner = "account:lead"', grant("account:lead", "admin"), False, "started"),
        ("", grant("account:admin", "repo:shop", effect="deny"), False, "refused owner-repo"),
    ],
)
async def test_the_owner_and_the_audience_decide_about_code(
    telegram, start, shop, room, grants, public, fate
):
    group = telegram.group(public=public)
    config = telegram.toml(group, allow="user:101") + f'target = "shop"\n{room}\n' + shop + grants
    summons = await start(config)
    group.say("{bot} hello")
    assert await summons.fates(1) == [fate]
    assert ("shop" in (await telegram.posts.first()).text) == (fate == "started")


async def test_someone_admitted_by_a_grant_needs_the_repository_also_to_join(telegram, start, shop):
    group = telegram.group()
    config = telegram.toml(group, allow="user:101") + 'target = "shop"\n' + shop
    config += grant("telegram:user/102", "interact")
    summons = await start(config)
    group.say("{bot} hello")
    group.say("{bot} me too", by=STRANGER)
    await summons.fates(2)
    await summons.apply(config + grant("telegram:user/102", "repo:shop"))
    group.say("{bot} me too", by=STRANGER)
    assert await summons.fates(3) == ["started", "refused asker-repo", "joined"]


async def test_a_group_that_goes_public_ends_its_private_session(telegram, start, model):
    group = telegram.group()
    summons = await start(telegram.toml(group, allow="user:101"))
    model.script(working := Held("The private finding."))
    group.say("{bot} look")
    await working.reached()
    group.make_public()
    group.say("anyone can read this now")
    await telegram.posted("now public")
    working.release()
    group.say("{bot} hello again")
    await telegram.posted("Noted.")
    await summons.settle()
    assert not [post for post in telegram.posts if "private finding" in post.text]
    assert await summons.sql("SELECT audience FROM sessions ORDER BY ended_at") == [
        ("private",),
        ("public",),
    ]


async def test_runs_per_hour_counts_starts_even_when_they_race(telegram, start, clock):
    groups = [telegram.group() for _ in range(12)]
    summons = await start(telegram.toml(*groups) + "runs_per_hour = 3\n")
    for group in groups:
        group.say("{bot} hello")
    assert sorted(await summons.fates(12)) == ["refused runs-per-hour"] * 9 + ["started"] * 3
    started = telegram.chats[(await telegram.posted("Noted.")).chat]
    refused = telegram.chats[(await telegram.posted("3 runs an hour")).chat]
    started.say("{bot} more")
    await summons.fates(13)
    clock.skip(hours=1)
    refused.say("{bot} now?")
    assert (await summons.fates(14))[-2:] == ["joined", "started"]


async def test_a_message_over_the_limit_is_refused_with_the_limit(telegram, start):
    group = telegram.group()
    await start(telegram.toml(group))
    group.say("{bot} " + "x" * (limits.MESSAGE_CHARACTERS + 1))
    await telegram.posted("100,000 characters")
