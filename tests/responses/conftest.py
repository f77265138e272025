import pkgutil

import pytest

from tests.conformance.registry import DRIVERS
from tests.responses.on_call import OnCall


@pytest.fixture
async def driver(request):
    """Slack, unless the test names another platform."""
    async with pkgutil.resolve_name(DRIVERS[getattr(request, "param", "slack")])() as driver:
        yield driver


@pytest.fixture
async def team(driver, summons):
    yield OnCall(driver, summons, await driver.chat(), await driver.chat())
    await summons.stop()
