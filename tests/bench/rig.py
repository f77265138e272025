"""What the benchmarks share."""

import asyncio
import math
import random
import tempfile
from contextlib import asynccontextmanager
from pathlib import Path

import asyncpg

from summons_cli.private import running_instance
from tests.command import Daemon
from tests.standins.model import Model

SAMPLES = 50
WARM_UP = 5
UNLIMITED = "runs_per_hour = 1000000\n"

_pauses = random.Random(1)


@asynccontextmanager
async def running(toml):
    """`summons up` on a fresh data folder, and its model."""
    with tempfile.TemporaryDirectory() as folder:
        async with Model() as model:
            Path(folder, "summons.toml").write_text(f"{toml}\n{model.toml}")
            daemon = Daemon(Path(folder), "up")
            try:
                yield await daemon.start(), model
            finally:
                await daemon.stop()


@asynccontextmanager
async def database_of(daemon):
    connection = await asyncpg.connect(running_instance(daemon.data)[0])
    try:
        yield connection
    finally:
        await connection.close()


async def sampled(measure, samples=SAMPLES):
    """One at a time, with pauses, so that each meets an idle process and no timer keeps step."""
    results = []
    for _ in range(WARM_UP + samples):
        await asyncio.sleep(_pauses.uniform(0.02, 0.06))
        results.append(await measure())
    return results[WARM_UP:]


def percentile(seconds, rank):
    return f"{1000 * sorted(seconds)[math.ceil(len(seconds) * rank / 100) - 1]:.1f} ms"


def median(seconds):
    return percentile(seconds, 50)
