import re

from sqlalchemy import select

from bot.domain.outcome import Outcome, Result
from bot.domain.problems import Problem
from bot.domain.verdict import GateResult, Verification
from bot.features.loops.graph import Definition
from bot.features.loops.running.starting import start_loop
from bot.features.loops.running.tables import LOOP_REVIEW, Step
from bot.store.budget import today
from bot.store.report import end_run
from bot.store.tables import CallRecord, Outgoing, Pull, Run, State, Wait, Work
from bot.store.waits import Waiting, answer_wait, begin_wait, open_wait
from handlers.console.diff import MAX_LINES, files_of
from tests.console.desk import person

MARKUP = "<img src=x>`<b>`"


def wait_for_approval(desk, session, run, edit):
    run.state = State.RUNNING
    why = Problem(code="ci_edit", facts={"paths": ["ci.yml"], "diff": edit})
    diff = f"diff --git a/ci.yml b/ci.yml\n@@ -0,0 +1 @@\n+{edit}\n"
    begin_wait(session, desk.worker.config, run, Waiting(why=why, subject=edit, attachment=diff))
    return open_wait(session, run.id)


def runs(desk):
    with desk.db.read() as session:
        return session.scalars(select(Run).order_by(Run.id)).all()


async def listed(desk, query=""):
    status, html = await desk.get(f"tasks?{query}")
    assert status == 200
    return [int(number) for number in re.findall(r'href="/console/tasks/T(\d+)"', html)]


async def test_the_list_is_filtered_and_paged(desk):
    with desk.db.write() as session:
        made = [desk.add_run(session, f"Change {number}") for number in range(1, 27)]
        desk.add_run(session, "Cap at 50%", "vault", "u_ann")
        for run, outcome in zip(made, (Outcome.SUCCEEDED, Outcome.BUDGET, Outcome.ABORTED), strict=False):
            run.state, run.outcome = State.ENDED, outcome
        wait_for_approval(desk, session, made[3], "x")
    await desk.sign_in("u_ann")

    assert await listed(desk) == list(range(27, 2, -1)) and await listed(desk, "page=2") == [2, 1]
    assert 'href="/console/tasks?q=change&amp;page=2"' in (await desk.get("tasks?q=change"))[1]
    for query in ("repo=vault", "who=me", "q=%25", "q=t27", "q=CAP&status=active&page=x"):
        assert await listed(desk, query) == [27], query
    for number, status in enumerate(("succeeded", "failed", "cancelled", "waiting"), 1):
        assert await listed(desk, f"status={status}") == [number]
    assert await listed(desk, f"page={'9' * 30}") == await listed(desk, f"q={'9' * 30}") == []


async def test_a_repo_that_a_person_may_not_use_is_nowhere(desk):
    with desk.db.write() as session:
        for repo, uid, usd in (("vault", "u_eve", 7), ("shop", "u_eve", 2), ("shop", "u_bob", 4)):
            run = desk.add_run(session, repo=repo, uid=uid)
            session.add(
                CallRecord(run_id=run.id, name="code", role="coder", requester=uid, day=today(), usd=usd)
            )
            session.add(Pull(task_id=run.task_id, number=1, url=repo, state="merged" if usd == 2 else "open"))
    await desk.sign_in("u_eve")

    assert await listed(desk) == [3, 2] and await listed(desk, "repo=vault") == []
    assert await desk.get("tasks/T1") == await desk.get("tasks/T99") == await desk.get("tasks/T1/diff")
    assert (await desk.post("tasks/T1/cancel"))[0] == 404 and runs(desk)[0].state == State.QUEUED
    spend = (await desk.get("spend"))[1]
    assert "vault" not in spend + (await desk.get("tasks"))[1]
    assert f"{today()}: $2<" in spend and "1 of 1 merged" in spend and "u_bob" not in spend

    await desk.sign_in("u_ann")
    spend = (await desk.get("spend?days=7"))[1]
    assert f"{today()}: $13<" in spend and "1 of 3 merged" in spend and "u_bob" in spend


async def test_an_approval_takes_an_approver_and_holds_for_what_was_shown(desk):
    with desk.db.write() as session:
        run = desk.add_run(session)
        first = wait_for_approval(desk, session, run, "old: 1")
        answer_wait(session, run, first, "superseded", "u_eve")
        second = wait_for_approval(desk, session, run, "new: 2")
    await desk.sign_in("u_eve")
    assert "/approve" not in (await desk.get("tasks/T1"))[1]
    for action in ("approve", "reject"):
        status, html = await desk.post(f"tasks/T1/{action}", wait=second.id, text="no")
        assert status == 403 and "takes an approver" in html

    await desk.sign_in("u_bob")
    for shown in (first.id, ""):
        status, html = await desk.post("tasks/T1/approve", wait=shown)
        assert status == 409 and "earlier revision" in html and "+new: 2" in html
    assert runs(desk)[0].state == State.WAITING
    assert "Approved by u_bob" in (await desk.post("tasks/T1/approve", wait=second.id))[1]
    with desk.db.read() as session:
        assert session.get(Wait, second.id).answer == "approved"
        told = session.scalars(select(Outgoing).where(Outgoing.key.startswith("reply:"))).one()
        assert told.target == "dm:u_eve" and "Bob" in told.text
    assert (await desk.post("tasks/T1/approve", wait=second.id))[0] == 409


async def test_cancel_and_retry_have_the_limits_of_chat(desk):
    with desk.db.write() as session:
        desk.add_run(session)
    await desk.sign_in("u_joe")
    assert (await desk.post("tasks/T1/cancel"))[0] == 403 and (await desk.post("tasks/T1/retry"))[0] == 409
    await desk.sign_in("u_eve")
    await desk.post("tasks/T1/cancel")
    assert runs(desk)[0].outcome == Outcome.ABORTED

    await desk.sign_in("u_kim", "thread:team____1")
    for form in ({"amount": "26"}, {"amount": "nan"}, {"amount": "ten"}, {"text": "x" * 4001}):
        assert (await desk.post("tasks/T1/retry", **form))[0] == 409
    assert (await desk.post("tasks/T1/retry", text="use min()", amount="9"))[0] == 200
    _, retry = runs(desk)
    assert (retry.cap, retry.request.text, retry.request.asker.place) == (9, "use min()", "thread:team")


async def test_what_people_and_the_engine_wrote_stays_text(desk):
    gate = GateResult(
        command=MARKUP, commit="a1b2c3d", status=1, output=f"{MARKUP} ghp_{'a' * 36}", seconds=1
    )
    with desk.db.write() as session:
        run = desk.add_run(session, MARKUP)
        run.verification = Verification(commit="a1b2c3d", verdict="failed", gates=[gate], proving=[MARKUP])
        session.get(Work, 1).diff = f"diff --git a/x b/{MARKUP}\n@@ -1 +1 @@\n+{MARKUP}\n"
        result = Result(outcome=Outcome.SUCCEEDED, shape="nothing_to_change", summary=MARKUP, report=MARKUP)
        end_run(session, desk.worker.config, run, result)
    await desk.sign_in("u_ann")

    html = (await desk.get("tasks/T1"))[1]
    assert html.count("&lt;img src=x&gt;") == 10 and "<code>&lt;b&gt;</code>" in html and "ghp_" not in html
    assert not re.search("<img src=x|<b>", html + (await desk.get("tasks"))[1])
    assert (await desk.client.get("/console/tasks/T1/diff")).content_type == "text/plain"
    version = re.search(r'data-version="(\w+)"', html)[1]
    assert (await desk.get(f"tasks/T1?unless={version}"))[0] == 204


def test_a_long_diff_is_cut_but_counted_whole():
    head = "diff --git a/a.sql b/a.sql\nindex 1..2\n--- a/a.sql\n+++ b/a.sql\n@@ -1 +1 @@\n--- a comment\n"
    (file,) = files_of(head + "+line\n" * MAX_LINES)
    assert (file.path, file.added, file.removed, file.cut) == ("a.sql", MAX_LINES, 1, True)
    assert len(file.lines) == MAX_LINES and file.lines[1] == ("bad", "--- a comment")


async def test_a_loops_review_is_read_whole_and_decided_by_an_operator(desk):
    message = "Notes. " * 2000 + "The end."
    nodes = [{"id": "start", "kind": "input"}, {"id": "check", "kind": "review"}]
    pinned = {"slug": "notes", "version": 1, "definition": Definition(nodes=nodes), "request_key": None}
    with desk.db.write() as session:
        run = start_loop(desk.worker, session, person("u_eve"), "en", inputs={}, **pinned)
        step = {"number": 1, "node": "check", "iteration": 1, "state": "waiting"}
        session.add(Step(task_id=1, run_id=run.id, details={"message": message}, **step))
        run.state = State.WAITING
        session.add(Wait(run_id=run.id, kind=LOOP_REVIEW, subject="1", expires_at=2e9))
    await desk.sign_in("u_joe")
    assert await listed(desk) == [] and (await desk.get("tasks/T1"))[0] == 404
    await desk.sign_in("u_eve")
    assert await listed(desk) == [1] and (await desk.post("tasks/T1/approve", wait=1))[0] == 403

    await desk.sign_in("u_ann")
    assert await listed(desk) == [1] and message in (await desk.get("tasks/T1"))[1]
    assert (await desk.post("tasks/T1/reject", wait=1, text="Too long"))[0] == 200
    with desk.db.read() as session:
        assert session.get(Step, (1, 1)).output == {"approved": False, "by": "Ann", "comment": "Too long"}
