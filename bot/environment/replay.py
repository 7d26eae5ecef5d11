"""Replaying a recipe on a clean checkout, to see for ourselves that it runs the repo's whole suite."""

import re

from bot.config import Limits
from bot.domain.problems import Stop
from bot.environment.model import Environment
from bot.environment.preparation import Prepared, prepare, why_not_started
from bot.environment.records import Records
from bot.verify.change import compose
from bot.verify.gates import has_run
from bot.verify.paths import is_code, is_test
from bot.verify.trial import run_trial
from bot.workspace.workspace import Workspace

SAMPLED = 3
HOLDS_TESTS = re.compile(
    r"(?:^|/)(?:test[_-][^/]*|[^/]*(?:[._-](?:test|spec)|Tests?)|tests?)\.\w+$|\.(?:t|bats)$"
)
NOT_THE_SUITE = re.compile(
    r"(?i)(?:^|[/._-])(?:e2e|playwright|cypress|bench\w*|fixtures?|testdata|examples?|vendor|node_modules|helpers?"
    r"|utils?|setup|config)[/._-]"
)
# A syntax error in every language.
GARBAGE = ")]} this file is broken on purpose {[(\n"


async def replay(
    workspace: Workspace, environment: Environment, records: Records, limits: Limits
) -> Prepared:
    """Stops with what is wrong, unless the recipe's gates ran and left no test file out."""
    if environment.unknown_services:
        raise Stop("environment.unknown_services", images=environment.unknown_services)
    try:
        prepared = await prepare(workspace, environment, records, limits)
        await _check_suite(prepared)
    except BaseException:
        records.forget_readiness(environment)
        raise
    return prepared


async def _check_suite(prepared: Prepared) -> None:
    workspace, policy = prepared.workspace, prepared.policy()
    base = await prepared.baseline()
    for command, run in base.runs.items():
        if not has_run(command, run) or run.unloaded or run.cut_short:
            problem = why_not_started(command, run)
            raise Stop(problem.code, **problem.facts)
    paths = await workspace.git.files(workspace.base)
    tests = [path for path in paths if HOLDS_TESTS.search(path) and not NOT_THE_SUITE.search(path)]
    tests = tests or [
        path for path in paths if is_test(path) and is_code(path) and not NOT_THE_SUITE.search(path)
    ]
    if not (tests or base.tests):
        raise Stop("environment.no_tests")
    # Where no runner names a file, a gate that really reads it notices when it is broken.
    reported = {test.file for test in base.tests.values()}
    unseen = [path for path in tests if path not in reported]
    spread = {index * (len(unseen) - 1) // (SAMPLED - 1) for index in range(SAMPLED)} if unseen else set()
    for path in (unseen[index] for index in sorted(spread)):
        broken = await run_trial(
            workspace, await compose(workspace.git, workspace.base, {path: GARBAGE}), policy
        )
        if all(
            (run.status, run.unloaded, len(run.tests)) == (before.status, [], len(before.tests))
            for run, before in zip(broken.runs.values(), base.runs.values(), strict=True)
        ):
            raise Stop("environment.tests_left_out", path=path)
