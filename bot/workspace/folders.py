"""Copying, reading and removing folders that sandboxed code wrote, without following its links."""

import asyncio
import contextlib
import os
import shutil
from pathlib import Path


async def copy_folder(source: Path, target: Path) -> None:
    await asyncio.to_thread(
        shutil.copytree, source, target, symlinks=True, ignore=_special, dirs_exist_ok=True
    )


async def remove_folder(folder: Path) -> None:
    await asyncio.to_thread(_remove, folder)


def read_inside(root: Path, path: Path, limit: int) -> bytes | None:
    """A regular file of at most `limit` bytes that really lies under `root`."""
    real = Path(os.path.realpath(path))
    if real.is_relative_to(root.resolve()) and real.is_file() and real.stat().st_size <= limit:
        return real.read_bytes()
    return None


def _special(folder: str, names: list[str]) -> list[str]:
    """Sockets and pipes, which can't be copied."""
    paths = (Path(folder, name) for name in names)
    return [path.name for path in paths if not (path.is_symlink() or path.is_file() or path.is_dir())]


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if not folder.exists():
        return
    # Go's module cache is read-only, down to its folders.
    folder.chmod(0o700)
    for parent, names, _ in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            if not path.is_symlink():
                with contextlib.suppress(OSError):
                    path.chmod(0o700)
    shutil.rmtree(folder)
