"""The file that holds a conversation. It alone is enough to resume."""

import re
from pathlib import Path

from bot.workspace.folders import read_inside

CONFIG_FOLDER = ".claude"
MAX_TRANSCRIPT = 256 * 2**20


def read_transcript(home: Path, session: str) -> bytes | None:
    for path in home.glob(f"{CONFIG_FOLDER}/projects/*/{session}.jsonl"):
        return read_inside(home, path, MAX_TRANSCRIPT) or None
    return None


def write_transcript(home: Path, cwd: Path, session: str, transcript: bytes) -> None:
    folder = home / CONFIG_FOLDER / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(cwd))
    path = folder / f"{session}.jsonl"
    if path.resolve().is_relative_to(home.resolve()):
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(transcript)
