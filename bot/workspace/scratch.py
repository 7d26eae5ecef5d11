"""Temporary folders that don't pile up, even if the bot is killed."""

import contextlib
import fcntl
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bot.workspace.folders import remove_now

PREFIX = "octo-code-tmp-"


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """A new folder for the block. It is locked meanwhile, and the lock ends with the process."""
    while True:
        folder = Path(tempfile.mkdtemp(prefix=PREFIX)).resolve()
        with _locked(folder) as is_ours:
            # Another process may have taken it for abandoned before it was locked.
            if is_ours and folder.exists():
                try:
                    yield folder
                finally:
                    remove_now(folder)
                return


def remove_abandoned() -> None:
    """Remove the scratch folders of processes that are gone."""
    for folder in Path(tempfile.gettempdir()).glob(f"{PREFIX}*"):
        with _locked(folder) as is_ours:
            if is_ours:
                remove_now(folder)


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[bool]:
    with contextlib.ExitStack() as stack:
        try:
            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_ours = os.fstat(descriptor).st_uid == os.getuid()
        except (FileNotFoundError, NotADirectoryError, PermissionError, BlockingIOError):
            is_ours = False
        yield is_ours
