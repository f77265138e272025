"""The real Alertmanager, on loopback and with no cluster."""

import asyncio
import json
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime

import aiohttp

from tests.command import free_address
from tests.instance import until
from tests.responses.on_call import SECRET, TOKEN


@asynccontextmanager
async def alertmanager(folder, url):
    webhook = {"url": url, "http_config": {"authorization": {"credentials": SECRET}}}
    times = {"group_wait": "0s", "group_interval": "200ms", "repeat_interval": "200ms"}
    config = {
        "route": {"receiver": "summons", "group_by": ["alertname"], **times},
        "receivers": [{"name": "summons", "webhook_configs": [webhook]}],
    }
    (folder / "alertmanager.yml").write_text(json.dumps(config))
    address = free_address()
    process = await asyncio.create_subprocess_exec(
        "prometheus-alertmanager",
        f"--config.file={folder}/alertmanager.yml",
        f"--storage.path={folder}/alertmanager",
        f"--web.listen-address={address}",
        "--cluster.listen-address=",
    )

    async def tell(*alerts):
        async def accepted():
            with suppress(aiohttp.ClientConnectionError):
                api = f"http://{address}/api/v2/alerts"
                async with aiohttp.request("POST", api, json=alerts) as response:
                    return response.ok

        await until(accepted)

    try:
        yield tell
    finally:
        process.kill()
        await process.wait()


async def test_it_fires_reminds_and_resolves_into_one_thread(team, model, tmp_path):
    await team.start(source="alertmanager", match="severity=critical")
    alert = {
        "labels": {"alertname": "DiskFull", "severity": "critical", "instance": "db-1"},
        "annotations": {"description": "3% left on /var"},
        "generatorURL": "https://example.com/graph",
        "startsAt": datetime.now(UTC).isoformat(),
    }
    async with alertmanager(tmp_path, f"{team.summons.url}/hook/{TOKEN}") as tell:
        await tell(alert)
        opening = await team.posted("3% left on /var")
        await team.fates(3)
        await team.posted("Noted.")
        await tell(alert | {"endsAt": datetime.now(UTC).isoformat()})
        resolution = await team.posted("Resolved: DiskFull")
    await team.summons.settle()
    assert "https://example.com/graph" in opening.links
    assert [resolution.place] == team.threads()
    first, *reminders, last = await team.fates()
    assert (first, set(reminders), last) == ("started", {"repeat"}, "joined")
    assert len(model.requests) == 2
