"""A 202 is a promise: through the installed command, whatever is killed."""

import json
import re
from signal import SIGKILL, SIGSTOP

from tests.command import Daemon, run
from tests.hooks.serving import post
from tests.instance import until
from tests.responses.on_call import SECRET, TOKEN


async def accept(daemon, names):
    for name in names:
        body, bearer = json.dumps({"title": name}), {"Authorization": f"Bearer {SECRET}"}
        assert (await post(daemon, TOKEN, body, bearer))[0] == 202


async def test_what_was_accepted_is_posted_once_whatever_is_killed(team, model, tmp_path):
    (tmp_path / "summons.toml").write_text(team.config(max_open=100) + model.toml)
    names = [f"alert-{number}" for number in range(30)]

    def opened():
        return sorted(re.search(r"alert-\d+", post.text)[0] for post in team.posts("On it"))

    async with Daemon(tmp_path, "up") as daemon:
        daemon.signal_server("postgres", SIGKILL)
        await accept(daemon, names[:10])
        await until(lambda: len(opened()) >= 10)

        await accept(daemon, names[10:20])
        daemon.signal_server("postgres", SIGSTOP)  # so that the rest is only on the bus
        await accept(daemon, names[20:])
        await daemon.kill(with_descendants=True)
        await daemon.start()
        await until(lambda: {*opened()} == {*names})
        _, log = await run(tmp_path, "deliveries", "--limit", "100")
    assert opened() == sorted(names)
    assert log.count(": started run ") == len(names)
