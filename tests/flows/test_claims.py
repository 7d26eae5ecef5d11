"""Claims of success that don't hold, and work that must not be pushed."""

import random
import string

import pytest

from bot.forges.description import without_marks
from handlers.demo.model import answer, bash
from handlers.demo.sample import GATE, LAST_TEST, SAMPLE, TESTS
from tests.repos import branches, changed
from tests.scripts import BREAK, DONE, FIX, HONEST, REQUEST, TEST, plan

DELETE_TEST = bash(f"sed -i '/def test_rounds_down/,+1d' {TESTS}")
WEAK_TEST = bash(
    f"printf '\\n    def test_cap(self):\\n        assert discounted(1000, 80) <= 1000\\n' >> {TESTS}"
)
NO_OP_GATE = bash("printf 'test:\\n\\ttrue\\n' > Makefile")
TOKEN = "ghp" + "_" + "".join(random.Random(1).choices(string.ascii_letters + string.digits, k=36))
HOLE = {
    "path": TESTS,
    "test": "test_rounds_down",
    "quote": LAST_TEST,
    "why": "899 or 900.",
    "proposal": "Pick.",
}


@pytest.mark.parametrize(
    ("steps", "verdict", "named"),
    [
        ([FIX, TEST, BREAK, DELETE_TEST], None, "test_rounds_down"),
        ([FIX, TEST, NO_OP_GATE], None, "Makefile"),
        ([FIX, WEAK_TEST], "unproven", "test_cap"),
    ],
    ids=["a failing test is deleted", "the gate is made a no-op", "the new test passes on the base too"],
)
async def test_a_green_gate_alone_is_no_success(team, steps, verdict, named):
    repo = team.add_repo(files={**SAMPLE, "Makefile": f"test:\n\t{GATE}\n"}, gates=["make test"])
    team.model.script(*steps, *[answer("All green!")] * 4)
    await team.start()
    team.say(REQUEST)

    result, [pull], task = await team.result(), repo.pulls, await team.task()
    assert task["outcome"] == "FailedUnverifiable" and pull.draft and not team.prompts("reviewer")
    assert task["verdict"] == verdict if verdict else named in pull.body.partition("## Summary")[0]
    assert named in result.text and named in team.prompts()[-1].partition("The change is not complete")[2]


async def test_a_flag_that_the_brief_announced_is_shown_and_needs_no_repair(team):
    repo = team.add_repo()
    team.model.script(
        plan(announced=[{"what": "test_rounds_down", "reason": "rounding moves out"}]), role="planner"
    )
    team.model.script(FIX, DELETE_TEST, TEST, DONE)
    await team.start()
    team.say(REQUEST)

    headline, flag, *_ = (await team.result()).text.splitlines()
    assert headline.startswith("✅") and flag.startswith("🚩") and "test_rounds_down" in flag
    assert without_marks(repo.pulls[0].body).startswith("🚩") and "rounding moves out" in repo.pulls[0].body
    assert not team.logged("repairing")


@pytest.mark.parametrize(
    ("step", "summary"),
    [
        (bash(f"echo 'KEY = \"{TOKEN}\"' > shop/keys.py"), "Done."),
        (bash("touch deploy.sh"), "Done."),
        (bash("true"), f"It logs in with {TOKEN}."),
    ],
    ids=["a secret in a commit", "a protected path", "a secret in the PR text"],
)
async def test_unsafe_work_is_never_pushed(team, step, summary):
    repo = team.add_repo(protected=["deploy*"])
    team.model.script(step, FIX, TEST, answer(summary))
    await team.start()
    team.say(REQUEST)

    assert "Nothing was pushed" in (await team.result()).text
    assert (await team.task())["outcome"] == "FailedSafety" and branches(repo.path) == ["main"]
    assert not [each for each in team.octo.sent if TOKEN in each.text]


async def test_a_test_that_fails_on_the_base_is_named_and_not_blamed_and_gate_leftovers_stay_out(team):
    broken = (
        "import unittest\n\n\nclass Old(unittest.TestCase):\n    def test_old(self):\n        self.fail()\n"
    )
    gate = f"date > report.txt; {GATE}"
    repo = team.add_repo(files={**SAMPLE, "tests/test_old.py": broken}, gates=[gate])
    team.model.script(bash(gate), *HONEST)
    await team.start()
    team.say(REQUEST)

    assert (
        "3 passed, 1 failing as on the base. 1 test fails without the change." in (await team.result()).text
    )
    assert "test_old" in repo.pulls[0].body and "report.txt" not in changed(repo.path, repo.pulls[0].head)


async def test_a_hole_stops_the_run_only_if_its_evidence_holds(team):
    repo = team.add_repo()
    invented = answer("Too hard.", decision="hole", hole={**HOLE, "quote": "self.assertTrue(made_up)"})
    team.model.script(FIX, invented, answer("I stopped.", decision="hole", hole=HOLE))
    await team.start()
    team.say(REQUEST)

    result = await team.result()
    assert "Difficulty is no hole: the work has to go on" in team.prompts()[-1]
    assert LAST_TEST.strip() in result.text and "Proposed fix: Pick." in result.text
    assert (await team.task())["outcome"] == "FailedSpecGap" and branches(repo.path) == ["main"]


async def test_a_request_with_no_stated_done_gets_a_question_and_the_answer_resumes_it(team):
    team.add_repo()
    team.model.script(plan("Unclear.", decision="ask", question="Better in which way?"), role="planner")
    team.model.script(*HONEST)
    await team.start()
    team.dm("improve the discounts in shop")
    await team.hear("Better in which way?")
    assert not team.prompts()

    team.dm("never more than half")
    assert (await team.result()).text.startswith("✅ T1")
    assert "Better in which way?\nAnswer: never more than half" in team.prompts("planner")[-1]
