"""A command in a Telegram group, under a small and a large policy."""

from functools import partial
from time import perf_counter

from tests.bench.rig import median, running, sampled
from tests.standins.telegram import Telegram


async def measure():
    for grants, routes in ((10, 10), (10_000, 1000)):
        async with Telegram() as telegram:
            group = telegram.group()
            async with running(telegram.toml(group) + _policy(grants, routes)):
                times = await sampled(partial(_ping, telegram, group), 200)
        yield (
            f"/ping, {grants:,} grants and {routes:,} routes",
            "to its reply, median",
            median(times),
        )


def _policy(grants, routes):
    """Half the grants are the sender's, through a role. No route matches, and half of them glob."""
    toml = '[roles.staff]\nmembers = ["telegram:user/101"]\n'
    for number in range(grants):
        principal = "role:staff" if number % 2 else f"telegram:user/{1000 + number}"
        toml += f'[[grants]]\nprincipal = "{principal}"\naction = "interact"\n'
        toml += f'scope = "team{number}/**"\n'
    for number in range(routes):
        chat = f"telegram:*/9{number}*" if number % 2 else f"telegram:group/9{number}"
        toml += f'[[routes]]\nmatch = "platform=telegram chat_jid={chat}"\nagent = "main"\n'
    return toml


async def _ping(telegram, group):
    posts, began = len(telegram.posts), perf_counter()
    group.say("/ping")
    await telegram.posts.first(after=posts)
    return perf_counter() - began
