"""Records the lines that a change's own tests run, during an ordinary run of the gate.

To disturb the gate as little as can be, it leaves a coverage tool alone, and gives up on a test after
some milliseconds. The verifier then measures the lines in a run of their own.
"""

from __future__ import annotations

import os
import sys

from .focus import Focus

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_EVENTS = 30_000
OUT_OF_SIGHT = {"Thread.start", "Popen.__init__"}  # what these start is not traced


class Watch:
    def __init__(self) -> None:
        # Before 3.11, tracing a function keeps its variables alive.
        self._focus = Focus.read("watch.json") if sys.version_info >= (3, 11) else None
        self._names = tuple(map(os.path.basename, self._focus.watched)) if self._focus else ()
        self._lines: set[tuple[str, int]] = set()
        self._events_left = 0

    def start(self, file: str, name: str) -> None:
        """Start to trace a test, if it is one of the change's own."""
        if self._focus and self._focus.has(file, name) and sys.gettrace() is None:
            self._events_left = MAX_EVENTS
            sys.settrace(self._on_event)

    def stop(self) -> dict[str, list[int]]:
        """Stop tracing, and give the lines of each watched file. Gives none if the trace was cut short."""
        lines, self._lines = self._lines, set()
        executed: dict[str, list[int]] = {}
        if self._focus and sys.gettrace() == self._on_event:
            sys.settrace(None)
            paths = {name: os.path.realpath(name) for name in {name for name, _ in lines}}
            for name, line in sorted(lines):
                if paths[name] in self._focus.watched:
                    executed.setdefault(paths[name], []).append(line)
        return executed

    def _on_event(self, frame: Any, event: str, value: object) -> Any:
        code, self._events_left = frame.f_code, self._events_left - 1
        if self._events_left < 0 or code.co_qualname in OUT_OF_SIGHT:
            sys.settrace(None)
        elif code.co_filename.endswith(self._names):
            self._lines.add((code.co_filename, frame.f_lineno or 0))
            return self._on_event
        return None
