"""The whole output of set-up commands and gates that failed, kept for `octo-code log`."""

import contextlib
import hashlib
import re
from pathlib import Path

from bot.config.logs import redact

KEPT = 200


def save_log(caches: Path, command: str, output: str) -> str:
    """Store a command's output, and give the id under which it can be read."""
    folder = caches / "logs"
    folder.mkdir(parents=True, exist_ok=True)
    text = redact(f"$ {command}\n{output}").encode(errors="replace")
    name = hashlib.sha256(text).hexdigest()[:10]
    (folder / name).write_bytes(text)
    with contextlib.suppress(FileNotFoundError):  # another process is at it too
        for old in sorted(folder.iterdir(), key=lambda path: path.stat().st_mtime)[:-KEPT]:
            old.unlink()
    return name


def read_log(caches: Path, name: str) -> str | None:
    path = caches / "logs" / name
    return path.read_text(errors="replace") if re.fullmatch(r"[0-9a-f]+", name) and path.exists() else None
