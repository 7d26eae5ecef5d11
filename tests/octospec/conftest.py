import pytest

from bot.workspace.git import Git
from tests.repos import commit, make_repo


@pytest.fixture
def folder(tmp_path):
    return make_repo(tmp_path / "repo", {})


@pytest.fixture
def repo(folder):
    """Commits the files, and gives the bot's view of the repo."""

    def with_files(files, pin="1.2.0"):
        manifest = {".octospec/manifest.yaml": f"inherits: octo-spec@{pin}\n"} if pin else {}
        commit(folder, manifest | files)
        return Git(folder / ".git")

    return with_files
