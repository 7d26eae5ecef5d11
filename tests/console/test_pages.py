import re
import subprocess
import time

import pytest
from aiohttp import FormData
from markupsafe import Markup
from sqlalchemy import select

from bot.app.erasing import erase_task
from bot.change.conversation import Conversation
from bot.domain.outcome import Outcome, Result
from bot.domain.request import Request
from bot.domain.verdict import GateResult, Verification
from bot.features.loops.graph import Definition
from bot.features.loops.running.starting import start_loop
from bot.features.loops.running.tables import LOOP_REVIEW, Step
from bot.store.budget import today
from bot.store.report import end_run
from bot.store.tables import CallRecord, Outgoing, Pull, Run, State, Task, Wait
from bot.store.waits import answer_wait
from handlers.console.diff import FILE_LINES, file_of, files_of
from handlers.console.markup import as_typed, markdown
from tests.console import records
from tests.console.desk import open_desk, person
from tests.console.records import wait_with_ci_edit
from tests.servers.postgres import postgres

MARKUP = "<img src=x>`<b>`"


async def listed(desk, query=""):
    status, html = await desk.get(f"tasks?{query}")
    assert status == 200
    return [
        int(number) for number in re.findall(r'href="/console/tasks/T(\d+)"', html.partition('id="all"')[2])
    ]


async def test_the_list_is_filtered_and_paged(desk):
    with desk.db.write() as session:
        made = [desk.add_run(session, f"Change {number}") for number in range(1, 27)]
        desk.add_run(session, "Cap at 50%", "vault", "u_ann")
        for run, outcome in zip(made, (Outcome.SUCCEEDED, Outcome.BUDGET, Outcome.ABORTED), strict=False):
            run.state, run.outcome = State.ENDED, outcome
        wait_with_ci_edit(desk, session, made[3], "x")
    await desk.sign_in("u_ann")

    assert await listed(desk) == list(range(27, 2, -1)) and await listed(desk, "page=2") == [2, 1]
    assert 'href="/console/tasks?q=change&amp;page=2"' in (await desk.get("tasks?q=change"))[1]
    for query in ("repo=vault", "who=me", "q=%25", "q=t27", "q=CAP&status=active&page=x"):
        assert await listed(desk, query) == [27], query
    for number, status in enumerate(("succeeded", "failed", "cancelled", "waiting"), 1):
        assert await listed(desk, f"status={status}") == [number]
    assert await listed(desk, f"page={'9' * 30}") == await listed(desk, f"q={'9' * 30}") == []


async def test_a_repo_that_a_person_may_not_use_is_nowhere(one_day, desk):
    with desk.db.write() as session:
        for repo, uid, usd in (("vault", "u_eve", 7), ("shop", "u_eve", 2), ("shop", "u_bob", 4)):
            run = desk.add_run(session, repo=repo, uid=uid)
            session.add(
                CallRecord(run_id=run.id, name="code", role="coder", requester=uid, day=today(), usd=usd)
            )
            session.add(Pull(task_id=run.task_id, number=1, url=repo, state="merged" if usd == 2 else "open"))
    await desk.sign_in("u_eve")

    assert await listed(desk) == [3, 2] and await listed(desk, "repo=vault") == []
    for path in ("T1", "T99", "T1/diff", "T1/file?path=x", "T1/pictures/1"):
        status, html = await desk.get(f"tasks/{path}")
        assert status == 404 and "There is no such page" in html
    assert (await desk.post("tasks", once="", repo="vault", text="add a cap"))[0] == 404
    assert (await desk.give("cancel"))[0] == 404 and desk.runs()[0].state == State.QUEUED
    spend = (await desk.get("spend"))[1]
    assert "vault" not in spend + (await desk.get("tasks"))[1]
    assert (
        f"{today()}: $9<" in spend
        and 'Other repos</td><td class="number">$7<' in spend
        and "Bob" not in spend
    )

    await desk.sign_in("u_ann")
    spend = (await desk.get("spend?days=7"))[1]
    assert f"{today()}: $13<" in spend and "1 of 3 merged" in spend and ">Bob<" in spend


async def test_an_approval_takes_an_approver_and_holds_for_what_was_shown(desk):
    with desk.db.write() as session:
        run = desk.add_run(session)
        first = wait_with_ci_edit(desk, session, run, "old: 1")
        answer_wait(session, run, first, "superseded", "u_eve")
        second = wait_with_ci_edit(desk, session, run, "new: 2")
    await desk.sign_in("u_eve")
    assert "Approve<" not in (await desk.get("tasks/T1"))[1]
    for action in ("approve", "reject"):
        status, html = await desk.give(action, shown=second.id, text="no")
        assert status == 403 and "takes an approver" in html

    await desk.sign_in("u_bob")
    for shown in (first.id, ""):
        status, html = await desk.give("approve", shown=shown)
        assert status == 409 and "earlier revision" in html and "new: 2" in re.sub("<.*?>", "", html)
    assert desk.runs()[0].state == State.WAITING
    assert "Bob approved." in (await desk.give("approve", shown=second.id))[1]
    with desk.db.read() as session:
        assert session.get(Wait, second.id).answer == "approved"
        told = session.scalars(select(Outgoing).where(Outgoing.key.startswith("console:"))).one()
        assert told.target == "dm:u_eve" and "Bob" in told.text
    assert (await desk.give("approve", shown=second.id))[0] == 409


async def test_cancel_and_retry_have_the_limits_of_chat(desk):
    with desk.db.write() as session:
        desk.add_run(session)
    await desk.sign_in("u_joe")
    assert (await desk.give("cancel"))[0] == 403 and (await desk.give("retry"))[0] == 409
    await desk.sign_in("u_eve")
    await desk.give("cancel")
    assert desk.runs()[0].outcome == Outcome.ABORTED

    await desk.sign_in("u_kim", "thread:team____1")
    for form in (
        {"amount": "26"},
        {"amount": "nan"},
        {"amount": "ten"},
        {"amount": "1,5"},
        {"text": "x" * 50_001},
    ):
        assert (await desk.give("retry", **form))[0] == 409
    # Without JavaScript, the refusal is a page that still holds what was typed.
    assert 'value="use min()"' in (await desk.give("retry", text="use min()", amount="ten"))[1]
    assert (await desk.give("retry", text="use min()", amount="9"))[0] == 200
    _, retry = desk.runs()
    assert (retry.cap, retry.request.text, retry.request.asker.place) == (9, "use min()", "thread:team")


def form_of(html, command):
    """What a browser would send from the page's form for that command."""
    forms = [dict(re.findall(r'name="(\w+)" value="(.*?)"', each)) for each in html.split("<form")]
    return next(each for each in forms if each.get("command") == command)


async def test_cancel_and_retry_on_an_old_page_leave_a_newer_run_alone(desk):
    with desk.db.write() as session:
        desk.add_run(session)
    await desk.sign_in("u_eve")
    cancel = form_of((await desk.get("tasks/T1"))[1], "cancel")
    retry = form_of((await desk.give("cancel"))[1], "retry")
    with desk.db.write() as session:
        records.add_to(session, session.get(Run, 1), "retry").state = State.QUEUED

    status, html = await desk.post("tasks/T1", **cancel)
    assert status == 409 and "newer run" in html and desk.runs()[1].state == State.QUEUED
    assert (await desk.post("tasks/T1", **form_of(html, "cancel")))[0] == 200
    assert (await desk.post("tasks/T1", **retry))[0] == 409
    # "Go on" was for a hold that has ended, and must not start a run.
    assert (await desk.give("retry", shown=1))[0] == 409
    assert [run.outcome for run in desk.runs()] == [Outcome.ABORTED] * 2


@pytest.mark.parametrize("path", ["tasks", "tasks/T1", "notices"])
async def test_a_malformed_form_is_refused_also_with_the_token_in_a_header(desk, path):
    await desk.sign_in("u_eve")
    parts, named = "multipart/form-data; boundary=b", b'Content-Disposition: form-data; name="text"'
    for kind, body in (
        ("application/x-www-form-urlencoded", b"text=\xff"),
        ("application/x-www-form-urlencoded; charset=none", b"text=a"),
        ("multipart/form-data", b"a"),
        (parts, b"--b\r\n\r\na\r\n--b--\r\n"),
        (parts, b"--b\r\nno header\r\n\r\na\r\n--b--\r\n"),
        (parts, b"--b\r\n%s\r\n\r\ncut short" % named),
        (parts, b"--b\r\n%s\r\nContent-Transfer-Encoding: none\r\n\r\na\r\n--b--\r\n" % named),
    ):
        headers = {"X-CSRF-Token": desk.token, "Content-Type": kind}
        assert (await desk.client.post(f"/console/{path}", data=body, headers=headers)).status == 400, body


async def test_what_people_and_the_engine_wrote_stays_text(desk):
    gate = GateResult(
        command=MARKUP, commit="a1b2c3d", status=1, output=f"{MARKUP} ghp_{'a' * 36}", seconds=1
    )
    with desk.db.write() as session:
        run = desk.add_run(session, MARKUP)
        run.verification = Verification(commit="a1b2c3d", verdict="failed", gates=[gate], proving=[MARKUP])
        records.commit(
            session, run, "a1b2c3d", records.new_file(f"{MARKUP}.py", [f"ghp_{'a' * 36} # {MARKUP}"])
        )
        result = Result(outcome=Outcome.SUCCEEDED, shape="nothing_to_change", summary=MARKUP, report=MARKUP)
        end_run(session, desk.worker.config, run, result)
    await desk.sign_in("u_ann")

    html = (await desk.get("tasks/T1"))[1]
    assert html.count("&lt;img src=x&gt;") == 11 and "<code>&lt;b&gt;</code>" in html and "ghp_" not in html
    assert not re.search("<img src=x|<b>", html + (await desk.get("tasks"))[1])
    assert (await desk.client.get("/console/tasks/T1/diff")).content_type == "text/plain"
    version = re.search(r'data-version="(\w+)"', html)[1]
    assert (await desk.client.get("/console/tasks/T1", headers={"X-Shown-Version": version})).status == 204


async def test_the_probes_examples_are_shown_with_what_came_of_each(desk):
    with desk.db.write() as session:
        run = records.deliver(desk, session, desk.add_run(session), records.proven(examples=records.EXAMPLES))
        records.spend(session, run, 1, "probe")
    await desk.sign_in("u_eve")

    html = (await desk.get("tasks/T1"))[1]
    assert re.search(
        "51% gives half Fails make try 490 != 500 70% gives half Holds only with the change.*probe.py.*"
        "10% is as before Holds before and after.*0% is free Fails, but.*Nobody asked for that",
        Markup(html).striptags(),
    )
    assert "a &lt; b" in html and ">Probe<" in html and 'badge warn">Proven' in html
    assert "<td>独立示例</td>" in (await desk.get("language/zh?back=/console/tasks/T1"))[1]


async def ask_with(desk, picture):
    form = FormData({"csrf_token": desk.token, "once": "a", "repo": "shop", "text": "fix Acme's page"})
    form.add_field("pictures", picture, filename="page.png")
    return await desk.client.post("/console/tasks", data=form)


async def test_erasing_leaves_nothing_of_what_was_typed_or_attached(desk):
    await desk.sign_in("u_eve")
    await ask_with(desk, records.png("ff0000"))
    assert await listed(desk, "q=acme") == [1]
    with desk.db.write() as session:
        records.deliver(desk, session, session.get(Run, 1))
        erase_task(session, session.get(Task, 1))
        assert set(session.scalars(select(Outgoing.picture_id))) == {None}
    assert await listed(desk, "q=acme") == [] and (await desk.get("tasks/T1/pictures/1"))[0] == 404
    status, html = await desk.get("tasks/T1")
    assert status == 200 and "Acme" not in html + str(desk.told(""))


async def test_a_picture_with_too_many_pixels_for_the_model_is_refused(desk):
    await desk.sign_in("u_eve")
    for height, status in ((8001, 409), (8000, 200)):
        response = await ask_with(desk, records.png("ff0000", 1, height))
        assert response.status == status and ("8000 pixels" in await response.text()) == (status == 409)
    assert len(desk.runs()) == 1


def test_a_picture_from_chat_has_the_same_limit(desk):
    conversation = Conversation(desk.worker, Request(asker=person("u_eve"), text="look"), {})
    conversation._add_file("fits.png", records.png("ff0000", 1, 8000))
    for name, content in (
        ("tall.png", records.png("ff0000", 1, 8001)),
        ("wide.png", records.png("ff0000", 8001, 1)),
        ("cut.png", records.png("ff0000")[:10]),
        ("cut.jpg", b"\xff\xd8\xff\xe0"),
        ("sound.wav", b"RIFF\0\0\0\0WAVEfmt "),
    ):
        conversation._add_file(name, content)
        assert conversation.unread.pop() == name
    assert len(conversation.context.pictures) == 1


def test_markdown_makes_only_safe_links_and_a_persons_text_stays_as_typed():
    html = markdown(
        "# T\n![a](https://a.example/b.png) [b](javascript:x) [c](/console/x) setup.py __init__.py <i>"
    )
    assert re.findall(r"<(\w+)", html) == ["div", "h3", "p", "a"] and "__init__.py" in html
    typed = "# not a heading\n    a*b*c \\d &amp; [x](y)"
    assert as_typed(typed).striptags() == " ".join(typed.split()) and "\n    a*b*c" in as_typed(typed)


def test_every_kind_of_file_in_a_real_diff_is_read(tmp_path):
    def git(*args):
        identity = ["-c", "user.name=a", "-c", "user.email=a@example.com", "-c", "core.quotePath=false"]
        return subprocess.run(["git", *identity, *args], cwd=tmp_path, check=True, capture_output=True).stdout

    def commit(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(content)
        git("add", "-A")
        git("commit", "-qm", "x")

    git("init", "-q")
    commit({"a.sql": b"-- a\nselect 1;", "old.py": b"x = 1\n" * 9, "gone.c": b"int a;\n", "z.py": b"a\n\n\n"})
    git("rm", "-q", "gone.c")
    git("mv", "old.py", "new.py")
    odd = {
        "x b/y.js": b"a\r\n\x0cb\r\n",
        '名"字.txt': b"++ b\n",
        "logo.png": b"\0\1",
        "long.py": b"x\n" * FILE_LINES,
    }
    commit(odd | {"a.sql": b"select 2;", "z.py": b"b\n\n\n"})
    diff = git("diff", "HEAD^", "HEAD", "--", ".", ":!名*").decode().strip()
    diff = git("diff", "HEAD^", "HEAD", "--", "名*").decode() + diff

    files = {file.path: file for file in files_of(diff)}
    assert files.keys() == {*odd, "a.sql", "new.py", "gone.c", "z.py"}
    read = {
        path: [(each.old, each.new, each.html.striptags()) for each in (file.lines or ())[1:]]
        for path, file in files.items()
    }
    assert read["a.sql"] == [(1, None, "-- a"), (2, None, "select 1;"), (None, 1, "select 2;")]
    assert read["z.py"] == [(1, None, "a"), (None, 1, "b"), (2, 2, ""), (3, 3, "")]
    assert read["x b/y.js"] == [(None, 1, "a"), (None, 2, "b")] and read['名"字.txt'] == [(None, 1, "++ b")]
    assert read["gone.c"] == [(1, None, "int a;")] and (files["a.sql"].added, files["a.sql"].removed) == (
        1,
        2,
    )
    assert "rename from old.py" in files["new.py"].headers and "Binary" in files["logo.png"].headers[-1]
    assert files["long.py"].lines is None and len(file_of(diff, "long.py").lines) == FILE_LINES + 1
    cut = file_of(diff[: diff.index("+x\n+x\n") + 6], "long.py")
    assert [each.kind for each in cut.lines] == ["heading", "added", "added"]


async def test_a_merge_or_an_acceptance_holds_only_for_the_commit_that_was_shown(desk):
    with desk.db.write() as session:
        records.deliver(desk, session, desk.add_run(session))
        records.leave_untested(desk, session, desk.add_run(session))
    await desk.sign_in("u_eve")
    assert (await desk.give("merge", shown=records.COMMIT))[0] == 403
    await desk.sign_in("u_bob")
    for task, command in ((1, "merge"), (1, "when_green"), (2, "accept")):
        status, html = await desk.give(command, task, shown=records.LATER)
        assert status == 409 and "newer commit" in html
    _, html = await desk.give("when_green", shown=records.COMMIT)
    assert "Bob has asked to merge it when" in html and "within 10 minutes" in html
    assert "Merge a1b2c3d" in (await desk.give("cancel"))[1] and len(desk.runs()) == 2


async def test_a_gap_needs_its_requester_until_it_is_retried_or_old(desk):
    with desk.db.write() as session:
        fresh, retried, old = (desk.add_run(session) for _ in range(3))
        for run in (fresh, retried, old):
            run.state, run.outcome, run.ended_at = State.ENDED, Outcome.SPEC_GAP, time.time()
        old.ended_at -= 8 * 86400
        records.add_to(session, retried, "retry")
    for uid, wanted in (("u_eve", ["1"]), ("u_ann", [])):
        await desk.sign_in(uid)
        needs = (await desk.get("tasks"))[1].partition('id="running"')[0]
        assert re.findall(r'href="/console/tasks/T(\d+)"', needs) == wanted


async def test_a_pull_request_is_linked_only_if_it_is_on_the_web(desk):
    with desk.db.write() as session:
        task = records.deliver(desk, session, desk.add_run(session)).task
        task.pr_url = session.scalars(select(Pull)).one().url = "demo:pull/1"
    await desk.sign_in("u_eve")
    _, html = await desk.get("tasks/T1")
    assert "Pull request #1" in html and 'href="demo:' not in html


async def test_a_task_from_a_pull_request_tells_it_nothing_that_was_typed(desk):
    with desk.db.write() as session:
        desk.add_run(session).task.thread = "forge:shop:pull:7"
    await desk.sign_in("u_eve")
    await desk.give("steer", text="Acme is the customer")
    assert desk.told("console:") == [("forge:shop:pull:7", "🖥️ In the console, Eve added to T1.")]


async def test_a_loops_review_is_read_whole_and_decided_by_an_operator(desk):
    message = "Notes. " * 2000 + "The end."
    nodes = [{"id": "start", "kind": "input"}, {"id": "check", "kind": "review", "label": "Read the notes"}]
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
    assert await listed(desk) == [1] and (await desk.give("approve", shown=1))[0] == 403

    await desk.sign_in("u_ann")
    assert await listed(desk) == [1] and message in (await desk.get("tasks/T1"))[1]
    assert (await desk.give("reject", shown=1, text="Too long"))[0] == 200
    with desk.db.read() as session:
        assert session.get(Step, (1, 1)).output == {"approved": False, "by": "Ann", "comment": "Too long"}
    html = (await desk.get("tasks/T1"))[1]
    assert "Too long" in html.partition('id="timeline"')[2] and "<strong>Read the notes</strong>" in html
    desk.client.session.headers["Accept-Language"] = "zh"
    assert ">已驳回</span>" in (await desk.get("tasks/T1"))[1]


async def test_the_pages_read_postgresql_too(tmp_path):
    with postgres() as url:
        async with open_desk(tmp_path, database_url=url) as desk:
            with desk.db.write() as session:
                records.deliver(desk, session, desk.add_run(session, "Greet Émile"), state="merged")
                records.leave_untested(desk, session, desk.add_run(session))
                records.spend(session, records.fail(desk, session, desk.add_run(session)), 1)
                records.wait_with_plan(desk, session, desk.add_run(session))
            for uid in ("u_ann", "u_bob"):
                await desk.sign_in(uid)
                found = {
                    "q=emile": [1],
                    "status=merged": [1],
                    "status=draft": [3, 2],
                    "status=failed": [3, 2],
                }
                assert {query: await listed(desk, query) for query in found} == found
                front = (await desk.get("tasks"))[1]
                assert "Approve the plan" in front and "Accept without a test" in front
                assert (await desk.get("spend"))[0] == 200
            for _ in range(2):
                assert "Bob asked:" in (await desk.give("retry", 3, text="Again", once="same"))[1]
            assert len(desk.runs()) == 5
