"""The coder's calls. After each, its commit, transcript and cost are in the database."""

import re
import uuid
import zlib
from collections.abc import Sequence

import prompts
from bot.engine.process import Call, Reply
from bot.engine.roles import CODER, CoderAnswer
from bot.engine.transcript import read_transcript, write_transcript
from bot.forges import inert_commit
from bot.logs import redact
from bot.problems import Problem
from bot.runs.request import Request
from bot.runs.tables import Run, Work
from bot.runs.tasks import runs_of
from bot.steps import context
from bot.steps.active import ActiveRun
from bot.steps.branch import Commits, commit_tree
from bot.steps.calls import PaidCall, finished_reply, raise_problem
from bot.workspace.worktree import Worktree

MAX_REPAIRS = 3
MAX_SUBJECT = 72


async def code(run: ActiveRun) -> None:
    """Carry out what is asked and not yet done. A plain retry of finished work has nothing to do here."""
    if _requests(run)[1]:
        run.note("coding", files=0)
        await _call_coder(run, "code", [])


async def repair(run: ActiveRun, number: int, gaps: Sequence[Problem]) -> None:
    run.note("repairing", number=number, of=MAX_REPAIRS)
    await _call_coder(run, f"repair-{number}", gaps)


def coder_answer(run: ActiveRun) -> CoderAnswer:
    return CoderAnswer.model_validate(_work(run).answer or {})


def subject_line(run: ActiveRun, answer: CoderAnswer) -> str:
    """A Conventional Commit subject, whatever the engine wrote."""
    words = " ".join(inert_commit(redact(answer.subject.strip() or run.task.title)).split())
    words = re.sub(r"^\w+(\([^)]*\))?!?: ", "", words).rstrip(".。")
    words = re.sub(r"^[A-Z](?=[a-z]+\b)", lambda first: first[0].lower(), words)
    line = f"{answer.type or run.task.change_type}: {words}"
    return line if len(line) <= MAX_SUBJECT else line[: MAX_SUBJECT - 1].rstrip() + "…"


async def _call_coder(run: ActiveRun, name: str, gaps: Sequence[Problem]) -> None:
    reply = finished_reply(run, name)
    if reply is None:
        reply = await _converse(run, name, gaps)
    if reply.problem and reply.problem.code == "conversation_lost":
        reply = await _converse(run, name, gaps)
    raise_problem(reply)


async def _converse(run: ActiveRun, name: str, gaps: Sequence[Problem]) -> Reply:
    worktree = await (await run.workspace()).worktree("coder", run.head)
    resume = _restore_conversation(run, worktree)
    prompt = await _prompt(run, worktree, gaps, fresh=not resume)
    work, edited = _work(run), set[str]()
    assert work.session

    def on_edit(path: str) -> None:
        edited.add(path)
        if not gaps:
            run.note("coding", files=len(edited))

    paid, reply = PaidCall(run, CODER, name), None
    try:
        call = Call(prompt, work.session, resume=resume, earlier_total=work.session_total)
        reply = await paid.make(call, worktree.cell, on_edit)
    finally:
        await _keep_work(run, worktree, paid, reply)
    return reply


def _restore_conversation(run: ActiveRun, worktree: Worktree) -> bool:
    """Whether there is one to resume. If not, the task gets a new one."""
    home = worktree.cell.home
    with run.write() as session:
        work = session.get_one(Work, run.task.id)
        if work.session and not read_transcript(home, work.session) and work.transcript:
            cwd = run.services.sandbox.tree_of(worktree.cell)
            write_transcript(home, cwd, work.session, zlib.decompress(work.transcript))
        if work.session and read_transcript(home, work.session):
            return True
        work.session, work.session_total, work.transcript = str(uuid.uuid4()), 0, None
        return False


async def _prompt(run: ActiveRun, worktree: Worktree, gaps: Sequence[Problem], *, fresh: bool) -> str:
    earlier, asks = _requests(run)
    progress = await worktree.git("diff-tree", "--stat", run.base, await worktree.snapshot()) if fresh else ""
    ignored = await worktree.git.paths(
        "ls-files", "--others", "--ignored", "--exclude-standard", "--directory"
    )
    return prompts.render(
        "roles/coder.md",
        fresh=fresh,
        cut_off=bool(asks) and not earlier,
        repo=run.task.repo,
        base=run.base,
        gates=await run.gates(),
        guides=await context.guides(run) if fresh else {},
        earlier=earlier,
        asks=asks,
        history=await context.history(run) if asks else [],
        progress=progress and f"{coder_answer(run).summary}\n{progress}".strip(),
        gaps=gaps,
        left_out=[path for path in ignored if not path.endswith("/")][:20],
    )


async def _keep_work(run: ActiveRun, worktree: Worktree, paid: PaidCall, reply: Reply | None) -> None:
    """`reply` is None when the call was cut short."""
    done = reply is not None and reply.problem is None
    answer = CODER.read(reply.answer, reply.text) if reply and done else coder_answer(run)
    # All that is not pushed yet is one commit, so that nothing a repair took back is ever published.
    head = parent = run.task.pushed or run.base
    tree = await worktree.snapshot()
    if tree != await worktree.git("rev-parse", f"{parent}^{{tree}}"):
        head = await commit_tree(run, tree, _message(run, answer), parent)
    await worktree.git("update-ref", "--no-deref", "HEAD", head)
    commits = await Commits.of(worktree.git, run.base, head)
    transcript = read_transcript(worktree.cell.home, _work(run).session or "")
    with run.write() as session:
        commits.keep(session, run.task)
        work = session.get_one(Work, run.task.id)
        work.transcript, work.answer = transcript and zlib.compress(transcript, 1), answer.model_dump()
        if done:
            work.done_through = run.id
        if reply:
            work.session_total = reply.total or work.session_total
            if reply.problem and reply.problem.code == "conversation_lost":
                work.session = None
            else:
                paid.close(session, reply)


def _message(run: ActiveRun, answer: CoderAnswer) -> str:
    requester = " ".join(inert_commit(run.row.request.asker.name).split())
    body = inert_commit(redact(answer.summary)).strip()[:2000]
    return "\n\n".join(filter(None, [subject_line(run, answer), body, f"Requested-by: {requester}\n"]))


def _requests(run: ActiveRun) -> tuple[list[Request], list[Request]]:
    """What the coder has carried out, and what it still has to."""
    done_through = _work(run).done_through
    with run.db.read() as session:
        runs = [each for each in runs_of(session, run.task.id) if each.id <= run.id and each.request.text]

    def still_wanted(each: Run) -> bool:
        # A cancel withdraws a follow-up, unless the person then says retry.
        return not each.cancelled_by or each.cause == "request" or run.row.cause == "retry"

    earlier = [each.request for each in runs if each.id <= done_through and still_wanted(each)]
    return earlier, [each.request for each in runs if each.id > done_through and still_wanted(each)]


def _work(run: ActiveRun) -> Work:
    with run.db.read() as session:
        return session.get_one(Work, run.task.id)
