from types import SimpleNamespace

from bot.workspace.git import Git
from bot.workspace.worktree import Worktree
from tests.repos import git, make_repo


async def test_files_stored_against_their_attributes_change_only_where_they_were_edited(tmp_path):
    files = {"same.bat": "a\r\nb\r\n", "mixed.bat": "a\r\nb\n", "edited.bat": "a\r\nb\r\n", "run.sh": "a\n"}
    tree = make_repo(tmp_path / "repo", files)
    (tree / ".gitattributes").write_text("*.bat text eol=crlf\n")
    git(tree, "add", ".gitattributes")
    git(tree, "commit", "-m", "Set line endings")
    for name in ("same.bat", "mixed.bat"):
        (tree / name).write_bytes(b"a\r\nb\r\n")
    (tree / "edited.bat").write_bytes(b"a\r\nc\r\n")
    (tree / "run.sh").chmod(0o755)

    snapshot = await Worktree(tmp_path, Git(tree / ".git", tree), None, SimpleNamespace(tree=tree)).snapshot()
    assert git(tree, "diff", "--numstat", "HEAD", snapshot).split("\n") == [
        "1\t1\tedited.bat",
        "0\t0\trun.sh",
    ]
