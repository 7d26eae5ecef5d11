"""Copying the SQLite database while the bot runs, checking a copy, and putting one back."""

import contextlib
import shutil
import sqlite3
from pathlib import Path

from bot.domain.problems import Stop
from bot.store.database import FILE_NAME


def back_up(data: Path, target: Path) -> None:
    if target.exists():
        raise Stop("file_in_the_way", path=str(target))
    check(data / FILE_NAME)
    try:
        target.touch(mode=0o600)
        with contextlib.closing(_connect(data / FILE_NAME)) as connection:
            connection.execute("VACUUM INTO ?", [str(target)])
        check(target)
    except (OSError, sqlite3.Error, Stop) as error:
        target.unlink(missing_ok=True)
        raise Stop("backup_failed", path=str(target), detail=str(error)) from None


def restore(data: Path, source: Path) -> None:
    """Restore a backup, only into a folder with no database, so that nothing is overwritten."""
    if found := next(data.glob(f"{FILE_NAME}*"), None):
        raise Stop("file_in_the_way", path=str(found))
    check(source)
    data.mkdir(mode=0o700, parents=True, exist_ok=True)
    (data / FILE_NAME).touch(mode=0o600)
    shutil.copyfile(source, data / FILE_NAME)
    # They belong to runs of the database that was here before.
    shutil.rmtree(data / "runs", ignore_errors=True)


def check(path: Path) -> None:
    try:
        with contextlib.closing(_connect(path)) as connection:
            connection.execute("SELECT version_num FROM alembic_version")
            verdict = connection.execute("PRAGMA integrity_check").fetchone()[0]
            orphan = connection.execute("PRAGMA foreign_key_check").fetchone()
    except sqlite3.Error as error:
        verdict, orphan = str(error), None
    if verdict != "ok" or orphan:
        raise Stop(
            "database_broken",
            path=str(path),
            detail=f"a row of {orphan[0]} is orphaned" if orphan else verdict,
        )


def _connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.resolve().as_uri()}?mode=rw", uri=True, timeout=30)
