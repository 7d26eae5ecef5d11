from bot.agents.answers import CoderAnswer
from bot.change.pull_text import evidence
from bot.domain.plan import Plan
from bot.domain.verdict import Verification


def test_an_acceptance_item_is_tied_only_to_whole_names_that_the_verifier_saw():
    claims = [["test_limit"], ["test", "a.py::", "test_invented"], ["TestCap"]]
    acceptance = [{"text": "it holds"}] * len(claims)
    plan = Plan(revision=1, tier="lite", goal="", base="", acceptance=acceptance)
    answer = CoderAnswer(evidence=[{"item": number, "tests": each} for number, each in enumerate(claims, 1)])
    proving = ["a.py::test_limit[3]", "a.py::test_limit_other", "pkg::TestCap/high"]
    shown = evidence(plan, answer, Verification(commit="", verdict="proven", proving=proving))
    assert [each.proving for each in shown] == [["a.py::test_limit[3]"], [], ["pkg::TestCap/high"]]
