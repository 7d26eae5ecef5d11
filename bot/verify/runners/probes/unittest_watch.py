"""The unittest probe."""

from __future__ import annotations

import os
import sys

from .focus import Focus
from .python_watch import Watch
from .report import Report

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def watch(unittest: Any) -> None:
    main, run = unittest.TestProgram.__init__, unittest.TextTestRunner.run
    loading: list[Report] = []  # claimed by main() before it imports the tests, for the run that follows

    def watched_main(self: Any, *args: Any, **options: Any) -> None:
        report = Report.claim("unittest")
        loading.extend([report] if report else [])
        try:
            main(self, *args, **options)
        finally:
            if report:
                loading.clear()
                report.release()

    def watched_run(self: Any, suite: Any) -> Any:
        report = loading.pop() if loading else Report.claim("unittest")
        if not report:
            return run(self, suite)
        focus = Focus.read()
        if focus:
            narrow(suite, focus)
        make_result = self._makeResult
        self._makeResult = lambda: Watcher(report).attach(make_result())
        self.failfast = False
        try:
            result = run(self, suite)
        finally:
            del self._makeResult
            report.release()
        if not result.shouldStop:
            report.end()
        return result

    unittest.TestProgram.__init__, unittest.TextTestRunner.run = watched_main, watched_run


def narrow(suite: Any, focus: Focus) -> None:
    """Take the tests that are not wanted out of a suite. A module that failed to load stays."""

    def stays(test: Any) -> bool:
        if hasattr(test, "_tests") or type(test).__name__ == "_FailedTest":
            return True
        return focus.has(file_of(type(test).__module__), name_of(test))

    if hasattr(suite, "_tests"):
        suite._tests = list(filter(stays, suite._tests))
        for each in suite._tests:
            narrow(each, focus)


def name_of(test: Any) -> str:
    module, name = type(test).__module__, str(test.id())
    return (name[len(module) + 1 :] if name.startswith(f"{module}.") else name).replace(".", "::")


class Watcher:
    def __init__(self, report: Report) -> None:
        self.report = report
        self.running: Any = None
        self.watch = Watch()
        self.status, self.message = "skipped", ""

    def attach(self, result: Any) -> Any:
        """Have the runner's own result object call the methods of the same name here."""
        for name in dir(self):
            if name.startswith(("add", "start", "stop")):
                setattr(result, name, both(getattr(self, name), getattr(result, name)))
        return result

    def startTest(self, test: Any) -> None:
        self.running, self.status, self.message = test, "skipped", ""
        self.watch.start(
            getattr(sys.modules.get(type(test).__module__), "__file__", None) or "", name_of(test)
        )

    def stopTest(self, test: Any) -> None:
        executed = self.watch.stop()
        if type(test).__name__ == "_FailedTest":
            self.report.unloaded(file_of(test._testMethodName))
        else:
            file = file_of(type(test).__module__)
            self.report.test(name_of(test), self.status, file, self.message, executed=executed)
        self.running, self.status, self.message = None, "skipped", ""

    def addSuccess(self, test: Any) -> None:
        self.status = "passed"

    def addUnexpectedSuccess(self, test: Any) -> None:
        self.status, self.message = "failed", "Unexpected success"

    def addSubTest(self, test: Any, subtest: Any, error: Any) -> None:
        if error:
            self.addError(test, error)
        elif self.status == "skipped":
            self.status = "passed"

    def addError(self, test: Any, error: Any) -> None:
        from traceback import format_exception_only

        message = "".join(format_exception_only(error[0], error[1]))
        if self.running is None:  # setUpClass and its kind, which run outside any test
            self.report.test(test.id(), "failed", None, message)
        elif self.status != "failed":
            self.status, self.message = "failed", message

    addFailure = addError


def both(ours: Any, theirs: Any) -> Any:
    def call(*args: Any) -> Any:
        ours(*args)
        return theirs(*args)

    return call


def file_of(module: str) -> str:
    """Where a module is, even if it failed to import."""
    loaded = getattr(sys.modules.get(module), "__file__", None)
    parent, _, leaf = module.rpartition(".")
    packages = [(folder, leaf) for folder in getattr(sys.modules.get(parent), "__path__", [])]
    # `python -m unittest tests.test_cart` names a module that failed by its last part alone.
    named = [
        (".", name.replace(".py", ""))
        for name in sys.argv[1:]
        if f".{module}." in f".{name}.".replace("/", ".")
    ]
    places = [*packages, *named, *((folder, module) for folder in sys.path)]
    stems = [f"{folder or '.'}/{name.replace('.', '/')}" for folder, name in places]
    guesses = [loaded] if loaded else [stem + end for stem in stems for end in (".py", "/__init__.py")]
    return next((os.path.realpath(path) for path in guesses if os.access(path, os.F_OK)), module)
