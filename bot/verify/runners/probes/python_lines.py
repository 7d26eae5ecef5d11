"""Measures Python's executed lines, with the trace hook that coverage.py uses too.

That package may not be installed, and no one version of it runs on every Python.
"""

from __future__ import annotations

import os
import sys
import threading

from .focus import Lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def measure(watched: list[str]) -> None:
    lines, realpath = Lines(), os.path.realpath
    loaded: dict[str, str] = {}  # each watched file, by the name that its code has for it
    names = tuple(map(os.path.basename, watched))

    def on_call(frame: Any, event: str, value: object) -> Any:
        return on_line if frame.f_code.co_filename in loaded else None

    def on_line(frame: Any, event: str, value: object) -> Any:
        lines.add(loaded[frame.f_code.co_filename], frame.f_lineno or 0)
        return on_line

    # Tracing slows everything, so it starts only once a watched file is loaded.
    def on_audit(event: str, arguments: Any) -> None:
        name = getattr(arguments[0], "co_filename", "") if event == "exec" else ""
        if name.endswith(names) and realpath(name) in watched:
            loaded[name] = realpath(name)
            threading.settrace(on_call)
            sys.settrace(on_call)

    sys.addaudithook(on_audit)
