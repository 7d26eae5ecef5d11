"""Telling a gate that only lints or builds from one that tests, by its command."""

import re

LINTER = re.compile(
    r"lint|\b(?:vet|ruff|mypy|pyright|flake8|black|tsc|prettier|biome|clippy|staticcheck|build|compileall)\b"
    r"|fmt\b|\bformat\b|cargo check|py_compile|node --check|\btype-?check|\bcheck[-:]?types?\b"
    r"|\bisort\b|\bty check|[ :]types$|checkstyle|spotless|\b(?:javac|compile|assemble|detekt)\b"
)
TESTER = re.compile(r"(?:^|[\s/])(?:(?:py|vi)?test|jest|mocha)(?:\s|$)")
JVM_BUILD = re.compile(r"\b(?:mvnw?|gradlew?)\s")
# These goals and tasks run the tests on their way.
JVM_TESTS = re.compile(r"[\s:](?:test|verify|package|install)(?:\s|$)|\s(?:check|build)(?:\s|$)")
JVM_SKIPS = re.compile(r"\s(?:-D(?:skipTests|maven\.test\.skip)(?:=true)?|-x test)(?:\s|$)")


def runs_no_tests(command: str) -> bool:
    """Whether each step of the gate only lints or builds."""
    steps = (step.strip(" ()") for step in re.split(r"&&|;", command))
    return all(_only_checks(step) for step in steps if step and not step.startswith(("cd ", ". ")))


def _only_checks(step: str) -> bool:
    if JVM_BUILD.search(step) and JVM_TESTS.search(step):
        return bool(JVM_SKIPS.search(step))
    return bool(LINTER.search(step)) and not TESTER.search(step)
