"""Gates that tell only their exit status, and the baseline's cache."""

import asyncio

import pytest

from bot.verify.verifier import Policy, baseline
from tests.verify.changes import notes, outcome

CODE, TESTS, GATE = "greet.sh", "tests/run.sh", "sh tests/run.sh"
BASE = {CODE: 'echo "Hi $1"\n', TESTS: 'set -e\ntest "$(sh greet.sh Al)" = "Hi Al"\n'}
FIX = (CODE, "$1", "${1:-you}")
TEST = (TESTS, "", 'test "$(sh greet.sh)" = "Hi you"\n')


async def test_the_proof_claims_no_more_than_the_exit_status_shows(judge):
    result = await judge(BASE, [FIX, TEST], GATE)
    assert result.accepted and not result.proving and result.gates[0].counts is None
    assert notes(result) == {
        "language_unchecked": ["greet.sh"],
        "status_only": [GATE],
        "proved_by_status": [GATE],
    }


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ([FIX], "unproven no_tests"),
        ([FIX, (TESTS, "", "grep -q you greet.sh\n")], "unproven reads_source"),
        ([(CODE, "", "# polite\n"), (TESTS, "", "grep -q polite greet.sh\n")], "unproven no_code_change"),
        ([(CODE, "Hi", "Hello"), (TESTS, "Hi", "Hello")], "proven"),
        ([(CODE, "$1", "you"), (TESTS, '"Hi Al"', '"Hi Al" || true'), TEST], "proven hidden_failure"),
        ([(CODE, "Hi", "Hello")], "failed gate_failed"),
    ],
)
async def test_a_change_of_behaviour(judge, edits, expected):
    assert outcome(await judge(BASE, edits, GATE)) == expected


async def test_a_gate_that_is_red_on_both_commits_proves_nothing(judge):
    result = await judge(BASE, [FIX, TEST], [GATE, "false"])
    assert outcome(result) == "unproven gate_broken" and [gate.command for gate in result.red] == ["false"]


async def test_a_linter_that_fails_without_the_code_is_no_proof(judge):
    result = await judge(BASE, [FIX, (TESTS, "", "true\n")], [GATE, "grep -q you greet.sh # lint"])
    assert outcome(result) == "unproven passes_without"


async def test_two_callers_share_one_baseline_and_other_gates_get_their_own(workspace_of, tmp_path):
    log = tmp_path / "log"
    async with workspace_of(BASE, [FIX]) as (workspace, _):
        policy = Policy(gates=[f"echo first >> {log}; touch left.txt"])
        results = await asyncio.gather(baseline(workspace, policy), baseline(workspace, policy))
        await baseline(workspace, Policy(gates=[f"echo second >> {log}"]))
    assert log.read_text().split() == ["first", "second"]
    assert [result.leftovers for result in results] == [["left.txt"], ["left.txt"]]


async def test_a_cancelled_baseline_leaves_nothing_in_the_next_ones_way(workspace_of, tmp_path):
    started = tmp_path / "started"
    policy = Policy(gates=[f"test -e {started} || {{ touch {started}; sleep 600; }}"])
    async with workspace_of(BASE, [FIX]) as (workspace, _):
        first = asyncio.create_task(baseline(workspace, policy))
        while not started.exists():
            await asyncio.sleep(0.02)
        first.cancel()
        await asyncio.gather(first, return_exceptions=True)
        assert (await baseline(workspace, policy)).green(policy.gates[0])
