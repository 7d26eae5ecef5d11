"""What the stand-in knows of a repo: a real bare repository and its pull requests."""

import os
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

BOT_LOGIN = "octo-code-bot"
GIT_ENV = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def git(folder, *args):
    command = ["git", "-C", folder, "-c", "user.name=GitHub", "-c", "user.email=noreply@example.test", *args]
    return subprocess.run(command, env=GIT_ENV, check=True, capture_output=True, text=True).stdout.strip()


@dataclass
class Pull:
    number: int
    url: str
    title: str
    body: str
    head: str
    base: str
    draft: bool
    state: str = "open"  # or "merged" or "closed"
    reviewers: list[str] = field(default_factory=list)
    merge_commit: str | None = None


@dataclass
class Repo:
    name: str
    url: str
    path: Path
    private: bool
    collaborators: list[str]
    can_push: bool = True
    drafts: bool = True
    archived: bool = False
    pulls: list[Pull] = field(default_factory=list)

    @property
    def owner(self):
        return self.name.partition("/")[0]

    def tip(self, branch):
        """The branch's commit, or None."""
        try:
            return git(self.path, "show-ref", "--verify", "--hash", f"refs/heads/{branch}")
        except subprocess.CalledProcessError:
            return None

    def merge(self, number):
        """Squash-merge, as the button does. The branch stays."""
        pull = self.pulls[number - 1]
        assert pull.state == "open", f"PR {number} is {pull.state}"
        with tempfile.TemporaryDirectory() as clone:
            git(clone, "clone", "--branch", pull.base, self.path, ".")
            git(clone, "merge", "--squash", f"origin/{pull.head}")
            git(clone, "commit", "--allow-empty", "-m", f"{pull.title} (#{number})")
            git(clone, "push", "origin", pull.base)
        pull.state, pull.merge_commit = "merged", self.tip(pull.base)

    def close(self, number):
        self.pulls[number - 1].state = "closed"
