"""Attaches the probes to pytest and unittest once they are imported. Every Python process runs this."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # importing `typing` would slow each process down
if TYPE_CHECKING:
    from typing import Any


def start() -> None:
    kit = __file__.rsplit(os.sep, 2)[0]
    sys.path[:] = [entry for entry in sys.path if entry != kit]
    sys.meta_path.insert(0, AfterImport({"_pytest.config": add_plugin, "unittest": watch_unittest}))
    if os.access(f"{kit}/focus.json", os.R_OK):
        measure_lines()
    # Ours hides any sitecustomize that the repo or the system has.
    ours = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError:
        sys.modules["sitecustomize"] = ours


def measure_lines() -> None:
    from .focus import Focus
    from .python_lines import measure

    focus = Focus.read()
    watched = [path for path in focus.watched if path.endswith(".py")] if focus else []
    if watched and hasattr(sys, "addaudithook"):  # since Python 3.8
        measure(watched)


def add_plugin(config: Any) -> None:
    # Not PYTEST_PLUGINS: a gate that replaced PYTHONPATH would then fail to import the plugin.
    config.default_plugins = (*config.default_plugins, f"{__package__}.pytest_plugin")


def watch_unittest(unittest: Any) -> None:
    if "OCTO_CODE_REPORTS" in os.environ:
        from .unittest_watch import watch

        watch(unittest)


class AfterImport:
    """An import hook that calls a function with a module, once it has loaded."""

    def __init__(self, actions: dict[str, Any]) -> None:
        self.actions = actions

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self.actions:
            return None
        from importlib.util import find_spec

        action = self.actions.pop(name)
        spec: Any = find_spec(name)
        self.actions[name] = action
        if spec and hasattr(spec.loader, "path"):  # a loader of this one file
            load = spec.loader.exec_module

            def exec_module(module: Any) -> None:
                load(module)
                action(module)

            spec.loader.exec_module = exec_module
        return spec
