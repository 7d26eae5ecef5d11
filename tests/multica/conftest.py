import pytest

from tests.servers.multica import MulticaServer


@pytest.fixture
async def multica():
    async with MulticaServer().serve() as server:
        yield server
