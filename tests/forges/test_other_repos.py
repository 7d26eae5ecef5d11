"""Private repos that a repo names: its submodules, and octo-spec."""

from bot.agents.login import find_login
from bot.config import Config, Secrets
from bot.octospec import read_global_rules
from bot.runtime.services import Services, Startup
from bot.workspace.git import Git
from bot.workspace.mirror import Mirror
from bot.workspace.submodules import export_submodules
from tests.repos import commit, git, make_repo


async def test_an_apps_login_fetches_an_ssh_submodule_and_the_global_rules(
    github, http, tmp_path, monkeypatch
):
    files = {"VERSION": "2.0.0\n", "global/plain.md": "---\nid: plain\n---\nBe plain.\n"}
    library = github.add_repo("acme/lib", make_repo(tmp_path / "lib", files))
    parent = make_repo(tmp_path / "shop")
    commit(parent, {".gitmodules": '[submodule "lib"]\npath = lib\nurl = git@127.0.0.1:acme/lib.git\n'})
    git(parent, "update-index", "--add", "--cacheinfo", f"160000,{library.tip('main')},lib")
    git(parent, "commit", "-m", "Add lib")
    number, key = github.add_app()
    monkeypatch.setenv("GITHUB_APP_ID", str(number))
    monkeypatch.setenv("GITHUB_APP_PRIVATE_KEY", key)
    # Without the forge's login, git would try ssh.
    monkeypatch.setenv("GIT_SSH_COMMAND", "false")
    config = Config(repos={"shop": {"url": f"{github.url}/acme/shop", "forge": "github"}})
    logins = Services(
        Startup(config, tmp_path / "data", secrets=Secrets(), login=find_login({})), http
    ).logged_in

    mirror, tree = Mirror(tmp_path / "mirrors", config.repos["shop"].url), tmp_path / "tree"
    await export_submodules(Git(parent / ".git"), mirror, "HEAD", tree, tmp_path / "records", {}, logins)
    assert (tree / "lib/VERSION").read_text() == "2.0.0\n"
    assert len(await read_global_rules(library.url, "2.0.0", tmp_path / "specs", logins)) == 1
    assert await logins("git@elsewhere.example:acme/lib.git") is None
