import pytest

from tests.onboarding.house import House


@pytest.fixture
async def house(telegram, summons, clock):
    """It is just past noon UTC, so that no test meets midnight by chance."""
    now = clock.now()
    clock.skip(hours=(12 - now.hour) % 24)
    return await House(telegram, summons).start()
