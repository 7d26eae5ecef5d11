"""Which client a repo gets, and so where tokens go. Nothing here makes a request."""

import pytest

from bot.agents.login import find_login
from bot.config import Config, Repo, Secrets
from bot.domain.problems import Stop
from bot.forges import ForgeError, Gitea, GitHub, GitLab, PlainGit
from bot.runtime.services import Services, Startup
from handlers.cli.options import find_repo

TOKENS = {"GITHUB_TOKEN": "hub-token", "GITLAB_TOKEN": "lab-token", "GITEA_TOKEN": "tea-token"}


@pytest.fixture
def startup(tmp_path, monkeypatch):
    def startup(*repos, tokens=TOKENS):
        for name in (*TOKENS, "GH_TOKEN", "FORGEJO_TOKEN", "GITHUB_APP_ID"):
            monkeypatch.setenv(name, tokens.get(name, ""))
        config = Config(repos={f"repo{index}": repo for index, repo in enumerate(repos)})
        return Startup(config, tmp_path, secrets=Secrets(), login=find_login({"HOME": str(tmp_path)}))

    return startup


@pytest.mark.parametrize(
    ("fields", "client", "url"),
    [
        ({"url": "git@gitlab.com:a/b/c.git"}, GitLab, "https://gitlab.com/a/b/c.git"),
        ({"url": "https://gitlab.example/a/b/-/tree/main"}, GitLab, "https://gitlab.example/a/b.git"),
        ({"url": "https://codeberg.org/a/b"}, Gitea, "https://codeberg.org/a/b.git"),
        ({"url": "https://h.example/git/a/b", "forge": "forgejo"}, Gitea, "https://h.example/git/a/b.git"),
        (
            {"url": "git@h.example:a/b", "api_url": "https://h.example:81/x/api/v4"},
            GitLab,
            "https://h.example:81/x/a/b.git",
        ),
        ({"url": "https://gitea.example/a/b", "forge": "github"}, GitHub, "https://gitea.example/a/b.git"),
        ({"url": "https://gitlab.com/a/b", "forge": "git"}, PlainGit, "https://gitlab.com/a/b"),
        ({"url": "https://h.example/a/b"}, PlainGit, "https://h.example/a/b"),
    ],
)
def test_a_listed_repo_is_known_by_its_url_or_its_config(startup, http, fields, client, url):
    forge = Services(startup(Repo(**fields)), http).forge(Repo(**fields))
    assert (type(forge), forge.url) == (client, url)


@pytest.mark.parametrize(
    ("url", "client"),
    [
        ("https://code.example/other/repo", GitLab),
        ("https://gitlab.com/a/b", PlainGit),
        ("https://codeberg.org/a/b", PlainGit),
        ("https://github.com/a/b", GitHub),
        ("https://gitlab.example/a/b", PlainGit),
        ("https://gitea.example/a/b", PlainGit),
        ("https://gitlab.com.example/a/b", PlainGit),
        ("http://code.example/a/b", PlainGit),
        ("https://code.example:8443/a/b", PlainGit),
    ],
)
async def test_an_unlisted_repo_gets_a_token_only_on_a_listed_or_public_host(startup, http, url, client):
    known = startup(Repo(url="https://code.example/a/b", forge="gitlab"))
    for repo in (Repo(url=url, forge="gitlab"), (await find_repo(known, url))[1]):
        assert type(Services(known, http).forge(repo)) is client


async def test_without_a_token_a_listed_repo_stops_and_an_unlisted_one_is_plain_git(startup, http):
    listed = Repo(url="https://gitlab.com/a/b")
    known = startup(listed, tokens={"GITHUB_TOKEN": "hub-token"})
    with pytest.raises(Stop) as caught:
        Services(known, http).forge(listed)
    assert caught.value.problem.facts == {"forge": "GitLab", "variable": "GITLAB_TOKEN"}
    assert (await find_repo(known, "https://gitlab.com/a/c"))[1].forge == "git"


@pytest.mark.parametrize("client", [GitLab, Gitea])
@pytest.mark.parametrize("url", ["/srv/shop", "https://h.example/shop", "https://h.example/a/../b"])
def test_a_url_that_names_no_repo_is_refused(client, url, http):
    with pytest.raises(ForgeError, match="Write it as"):
        client(url, "token", http)
