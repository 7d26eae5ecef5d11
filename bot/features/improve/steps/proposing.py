"""A cycle's candidates, each with an engine call and a worktree of its own."""

import asyncio
import uuid
from dataclasses import dataclass, field

import prompts
from bot.agents.answers import CoderAnswer
from bot.agents.process import Call, Reply
from bot.agents.roles import Role
from bot.change.commits import commit_work, message, subject_line
from bot.change.context import briefing, pictures_of
from bot.config.logs import redact
from bot.domain.problems import Stop
from bot.features.improve.handoff import line
from bot.features.improve.loop import Loop, Proposal
from bot.features.improve.scope import allowed, eval_files
from bot.features.improve.scores import figure
from bot.features.improve.steps.records import editing, loop_of, recall, restore_commit
from bot.features.improve.tables import Improvement
from bot.octospec import applying, within_budget
from bot.runtime.active import ActiveRun
from bot.runtime.calls import PaidCall
from bot.store import budget
from bot.workspace.worktree import Worktree

IMPROVER = Role("coder", Proposal)
MAX_EARLIER = 30
MAX_NAMED = 30


async def propose(run: ActiveRun) -> None:
    loop = loop_of(run)
    names = [each.name for each in loop.cycles[-1].candidates if not each.proposal]
    with run.db.read() as session:
        left = run.row.allowance - budget.run_cost(session, run.id)
    # Once, before they all want it at the same time.
    await run.workspace()
    candidates = _Candidates(run, loop, share=left / max(1, len(names)))
    for error in await asyncio.gather(*map(candidates.work, names), return_exceptions=True):
        if error:
            raise error


def _call_name(candidate: str) -> str:
    return f"improve-{candidate}"


@dataclass
class _Candidates:
    """The candidates that work at once."""

    run: ActiveRun
    loop: Loop
    share: float  # of what is left of the budget, for each
    _storing: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def work(self, name: str) -> None:
        run, start, workspace = self.run, self.loop.cycles[-1].start, await self.run.workspace()
        folder = _call_name(name).replace(".", "-")
        worktree = await workspace.worktree(folder, start)
        paid, reply = await self._call(name, worktree)
        said = IMPROVER.read(reply.answer, "" if reply.problem else reply.text)
        proposal = Proposal.model_validate(_redacted(said.model_dump()))
        # Also after a call that was cut short: what it left is judged like any other work.
        workspace.leave_out(self.loop.leftovers)
        subject = subject_line(run, CoderAnswer(summary=proposal.summary, subject=proposal.subject))
        text = message(run, subject, proposal.summary)
        commit = await commit_work(run, await workspace.snapshot(worktree), text, [start])
        async with self._storing:
            others = [each.commit for each in loop_of(run).cycles[-1].candidates if each.commit]
            for other in others:
                await restore_commit(run, other)
            wanted = "\n".join([commit, *others, f"^{start}", ""])
            pack = await workspace.git.raw("pack-objects", "-q", "--revs", "--stdout", stdin=wanted.encode())
            with editing(run) as (session, loop):
                # Together, so that no call counts as finished while its work is only on this disk.
                if paid:
                    paid.close(session, reply)
                session.get_one(Improvement, run.task.id).commits = pack
                candidate = loop.cycles[-1].candidate(name)
                candidate.proposal, candidate.problem = proposal, reply.problem
                candidate.commit = None if commit == start else commit
        await workspace.discard(folder)

    async def _call(self, name: str, worktree: Worktree) -> tuple[PaidCall | None, Reply]:
        run = self.run
        call = Call(await self._prompt(name), str(uuid.uuid4()), pictures=pictures_of(run.instructions()))
        try:
            paid = PaidCall(run, IMPROVER, _call_name(name), share=self.share)
        except Stop as stop:
            return None, Reply(problem=stop.problem)
        return paid, await paid.make(call, worktree.spec)

    async def _prompt(self, name: str) -> str:
        run, loop, spec = self.run, self.loop, await self.run.spec()
        files = await run.mirror.git.files(run.base)
        return prompts.render(
            "improve/candidate.md",
            **await briefing(run),
            name=name,
            record=loop,
            cycle=loop.cycles[-1],
            named=eval_files(files, loop.eval)[:MAX_NAMED],
            gates=await run.gates(),
            shell=spec.manifest.tools if spec else [],
            rules=within_budget(applying(spec.rules, allowed(files, loop.eval), [])) if spec else [],
            asks=run.instructions(),
            earlier=[each for cycle in loop.cycles[:-1] for each in cycle.candidates][-MAX_EARLIER:],
            lessons=recall(run, "lesson"),
            friction={each.key: each.text for each in recall(run, "friction")} | loop.friction,
            figure=figure,
            line=line,
        )


def _redacted(value: object) -> object:
    if isinstance(value, dict):
        return {key: _redacted(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_redacted(each) for each in value]
    return redact(value) if isinstance(value, str) else value
