"""Copying, reading and removing folders that sandboxed code wrote, without following its links."""

import asyncio
import os
import shutil
import subprocess
from pathlib import Path


async def copy_folder(source: Path, target: Path) -> None:
    await asyncio.to_thread(
        shutil.copytree, source, target, symlinks=True, ignore=_special, dirs_exist_ok=True
    )


async def remove_folder(*folders: Path) -> None:
    """Remove as much of each folder as can be: one stubborn folder must not stop other work."""
    if found := [folder for folder in folders if folder.exists()]:
        # Installed dependencies can be 100,000s of files, which would keep a Python thread busy for minutes.
        await asyncio.to_thread(_remove_with_rm, *found)


def remove_soon(*folders: Path) -> None:
    """Start to remove folders whose names are never used again, and don't wait for it."""
    asyncio.get_running_loop().run_in_executor(None, _remove_with_rm, *folders)


def read_inside(root: Path, path: Path, limit: int) -> bytes | None:
    """A regular file of at most `limit` bytes that really lies under `root`."""
    real = Path(os.path.realpath(path))
    if real.is_relative_to(root.resolve()) and real.is_file() and real.stat().st_size <= limit:
        return real.read_bytes()
    return None


def _special(folder: str, names: list[str]) -> list[str]:
    """List the sockets and pipes among these names, which can't be copied."""
    paths = (Path(folder, name) for name in names)
    return [path.name for path in paths if not (path.is_symlink() or path.is_file() or path.is_dir())]


def remove_now(folder: Path) -> None:
    """Remove a small folder without starting a process."""
    try:
        shutil.rmtree(folder)
    except (OSError, RecursionError):
        _remove_with_rm(folder)


def _remove_with_rm(*folders: Path) -> None:
    if subprocess.run(["rm", "-rf", "--", *folders], capture_output=True).returncode:
        # Go's module cache is read-only.
        subprocess.run(["chmod", "-R", "u+rwx", *folders], capture_output=True)
        subprocess.run(["rm", "-rf", "--", *folders], capture_output=True)
