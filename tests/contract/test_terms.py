import pytest

from bot.change.contract.ledger import Attempt, Ledger
from bot.change.contract.scripts import held_back
from bot.change.contract.terms import Terms, cannot_fail, flaws
from bot.domain.plan import Criterion, Plan, Subtask


def subtask(name, **more):
    return Subtask(**{"id": name, "title": name, "criterion_ref": 1, "verify": f"make {name}"} | more)


def attempt(of, status=0, ask=1):
    return Attempt(id=of.id, command=of.verify, run=1, ask=ask, commit="abc", status=status)


@pytest.mark.parametrize(
    "command",
    [
        *("true", ":", "/bin/true", "exit 0", "echo 'a; b'", "# later", "sh -c 'true'", "(true)", "make &"),
        *("make || true", "make; echo done", "make 2>&1 | tail -5", "make && echo ok || echo no"),
    ],
)
def test_a_command_that_always_passes_is_seen(command):
    assert cannot_fail(command)


@pytest.mark.parametrize(
    "command",
    [
        *("make && echo ok", "echo 1 | grep 2", "exit 1", "cat a", "./true", "make || exit 1; echo ok"),
        *("python -c 'a; true'", "set -e; make; true", "sh -c 'make'", "true && make", "! echo a"),
    ],
)
def test_a_real_check_is_not_refused(command):
    assert not cannot_fail(command)


@pytest.mark.parametrize(
    ("subtasks", "codes"),
    [
        ([subtask("a"), subtask("b", depends_on=["a"])], []),
        ([subtask("a", verify="")], ["no_check"]),
        ([subtask("a"), subtask("b", verify="")], ["no_command"]),
        ([subtask("a"), subtask("a")], ["same_id"]),
        ([subtask("a"), subtask("b", criterion_ref=2)], ["unknown_criterion"]),
        ([subtask("a", depends_on=["z"])], ["unknown_subtask"]),
        ([subtask("a", depends_on=["b"]), subtask("b", depends_on=["a"])], ["cycle"]),
        ([subtask(str(each)) for each in range(31)], ["too_many"]),
    ],
)
def test_each_flaw_is_named_in_both_languages(subtasks, codes):
    found = flaws(Terms(goal="g", criteria=[Criterion(text="c")], subtasks=subtasks))
    assert [each.code for each in found] == [f"contract.{code}" for code in codes]
    assert all(each.text("zh") != each.text("en") for each in found)


def test_a_criterions_own_command_is_checked_although_no_subtask_runs_it():
    terms = Terms(goal="g", criteria=[Criterion(text="c", check="make all")], subtasks=[subtask("a")])
    assert [each.verify for each in terms.checks] == ["make a", "make all"]


def test_evidence_outlasts_a_new_title_but_not_a_new_command_a_regression_or_a_withdrawal():
    done = subtask("a")
    ledger = Ledger(attempts=[attempt(done)])
    assert ledger.status(subtask("a", title="reworded")) == "done"
    assert ledger.status(subtask("a", verify="make more")) == "pending"
    assert ledger.standing({2}).status(done) == "pending"
    assert Ledger(attempts=[attempt(done), attempt(done, status=1)]).status(done) == "failed"


@pytest.mark.parametrize(
    ("command", "planned", "constraint", "held"),
    [
        ("sh checks/cap.sh", {}, "", ["checks/cap.sh"]),
        ("cd checks && ./cap.sh ../app.py", {}, "Keep checks/cap.sh fast", ["checks/cap.sh"]),
        ("sh checks/cap.sh", {"announced": [{"what": "checks/cap.sh", "reason": "A new cap."}]}, "", []),
        ("python3 app.py", {"files": ["app.py"]}, "", []),
        ("python3 app.py", {}, "May edit `app.py`.", []),
        ("grep -q cap app.py && python3 tests/test_cap.py", {}, "", []),
        ("python3 -c \"assert open('app.py').read()\"", {}, "", []),
    ],
)
def test_a_script_that_a_check_runs_is_the_bases_unless_announced(command, planned, constraint, held):
    plan = Plan(revision=1, tier="full", goal="", base="", **planned)
    given = Terms(goal="", criteria=[], subtasks=[], constraints=[constraint])
    assert held_back(command, ["checks/cap.sh", "app.py", "tests/test_cap.py"], plan, given) == held
