"""Git repos for tests, made with no help from the code under test."""

import os
import subprocess

from handlers.demo.sample import SAMPLE

ENV = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_GLOBAL": os.devnull,
    **{f"GIT_{who}_NAME": "Teammate" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "teammate@example.test" for who in ("AUTHOR", "COMMITTER")},
}


def git(folder, *args):
    done = subprocess.run(["git", "-C", folder, *args], env=ENV, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def commit(folder, files, message="change"):
    """A text of None deletes the file."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).unlink() if text is None else (folder / name).write_text(text)
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "--allow-empty", "-m", message)
    return git(folder, "rev-parse", "HEAD")


def make_repo(folder, files=SAMPLE, branch="main"):
    folder.mkdir(parents=True)
    git(folder, "init", "-q", "-b", branch)
    commit(folder, files, "start")
    return folder


def make_remote(folder, files=SAMPLE, branch="main"):
    source = make_repo(folder.with_suffix(".source"), files, branch)
    git(folder.parent, "clone", "-q", "--bare", source, folder)
    return folder


def push_to(remote, branch, files, start=None):
    """What a teammate does: clone, commit, push."""
    clone = remote.parent / f"clone-{len(list(remote.parent.iterdir()))}"
    git(remote.parent, "clone", "-q", "-b", start or branch, remote, clone)
    pushed = commit(clone, files, "a teammate's change")
    git(clone, "push", "-q", "origin", f"HEAD:refs/heads/{branch}")
    return pushed


def branches(remote):
    return git(remote, "for-each-ref", "--format=%(refname:strip=2)", "refs/heads").splitlines()


def changed(remote, branch, base="main"):
    return git(remote, "diff", "--name-only", f"{base}...{branch}").splitlines()
