import pytest

from tests.browser import browser  # noqa: F401
from tests.console.desk import open_desk


@pytest.fixture
async def desk(tmp_path):
    async with open_desk(tmp_path) as desk:
        yield desk
