"""Writes what runs leave behind, through the store's own functions."""

import struct
import zlib

from bot.domain.examples import TriedExample
from bot.domain.outcome import Delivery, Outcome, Result, Size
from bot.domain.plan import Criterion, Plan
from bot.domain.problems import Problem
from bot.domain.request import Request
from bot.domain.verdict import Counts, Finding, GateResult, Verification
from bot.runtime.presence import SERVER
from bot.store.budget import today
from bot.store.progress import note
from bot.store.report import end_run
from bot.store.tables import CallRecord, Pull, State, Work
from bot.store.tasks import instruct, open_run, pull_of
from bot.store.waits import Waiting, begin_wait, open_wait
from tests.console.desk import person

COMMIT, LATER = "a1b2c3d" + "0" * 33, "e4f5a6b" + "0" * 33
PROVING = "tests/test_cart.py::Discounts::test_cap"
DIFF = '''\
diff --git a/shop/cart.py b/shop/cart.py
index 3f1c2aa..9be01d4 100644
--- a/shop/cart.py
+++ b/shop/cart.py
@@ -1,3 +1,5 @@
 def discounted(amount, percent):
     """The price in cents, after a discount."""
-    return amount * (100 - percent) // 100
+    if percent < 0:
+        raise ValueError("a discount can't be negative")
+    return amount * (100 - min(percent, 50)) // 100
diff --git a/tests/test_cart.py b/tests/test_cart.py
index 71aa0c2..c20e9f7 100644
--- a/tests/test_cart.py
+++ b/tests/test_cart.py
@@ -11,1 +11,4 @@ class Discounts(unittest.TestCase):
         self.assertEqual(discounted(999, 10), 899)
+
+    def test_cap(self):
+        self.assertEqual(discounted(1000, 80), 500)
'''
PLAN = Plan(
    revision=1,
    tier="full",
    risk="p0",
    base=COMMIT,
    goal="No discount takes off more than 50%.",
    design="One `min()` in `discounted`, so that every caller gets the cap.",
    acceptance=[Criterion(text="80% off 1000 gives 500", check=PROVING)],
    files=["shop/cart.py", "tests/test_cart.py"],
)
EXAMPLES = [
    TriedExample(claim=claim, command="make try", on_base=on_base, on_head=on_head, **more)
    for claim, on_base, on_head, more in (
        ("70% gives half", False, True, {"files": [{"path": "probe.py", "text": "assert a < b"}]}),
        ("10% is as before", True, True, {}),
        ("0% is free", False, False, {"dismissal": "Nobody asked for that."}),
        ("51% gives half", False, False, {"output": "490 != 500"}),
    )
]


def png(colour, width=320, height=200):
    def chunk(name, data):
        return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))

    rows = zlib.compress((b"\0" + bytes.fromhex(colour) * width) * height)
    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")


def new_file(path, lines):
    head = f"diff --git a/{path} b/{path}\nnew file mode 100644\n--- /dev/null\n+++ b/{path}\n"
    return head + f"@@ -0,0 +1,{len(lines)} @@\n" + "".join(f"+{line}\n" for line in lines)


def gate(status=0, output="Ran 4 tests\n\nOK", failed=0, command="python3 -m unittest"):
    counts = Counts(passed=4 - failed, failed=failed, skipped=0)
    return GateResult(command=command, commit=COMMIT, status=status, output=output, seconds=2, counts=counts)


def proven(commit=COMMIT, **values):
    known = {"verdict": "proven", "gates": [gate()], "proving": [PROVING]}
    return Verification(commit=commit, **known | values)


def spend(session, run, usd, role="coder"):
    session.add(
        CallRecord(run_id=run.id, name=role, role=role, requester=run.requester, day=today(), usd=usd)
    )


def commit(session, run, sha=COMMIT, diff=DIFF):
    run.task.head, session.get(Work, run.task_id).diff = sha, diff


def deliver(desk, session, run, verification=None, *, diff=DIFF, state="open", **result):
    """End a run with a pull request: a ready one, or with `gaps` a draft."""
    task, run.verification = run.task, verification or proven()
    sha, is_draft = run.verification.commit, "gaps" in result
    commit(session, run, sha, diff)
    task.pushed, task.pr_number, task.pr_url = sha, task.id, f"https://git.example/shop/pull/{task.id}"
    session.add(pull := pull_of(session, task) or Pull(task=task, number=task.id, url=task.pr_url))
    pull.state, pull.draft, pull.verified = state, is_draft, None if is_draft else sha
    size = Size(files=2, added=6, removed=1)
    known = {
        "outcome": Outcome.UNVERIFIABLE if is_draft else Outcome.SUCCEEDED,
        "shape": "draft" if is_draft else "ready",
        "summary": "Discounts now stop at 50%. Smaller ones are unchanged.",
        "delivery": Delivery(branch="feat/cap", commit=sha, size=size, pr_url=task.pr_url),
    }
    end_run(session, desk.worker.config, run, Result(verification=run.verification, **known | result))
    return run


def fail(desk, session, run, red=None):
    red = red or gate(1, "AssertionError: 200 != 500\nSee https://ci.example/7", failed=1)
    checked = proven(verdict="failed", gates=[gate(command="make lint"), red], proving=[])
    return deliver(desk, session, run, checked, gaps=[Problem(code="gate_failed", facts=red.model_dump())])


def leave_untested(desk, session, run):
    checked = proven(verdict="unproven", proving=[], reasons=[Finding(code="no_tests")])
    gap = Problem(code="untested.draft", facts={"as_asked": True, "reason": ""})
    return deliver(desk, session, run, checked, gaps=[gap], shape="untested.result")


def add_to(session, run, cause, uid="u_eve", text="", source="request"):
    """Open another run of the same task."""
    request = Request(asker=person(uid), text=text)
    later = open_run(session, run.task, request, cause=cause, cap=5, worker=SERVER)
    if text:
        instruct(session, later, source, request)
    return later


def work(session, run):
    run.state = State.RUNNING
    note(session, run, "coding", files=1)
    return run


def wait(desk, session, run, kind, subject, attachment="", **facts):
    run.state = State.RUNNING
    waiting = Waiting(why=Problem(code=kind, facts=facts), subject=subject, attachment=attachment)
    begin_wait(session, desk.worker.config, run, waiting)
    return open_wait(session, run.id)


def wait_with_plan(desk, session, run, kind="plan", revision=1):
    run.task.plan = PLAN.model_copy(update={"revision": revision})
    empty = dict.fromkeys(
        ("design", "breaks_first", "acceptance", "more", "out_of_scope", "load_bearing"), ""
    )
    return wait(
        desk, session, run, kind, str(revision), revision=revision, risk="p0", goal=PLAN.goal, **empty
    )


def wait_with_question(desk, session, run, question="Is the cap 40% or 50%?"):
    return wait(desk, session, run, "question", question, question=question)


def wait_with_ci_edit(desk, session, run, edit):
    return wait(desk, session, run, "ci_edit", edit, new_file("ci.yml", [edit]), paths=["ci.yml"], diff=edit)
