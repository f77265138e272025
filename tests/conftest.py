"""One real Postgres for the whole run; a database, a NATS server and a model for each test."""

import logging
import os
from itertools import count
from urllib.parse import urlsplit

import asyncpg
import pytest

from summons_cli.private import claim, private_nats, private_postgres
from summons_service.logs import configure_logs
from summons_store.migrate import migrate
from summons_store.store import Store
from tests.clock import SkippingClock
from tests.instance import Instance
from tests.repositories import SHOP_FILES, make_repository
from tests.standins.model import Model
from tests.standins.telegram import Telegram

os.environ["PYDANTIC_AI_NO_VERSION_CHECK"] = os.environ["PYDANTIC_AI_NO_BANNER"] = "1"
configure_logs(logging.DEBUG)
logging.getLogger().handlers.clear()  # pytest shows the log of a test that fails

_databases = count()


def _with_database(url, name):
    return urlsplit(url)._replace(path=f"/{name}").geturl()


async def _execute(url, statement):
    connection = await asyncpg.connect(url)
    try:
        await connection.execute(statement)
    finally:
        await connection.close()


@pytest.fixture(scope="session")
async def postgres_url(tmp_path_factory):
    data = tmp_path_factory.mktemp("postgres")
    with claim(data):
        async with private_postgres(data) as url:
            await _execute(url, "CREATE DATABASE migrated")
            async with Store.connect(_with_database(url, "migrated")) as store:
                await migrate(store)
            yield url


@pytest.fixture
async def database_url(postgres_url):
    name = f"test{next(_databases)}"
    await _execute(postgres_url, f"CREATE DATABASE {name} TEMPLATE migrated")
    yield _with_database(postgres_url, name)
    await _execute(postgres_url, f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def nats_data(tmp_path):
    return tmp_path / "nats"


@pytest.fixture
async def nats_url(nats_data):
    with claim(nats_data):
        async with private_nats(nats_data) as url:
            yield url


@pytest.fixture
def clock():
    return SkippingClock()


@pytest.fixture
async def model():
    async with Model() as model:
        yield model


@pytest.fixture
async def telegram():
    async with Telegram() as telegram:
        yield telegram


@pytest.fixture
def shop(tmp_path):
    """The config of a private repository, `shop`."""
    return f'[repos.shop]\nurl = "{make_repository(tmp_path / "shop", SHOP_FILES)}"\n'


@pytest.fixture
async def summons(tmp_path, database_url, nats_url, clock, model):
    """Not yet started. Ask for it after the stand-ins, so that it stops before they do."""
    instance = Instance(tmp_path, database_url, nats_url, clock, model)
    yield instance
    await instance.stop()


@pytest.fixture
def start(summons):
    return summons.start
