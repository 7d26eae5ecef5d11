import pytest

from bot.forges import Access, PlainGit, address, is_github


@pytest.mark.parametrize(
    ("url", "host", "root"),
    [
        ("https://github.com/acme/shop", "github.com", "https://github.com"),
        ("https://me:secret@WWW.GitHub.com:443/acme/shop.git/", "github.com", "https://github.com"),
        ("git@github.com:acme/shop.git", "github.com", "https://github.com"),
        ("ssh://git@ssh.github.com:443/acme/shop", "github.com:443", "https://github.com"),
        ("git.example:/acme/shop", "git.example", "https://git.example"),
        ("ssh://git@git.example:2222/acme/shop.git", "git.example:2222", "https://git.example"),
        ("http://git.example:8080/acme/shop/", "git.example:8080", "http://git.example:8080"),
        ("git@[::1]:acme/shop", "[::1]", "https://[::1]"),
    ],
)
def test_every_spelling_of_a_remote_gives_its_server_and_path(url, host, root):
    found = address(url)
    assert (found.host, found.root, found.path) == (host, root, "acme/shop")


@pytest.mark.parametrize(
    "url",
    ["", "/srv/shop.git", "../a:b", "shop", "file:///srv/shop", r"C:\shop", "https://h:x/a/b", "https://h/"],
)
def test_local_paths_and_malformed_urls_have_no_address(url):
    assert address(url) is None


def test_only_hosts_that_github_runs_count_as_github():
    assert is_github("git@github.com:acme/shop")
    assert is_github("https://acme.ghe.com/acme/shop")
    for host in ("github.com.example", "github.com@git.example", "notghe.com", "github.example"):
        assert not is_github(f"https://{host}/acme/shop")


async def test_plain_git_has_no_credential_and_no_pull_requests():
    forge = PlainGit("/srv/shop.git")
    assert (forge.url, await forge.git_config()) == ("/srv/shop.git", {})
    assert await forge.access() == Access(public=False, can_push=True)
    assert await forge.publish(branch="a", base="main", title="t", body="b", draft=False) is None
    assert await forge.pull_request(1) is None
    assert await forge.request_reviewers(1, ["bob"]) == ["bob"]
