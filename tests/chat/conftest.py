import pytest

from tests.chat.stock import open_stock


@pytest.fixture
async def stock(tmp_path, model):
    async with open_stock(tmp_path, model) as stock:
        yield stock
