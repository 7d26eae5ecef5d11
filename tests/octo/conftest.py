import httpx
import pytest

from bot.octo import OctoClient
from tests.servers.octo import OctoServer


@pytest.fixture(params=["new", "old"])
async def octo(request):
    async with OctoServer(mode=request.param).serve() as server:
        server.friends.add("u_bob")
        yield server


@pytest.fixture
async def http():
    # The stand-in speaks plain HTTP, and loading certificates is most of a test's time.
    async with httpx.AsyncClient(trust_env=False, verify=False) as client:
        yield client


@pytest.fixture
def client(octo, http):
    return OctoClient(octo.url, octo.token, http)
