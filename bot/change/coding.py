"""The coder's calls. After each, its commit, transcript and cost are in the database."""

import asyncio
import uuid
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import prompts
from bot.agents.answers import CoderAnswer
from bot.agents.process import Call, Reply
from bot.agents.roles import CODER
from bot.agents.transcript import read_transcript, write_transcript
from bot.change.baseline import baseline_of, finished_baseline, start_baseline
from bot.change.commits import Commits, commit_work, message, subject_line
from bot.change.context import briefing, pictures_of
from bot.change.environment import check_baseline
from bot.change.evidence import ledger_now, show_contract
from bot.change.probe import probing
from bot.domain.concurrency import both
from bot.domain.plan import Subtask
from bot.domain.problems import Problem
from bot.environment.preparation import SLACK
from bot.octospec import Rule, applying, within_budget
from bot.runtime.active import ActiveRun
from bot.runtime.agent import remote_agents
from bot.runtime.calls import PaidCall, finished_reply, raise_problem
from bot.store.tables import Instruction, Progress, Work
from bot.workspace.worktree import Worktree

MAX_REPAIRS = 3


async def code(run: ActiveRun) -> None:
    """Carry out what is planned and not yet done. A plain retry of finished work has nothing to do here."""
    if asks := _asks(run):
        await start_baseline(run)
        if baseline := finished_baseline(run):
            await check_baseline(run, baseline)
        run.note("coding", files=0)
        await call_coder(run, f"code-{asks[-1].id}", [])


async def repair(run: ActiveRun, number: int, gaps: Sequence[Problem]) -> None:
    run.note("repairing", number=number, of=MAX_REPAIRS)
    await call_coder(run, f"repair-{number}", gaps)


def coder_answer(run: ActiveRun) -> CoderAnswer:
    return CoderAnswer.model_validate(run.work().answer or {})


async def rules_for(run: ActiveRun) -> list[Rule]:
    """List the rules that match the plan's files and tags, or the work so far."""
    if not (spec := await run.spec()):
        return []
    edited = await (await run.workspace()).git.changed(run.base, run.head) if run.task.head else []
    # With no file known yet, the rules for every file apply all the same.
    files = [*run.plan.files, *(path for path in edited if not path.startswith(".octospec/"))] or ["any"]
    return applying(spec.rules, files, run.plan.touches)


def _asks(run: ActiveRun) -> list[Instruction]:
    return [each for each in run.pending() if each.planned]


async def call_coder(
    run: ActiveRun, name: str, gaps: Sequence[Problem], subtask: Subtask | None = None
) -> None:
    if agent := remote_agents(run.config).get(CODER.name):
        await agent.code(run, name, _asks(run), await rules_for(run), gaps)
        return
    async with probing(run):
        reply = finished_reply(run, name) or await _converse(run, name, gaps, subtask)
        if reply.problem and reply.problem.code == "conversation_lost":
            reply = await _converse(run, name, gaps, subtask)
        raise_problem(reply)


async def _converse(run: ActiveRun, name: str, gaps: Sequence[Problem], subtask: Subtask | None) -> Reply:
    worktree = await (await run.workspace()).worktree("coder", run.head)
    resume = _restore_conversation(run, worktree)
    work, edited = run.work(), set[str]()
    assert work.session
    rules = [rule for rule in await rules_for(run) if rule.id not in work.rules]
    contract = await show_contract(run) if run.plan.subtasks else None
    turn = _Turn(run, worktree, _asks(run), rules, PaidCall(run, CODER, name), contract, subtask)

    def on_edit(path: str) -> None:
        edited.add(path)
        if not (gaps or subtask):
            run.note("coding", files=len(edited))

    prompt, reply = await turn.prompt(gaps, fresh=not resume), None
    call = Call(
        prompt,
        work.session,
        resume=resume,
        pictures=pictures_of(turn.asks),
        earlier_total=work.session_total,
        folder=contract,
        shell_seconds=SLACK * (await run.prepared()).readiness.seconds,
    )
    try:
        reply = await turn.paid.make(call, worktree.spec, on_edit)
        if await worktree.git.paths("ls-files", "--others", "--exclude-standard"):
            # What the gates leave behind on the base commit is no part of the change.
            (await run.workspace()).leave_out((await baseline_of(run)).leftovers)
    finally:
        # To its end even if the run is cancelled now: the worktree holds the only copy.
        keeping = asyncio.ensure_future(turn.keep(reply))
        try:
            await asyncio.shield(keeping)
        finally:
            await keeping
    return reply


def _restore_conversation(run: ActiveRun, worktree: Worktree) -> bool:
    """Restore the task's conversation in this worktree, or else begin a new one and give False."""
    home = worktree.spec.home
    with run.write() as session:
        work = session.get_one(Work, run.task.id)
        if work.session and not read_transcript(home, work.session) and work.transcript:
            cwd = run.services.sandbox.tree_of(worktree.spec)
            write_transcript(home, cwd, work.session, zlib.decompress(work.transcript))
        if work.session and read_transcript(home, work.session):
            return True
        work.session, work.session_total, work.transcript, work.rules = str(uuid.uuid4()), 0, None, []
        return False


@dataclass
class _Turn:
    """One call of the coder, with what it was given."""

    run: ActiveRun
    worktree: Worktree
    asks: list[Instruction]
    rules: list[Rule]
    paid: PaidCall
    contract: Path | None
    subtask: Subtask | None

    async def prompt(self, gaps: Sequence[Problem], *, fresh: bool) -> str:
        run, git, spec = self.run, self.worktree.git, await self.run.spec()
        earlier = [each for each in run.instructions() if each.progress != Progress.PENDING]
        progress = await git("diff", "--stat", run.base) if fresh else ""
        ignored = (
            await git.paths("ls-files", "--others", "--ignored", "--exclude-standard", "--directory")
            if gaps
            else []
        )
        facts = await briefing(run)
        if not fresh:
            said = read_transcript(self.worktree.spec.home, run.work().session or "") or b""
            facts["guides"] = facts["guides"].without(lambda guide: guide.id.encode() in said)
        return prompts.render(
            "roles/coder.md",
            **facts,
            fresh=fresh,
            cut_off=not gaps if self.subtask else bool(self.asks) and not earlier,
            contract=self.contract,
            subtask=self.subtask,
            is_last=len(ledger_now(run).unfinished(run.plan.subtasks)) == 1,
            gates=await run.gates(),
            shell=spec.manifest.tools if spec else [],
            learns=spec is not None,
            plan=run.plan,
            rules=within_budget(self.rules),
            earlier=earlier,
            asks=self.asks,
            progress=progress and f"{coder_answer(run).summary}\n{progress}".strip(),
            gaps=gaps,
            left_out=[path for path in ignored if not path.endswith("/")][:20],
        )

    async def keep(self, reply: Reply | None) -> None:
        """Store the call's commit, transcript and reply. `reply` is None if it was cut short."""
        run, worktree = self.run, self.worktree
        done = reply is not None and reply.problem is None
        answer = self._answer(reply) if reply and done else coder_answer(run)
        text = message(run, subject_line(run, answer), answer.summary)
        head = await commit_work(
            run, await (await run.workspace()).snapshot(worktree), text, run.task.parents
        )
        _, commits = await both(
            worktree.git("update-ref", "--no-deref", "HEAD", head),
            Commits.of(run, worktree.git, run.base, head),
        )
        transcript = read_transcript(worktree.spec.home, run.work().session or "")
        with run.write() as session:
            commits.keep(session, run.task)
            work = session.get_one(Work, run.task.id)
            work.transcript, work.answer = transcript and zlib.compress(transcript, 1), answer.model_dump()
            if done:
                work.rules = [*work.rules, *(rule.id for rule in self.rules)]
                for each in [] if self.subtask else self.asks:
                    session.get_one(Instruction, each.id).progress = Progress.DONE
            if reply:
                work.session_total = reply.total or work.session_total
                if reply.problem and reply.problem.code == "conversation_lost":
                    work.session = None
                else:
                    self.paid.close(session, reply)
                # A conversation that was refused once is refused at every later turn.
                if reply.problem and reply.problem.code == "model.refused":
                    work.session = None

    def _answer(self, reply: Reply) -> CoderAnswer:
        """Read the answer, and fill in what a repair's answer leaves out from the last one."""
        answer, last = CODER.read(reply.answer, reply.text), coder_answer(self.run)
        if self.subtask:
            # Each subtask's conversation knows only its own tests.
            answer.evidence += [each for each in last.evidence if each not in answer.evidence]
        kept = (
            ("evidence",)
            if self.asks and not self.subtask
            else ("evidence", "type", "subject", "learning", "left_out", "demonstration")
        )
        return answer.model_copy(
            update={name: getattr(last, name) for name in kept if not getattr(answer, name)}
        )
