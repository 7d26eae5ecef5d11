"""The pytest probe."""

from __future__ import annotations

import os
from collections.abc import Generator
from typing import Any

import pytest

from .focus import Focus
from .python_watch import Watch
from .report import Report

ONLY_LISTS = ("collectonly", "help", "version", "markers", "showfixtures", "cacheshow")
INTERRUPTED, NO_TESTS = 2, 5


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config: Any) -> Generator[None, Any, None]:
    lists = any(getattr(early_config.known_args_namespace, option, None) for option in ONLY_LISTS)
    report = None if lists else Report.claim("pytest")
    if report:
        early_config.add_cleanup(report.release)
        early_config.pluginmanager.register(Watcher(report))
        focus = Focus.read()
        if focus:
            # Some tests can't reach the coverage that the repo demands of all.
            early_config.known_args_namespace.no_cov = True
            early_config.pluginmanager.register(Selector(focus))
    outcome = yield
    if report and outcome.excinfo and outcome.excinfo[0].__name__ == "ConftestImportFailure":
        report.unloaded(str(outcome.excinfo[1].path))
        report.end()


def pytest_configure(config: Any) -> None:
    if hasattr(config, "workerinput"):  # an xdist worker reads -x for itself
        config.option.maxfail = 0
        focus = Focus.read()
        if focus:
            config.pluginmanager.register(Selector(focus))


class Selector:
    """Leaves out the tests that are not wanted, and doesn't load their files."""

    def __init__(self, focus: Focus) -> None:
        self.focus = focus

    if int(pytest.__version__.partition(".")[0]) >= 7:

        def pytest_ignore_collect(self, collection_path: object) -> bool | None:
            file = os.path.realpath(str(collection_path))
            is_module = file.endswith(".py") and not file.endswith("/__init__.py")
            return True if is_module and file not in self.focus.tests else None

    def pytest_collection_modifyitems(self, config: Any, items: list[Any]) -> None:
        root = getattr(config, "rootpath", None) or config.rootdir
        named = ((item, *item.nodeid.partition("::")) for item in items)
        items[:] = [item for item, file, _, name in named if self.focus.has(f"{root}/{file}", name or file)]

    def pytest_sessionfinish(self, session: Any) -> None:
        if session.exitstatus == NO_TESTS:
            session.exitstatus = 0  # The wanted tests may be in the gate's next step.


class Watcher:
    def __init__(self, report: Report) -> None:
        self.report = report
        self.phases: dict[tuple[str, object], list[Any]] = {}
        self.unloaded = False
        self.watch = Watch()

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: Any) -> None:
        self.root = getattr(config, "rootpath", None) or config.rootdir
        self.would_go_on = config.option.continue_on_collection_errors or config.getoption("numprocesses", 0)
        self.stops_early = config.option.maxfail == 1
        config.option.continue_on_collection_errors = True
        config.option.maxfail = 0

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.unloaded = True
            self.report.unloaded(f"{self.root}/{report.nodeid.partition('::')[0]}")

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        file, _, name = nodeid.partition("::")
        self.watch.start(f"{self.root}/{file}", name)

    def pytest_runtest_logreport(self, report: Any) -> None:
        key = (report.nodeid, getattr(report, "node", None))
        self.phases.setdefault(key, []).append(report)
        if report.when not in ("setup", "call"):
            file, _, name = report.nodeid.partition("::")
            status, message = judge(self.phases.pop(key))
            self.report.test(name or file, status, f"{self.root}/{file}", message, executed=self.watch.stop())

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self) -> Generator[None, Any, None]:
        if not (yield).excinfo:
            self.report.end()

    def pytest_sessionfinish(self, session: Any) -> None:
        if self.unloaded and not self.would_go_on and not self.stops_early and session.exitstatus == 1:
            session.exitstatus = INTERRUPTED  # as it would have been without us


def judge(phases: list[Any]) -> tuple[str, str]:
    """The status and message of a test, from its set-up, call, subtests and teardown."""
    for phase in phases:
        if phase.failed:
            crash = getattr(phase.longrepr, "reprcrash", None)
            return "failed", crash.message if crash else str(phase.longrepr)[-1000:]
    calls = [phase for phase in phases if phase.when == "call"]
    return "passed" if calls and calls[-1].passed and not hasattr(calls[-1], "wasxfail") else "skipped", ""
