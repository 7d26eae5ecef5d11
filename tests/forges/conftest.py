import httpx
import pytest

from bot.forges import GitHub, Token
from tests.servers.github import GitHubServer
from tests.servers.github.repo import git


@pytest.fixture
def source(tmp_path):
    """A repo whose branches feat/a and feat/b are each one file ahead of main."""
    path = tmp_path / "source"
    git(tmp_path, "init", "-b", "main", path)
    git(path, "commit", "--allow-empty", "-m", "Start")
    for name in "ab":
        git(path, "switch", "-c", f"feat/{name}")
        (path / name).write_text(name)
        git(path, "add", name)
        git(path, "commit", "-m", f"Add {name}")
        git(path, "switch", "main")
    return path


@pytest.fixture
async def github(tmp_path):
    async with GitHubServer(tmp_path).serve() as server:
        yield server


@pytest.fixture
def repo(github, source):
    return github.add_repo("acme/shop", source=source, collaborators=["bob", "Carol"])


@pytest.fixture
async def http():
    async with httpx.AsyncClient(trust_env=False) as client:
        yield client


@pytest.fixture
def waits():
    """The pauses that the client asked for. None is slept."""
    return []


@pytest.fixture
def sleep(waits):
    async def sleep(seconds):
        waits.append(seconds)

    return sleep


@pytest.fixture
def connect(http, sleep):
    return lambda url, login, client=http, **options: GitHub(url, login, client, sleep=sleep, **options)


@pytest.fixture
def forge(connect, github, repo):
    return connect(repo.url, Token(github.token))


@pytest.fixture
def publish(forge):
    usual = {"branch": "feat/a", "base": "main", "title": "Add a", "body": "Why", "draft": False}
    return lambda via=forge, **changes: via.publish(**usual | changes)
