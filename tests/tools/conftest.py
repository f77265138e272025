import pytest

from tests.tools.crew import Crew


@pytest.fixture
def crew(telegram, summons):
    return Crew(telegram, summons)
