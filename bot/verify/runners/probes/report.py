"""Writing one runner's report, a line at a time, so that what came before a crash is kept."""

from __future__ import annotations

import os
from json import dumps
from os import write  # bound now: tests patch and fake the file system

FOLDER = "OCTO_CODE_REPORTS"
MAX_MESSAGE = 2000


class Report:
    def __init__(self, runner: str, folder: str) -> None:
        self.folder = folder
        self._file = os.open(
            f"{folder}/{runner}.{os.urandom(8).hex()}.jsonl", os.O_WRONLY | os.O_CREAT, 0o600
        )

    @classmethod
    def claim(cls, runner: str) -> Report | None:
        """The report of a runner that starts now, unless it runs inside another."""
        folder = os.environ.pop(FOLDER, None)
        return cls(runner, folder) if folder and os.access(folder, os.W_OK) else None

    def release(self) -> None:
        """Let this process start another runner."""
        os.environ[FOLDER] = self.folder

    def test(
        self,
        name: str,
        status: str,
        file: str | None,
        message: str = "",
        scope: str | None = None,
        executed: dict[str, list[int]] | None = None,
    ) -> None:
        fields = {
            "name": name,
            "status": status,
            "file": file,
            "scope": scope,
            "message": message[:MAX_MESSAGE],
            "executed": executed or {},
        }
        self._add("test", fields)

    def unloaded(self, path: str) -> None:
        self._add("unloaded", path)

    def cut(self) -> None:
        """Record that some tests never ran, even if the runner goes on to its end."""
        self._add("cut", True)

    def end(self) -> None:
        self._add("end", True)

    def _add(self, key: str, value: object) -> None:
        write(self._file, dumps({key: value}, ensure_ascii=False).encode(errors="replace") + b"\n")
