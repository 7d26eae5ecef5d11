import pytest

from tests.chat.stock import open_stock
from tests.desk import open_desk


@pytest.fixture
async def stock(tmp_path, model):
    async with open_stock(tmp_path, model) as stock:
        yield stock


@pytest.fixture
async def desk(tmp_path):
    async with open_desk(tmp_path / "data") as desk:
        yield desk
