"""Beginning a loop, and each cycle from its opening to its handoff."""

import time
from statistics import median

from sqlalchemy.orm import Session

from bot.change.baseline import baseline_of
from bot.change.branch import choose_branch
from bot.change.commits import Commits, commit_tree
from bot.change.context import gather_context
from bot.change.pulls import own_pull
from bot.config.logs import redact
from bot.domain.problems import Problem, Stop
from bot.features.improve.handoff import hand_off
from bot.features.improve.loop import UNSCORED, Candidate, Cycle, Loop
from bot.features.improve.scope import allowed, in_paths
from bot.features.improve.scores import REPEATS, Judgement
from bot.features.improve.steps.records import editing, gate_of, log, loop_of, restore_commit, unpublished
from bot.runtime.active import ActiveRun
from bot.store import budget
from prompts import in_each_language


async def begin(run: ActiveRun) -> None:
    """Score the base, so that an eval that doesn't work costs nothing."""
    with editing(run) as (_, loop):
        # A plain retry of a finished loop only has to publish it.
        only_publish = (
            loop.close and not loop.close.stop and unpublished(run.task) and not run.row.request.text
        )
        if loop.close and (loop.close.run == run.id or only_publish):
            return
        loop.close = None
        if not run.task.head:
            # No kept score depends on it yet, so a retry may take up a mended config.
            loop.eval = run.repo.evals.get(loop.name, loop.eval)
    await _stop_if_moved_on(run)
    run.note("improve.measuring", name=loop.name)
    gate = await gate_of(run)
    files = [path for path in await run.mirror.git.files(run.base) if in_paths(path, loop.eval)]
    if not allowed(files, loop.eval):
        raise Stop("improve.nothing_may_change", paths=loop.eval.paths)
    await gather_context(run)
    if not run.task.head:
        baseline = await baseline_of(run)
        for command, ran in baseline.runs.items():
            if not baseline.green(command):
                raise Stop("improve.base_red", command=command, output=redact(ran.output[-1000:]))
        first = await gate.score(run.base)
        runs = [first, *[await gate.score(run.base, like=first) for _ in range(REPEATS - 1)]]
        with editing(run) as (_, loop):
            loop.first, loop.leftovers = (
                median(each.score for each in runs),
                [*first.leftovers, *baseline.leftovers],
            )


async def _stop_if_moved_on(run: ActiveRun) -> None:
    """The scores hold only for the branch as the bot left it."""
    task = run.task
    if task.pushed:
        pull = await own_pull(run)
        tip = (await run.mirror.branches()).get(task.branch or "")
        if tip != task.pushed or (pull and pull.state != "open"):
            raise Stop("improve.moved_on")


def blocker(session: Session, run: ActiveRun, loop: Loop) -> Problem | None:
    """Why another cycle would be of no use."""
    if run.row.allowance - budget.run_cost(session, run.id) < budget.CENT:
        return Problem(code="over_budget")
    return cycles[-1].blocker if (cycles := loop.cycles_of(run.id)) else None


async def open_cycle(run: ActiveRun) -> bool:
    """Begin the next cycle. False once the cycles or the evaluations are used up."""
    with editing(run) as (session, loop):
        if loop.cycles and not loop.cycles[-1].handoff:
            return True
        if loop.close or not (candidates_left := loop.candidates_left(run.id)):
            return False
        if problem := blocker(session, run, loop):
            raise Stop(problem.code, **problem.facts)
        assert loop.score is not None, "`begin` measures it"
        # The second is the cycle's id, so no two may share one.
        at = max([int(time.time()), *(cycle.at + 1 for cycle in loop.cycles)])
        candidates = [Candidate(name=f"{len(loop.cycles) + 1}.{slot + 1}") for slot in range(candidates_left)]
        loop.cycles.append(
            Cycle(
                at=at, run=run.id, start=run.head, before=loop.score, after=loop.score, candidates=candidates
            )
        )
    run.note("improve.cycle", id=loop.cycles[-1].id, number=len(loop.cycles), candidates=candidates_left)
    return True


async def judge(run: ActiveRun) -> None:
    """One at a time and with no engine at work, so that nothing of the run disturbs a measurement."""
    cycle = loop_of(run).cycles[-1]
    for candidate in (each for each in cycle.candidates if not each.alone):
        judgement = Judgement(against=[candidate.problem or Problem(code="improve.no_change")])
        if candidate.commit:
            run.note("improve.scoring", candidate=candidate.name)
            await restore_commit(run, candidate.commit)
            judgement = await _judge(run, cycle.start, candidate.commit)
        with editing(run) as (session, loop):
            loop.cycles[-1].candidate(candidate.name).alone = judgement
            log(session, run, "verdict", **_verdict_facts(candidate, judgement, combined=False))
    await keep_best(run)
    for winner in loop_of(run).cycles[-1].winners:
        await _combine(run, winner)


async def keep_best(run: ActiveRun) -> None:
    cycle = loop_of(run).cycles[-1]
    if cycle.verdict != "KEEP" and cycle.winners:
        best = cycle.winners[0]
        assert best.commit and best.alone
        await _keep(run, best, best.commit, best.alone)


async def end_cycle(run: ActiveRun) -> None:
    with editing(run) as (session, loop):
        if (cycle := loop.cycles[-1]).handoff:
            return
        known = len(loop.debt)
        resolved = hand_off(loop)
        for each in cycle.friction:
            log(session, run, "friction", cycle=cycle.id, id=each.id, what=each.what)
        for name in resolved:
            log(session, run, "friction_resolved", cycle=cycle.id, id=name)
        for what in loop.debt[known:]:
            log(session, run, "debt", cycle=cycle.id, what=what)
        log(session, run, "handoff", cycle=cycle.id, verdict=cycle.verdict, block=cycle.handoff)


async def _judge(run: ActiveRun, start: str, commit: str) -> Judgement:
    try:
        return await (await gate_of(run)).judge(start, commit)
    except Stop as stop:
        if stop.problem.code not in UNSCORED:
            raise
        return Judgement(against=[stop.problem])


async def _combine(run: ActiveRun, winner: Candidate) -> None:
    """Two gains may be one and the same, or undo each other, so the sum is judged like new work."""
    if loop_of(run).evaluations_left(run.id) <= 0:
        return
    judgement = Judgement(against=[Problem(code="improve.conflict")])
    if commit := await _cherry_pick(run, winner):
        run.note("improve.combining", candidate=winner.name)
        judgement = await _judge(run, run.head, commit)
    if commit and judgement.verdict == "KEEP":
        await _keep(run, winner, commit, judgement)
        return
    with editing(run) as (session, loop):
        loop.cycles[-1].candidate(winner.name).combined = judgement
        log(session, run, "verdict", **_verdict_facts(winner, judgement, combined=True))


async def _cherry_pick(run: ActiveRun, winner: Candidate) -> str | None:
    assert winner.commit
    git = await restore_commit(run, winner.commit)
    async with (await run.workspace()).bare_checkout(run.head) as worktree:
        if not await worktree.git.succeeds("cherry-pick", "--no-commit", winner.commit):
            return None
        tree = await worktree.git("write-tree")
    return await commit_tree(run, tree, await git("show", "-s", "--format=%B", winner.commit), run.head)


async def _keep(run: ActiveRun, winner: Candidate, commit: str, judgement: Judgement) -> None:
    assert judgement.comparison
    if not run.task.branch:
        await choose_branch(run)
    commits = await Commits.of(run, await restore_commit(run, commit), run.base, commit)
    with editing(run) as (session, loop):
        commits.keep(session, run.task)
        cycle = loop.cycles[-1]
        candidate = cycle.candidate(winner.name)
        if cycle.verdict == "KEEP":
            candidate.combined = judgement
            log(session, run, "verdict", **_verdict_facts(winner, judgement, combined=True))
        candidate.kept, cycle.after = True, judgement.comparison.after


def _verdict_facts(candidate: Candidate, judgement: Judgement, *, combined: bool) -> dict[str, object]:
    return {
        "candidate": candidate.name,
        "combined": combined,
        "verdict": judgement.verdict,
        "codes": [each.code.removeprefix("improve.") for each in judgement.against],
        "why": in_each_language(judgement.why),
        "runs": judgement.comparison and judgement.comparison.model_dump(),
    }
