"""Per-test results from any gate command, with no configuration."""

from bot.verify.runners.focus import Focus, Watch
from bot.verify.runners.results import GateRun, Status, TestResult

__all__ = ["Focus", "GateRun", "Status", "TestResult", "Watch"]
