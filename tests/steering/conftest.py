import pytest

from tests.steering.crew import Crew


@pytest.fixture
def crew(telegram, summons):
    return Crew(telegram, summons)
