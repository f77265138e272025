"""Runs each test on every platform that has the capabilities in its `needs` mark."""

import pkgutil

import pytest

from tests.conformance.registry import DRIVERS
from tests.conformance.team import Team


def pytest_configure(config):
    config.addinivalue_line("markers", "needs(*capabilities): for platforms that have them")


def pytest_generate_tests(metafunc):
    marks = metafunc.definition.iter_markers("needs")
    needs = {capability for mark in marks for capability in mark.args}
    able = [name for name, driver in DRIVERS.items() if needs <= pkgutil.resolve_name(driver).can]
    metafunc.parametrize("driver", able, indirect=True)


@pytest.fixture
async def driver(request, caplog):
    async with pkgutil.resolve_name(DRIVERS[request.param])() as driver:
        yield driver
    # These are the records as they were made, before the log's own redaction.
    logged = [repr(vars(record)) for record in caplog.get_records("call")]
    assert not [line for line in logged for secret in driver.secrets if secret in line]


@pytest.fixture
async def team(driver, summons):
    yield Team(driver, summons, await driver.chat())
    await summons.stop()
