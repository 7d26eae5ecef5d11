"""The close of a loop, whatever ended it, and the one pull request with what it kept."""

from datetime import UTC, datetime

import prompts
from bot.change.branch import choose_branch
from bot.change.commits import Commits, commit_tree, message, tree_with
from bot.change.completion import stop_if_unsafe
from bot.change.publishing import deliver
from bot.config.logs import redact
from bot.domain.kinds import ResultShape
from bot.domain.outcome import Outcome, Result
from bot.domain.problems import Problem, Stop
from bot.domain.secrets import find_secrets
from bot.features.improve.handoff import chart, line
from bot.features.improve.loop import Close, Friction, Loop
from bot.features.improve.scores import figure
from bot.features.improve.steps.cycles import blocker, end_cycle, keep_best
from bot.features.improve.steps.gate import objections
from bot.features.improve.steps.records import editing, gate_of, log, loop_of, recall, unpublished
from bot.features.improve.tables import Memory
from bot.forges import fenced, sanitize
from bot.octospec import Learning, fill_template, land_learning, pull_request_template
from bot.runtime.active import ActiveRun
from bot.store import budget
from bot.store.tables import Work


async def close(run: ActiveRun, stop: Problem | None) -> Problem | None:
    """Close the loop, and say why if there is no PR. This calls no model, so it needs no budget."""
    if (cycles := loop_of(run).cycles) and not cycles[-1].handoff:
        await keep_best(run)
    return await close_as_it_is(run, stop)


async def close_as_it_is(run: ActiveRun, stop: Problem | None) -> Problem | None:
    """Close the loop from the database alone."""
    if (loop := loop_of(run)).cycles:
        await end_cycle(run)
    if not loop.close:
        _record_lessons(run, stop)
    if stop and stop.code in ("cancelled", "improve.moved_on"):
        return stop
    if unpublished(run.task):
        if stop:
            run.remark("improve.cut_short", why=prompts.in_each_language(stop.text))
        return None
    problems = [each.problem for cycle in loop.cycles_of(run.id) for each in cycle.candidates]
    with run.db.read() as session:
        blocked = blocker(session, run, loop)
    never_worked = problems[-1] if problems and all(problems) else None
    return stop or blocked or never_worked or Problem(code="improve.no_gain", facts={"name": loop.name})


def _record_lessons(run: ActiveRun, stop: Problem | None) -> None:
    known, url = {each.key: each.text for each in recall(run, "friction")}, run.repo.url
    with editing(run) as (session, loop):
        lessons = []
        met: dict[str, dict[int, str]] = {}  # by id, then by run
        # Also those of an earlier run that ended without a close.
        for cycle in (cycle for cycle in loop.cycles if not cycle.closed):
            cycle.closed = True
            for friction in cycle.friction:
                met.setdefault(friction.id, {})[cycle.run] = friction.what
            for each in cycle.candidates:
                assessment = line(each.proposal.assessment) if each.proposal else ""
                log(session, run, "assessment", candidate=each.name, kept=each.kept, text=assessment)
                if each.proposal and (lesson := line(each.proposal.lesson)):
                    lessons.append(lesson)
                    text = (
                        f"{lesson} (eval {loop.name}; that work was {'kept' if each.kept else 'discarded'})"
                    )
                    session.add(Memory(repo=url, run_id=cycle.run, kind="lesson", key=lesson, text=text))
        for name, by_run in met.items():
            for number, what in by_run.items():
                session.add(Memory(repo=url, run_id=number, kind="friction", key=name, text=what))
                if len(by_run) > 1:
                    known.setdefault(name, what)
        # In the words of its first time, so that the same rule is not staged twice.
        rules = [Friction(id=name, what=known[name]) for name in met if name in known]
        loop.close = Close(run=run.id, stop=stop, rules=rules)
        metrics = loop.metrics() | {"usd": budget.run_cost(session, run.id)}
        log(session, run, "close", metrics=metrics, lessons=lessons, rules=[each.id for each in rules])


async def check_whole(run: ActiveRun) -> None:
    """Check all the kept commits together, with any proposed rule."""
    git = (await run.workspace()).git
    if not run.task.candidate:
        if not run.task.pushed and run.task.branch in await run.mirror.branches():
            await choose_branch(run)
        await _stage_rules(run)
    commit = run.task.candidate or run.head
    run.note("verifying", commit=commit)
    verification = await (await gate_of(run, await git.changed(run.head, commit))).verify(commit)
    with run.write():
        run.row.verification = verification
    stop_if_unsafe(verification)


async def _stage_rules(run: ActiveRun) -> None:
    git, spec, loop = (await run.workspace()).git, await run.spec(), loop_of(run)
    assert loop.close and run.task.slug
    commit, staged, at = run.head, None, datetime.fromtimestamp(int(run.row.created_at), UTC)
    for each in loop.close.rules:
        text = prompts.say("improve.rule", "en", what=each.what)
        rule = Learning(id=each.id, title=f"Avoid a known friction: {each.id}", rule=text, paths=[])
        if spec and (
            landed := await land_learning(
                git, commit, spec, rule, task_slug=run.task.slug, at=at, pending=True
            )
        ):
            name, files = landed
            text, staged = message(run, f"docs: stage the rule {name}"), next(iter(files))
            commit = await commit_tree(run, await tree_with(git, commit, files), text, commit)
    commits = await Commits.of(run, git, run.base, run.head, commit)
    with run.write() as session:
        commits.keep(session, run.task)
        session.get_one(Work, run.task.id).learned = staged


async def publish(run: ActiveRun) -> Result:
    loop, verification, learned = loop_of(run), run.row.verification, run.work().learned
    assert verification
    if by := run.row.cancelled_by:
        raise Stop("cancelled", by=by)
    gaps, updated = objections(verification), run.task.pr_title is not None
    title = f"{run.task.change_type}: improve {loop.name}"
    with run.db.read() as session:
        by_role = budget.cost_by_role(session, run.task.id)
    sections = {
        "Summary": sanitize(_render("summary", loop)),
        "How verified": prompts.render("pull_request/checks.md", verification=verification),
        "Cycles": sanitize(_render("cycles", loop)),
        "Cost": prompts.render("pull_request/cost.md", by_role=by_role, task=run.task),
    }
    body = fill_template(await pull_request_template(run.mirror.git, run.base), sections)
    if kinds := find_secrets(body.replace("\u200b", "")):
        raise Stop("secret_in_text", kinds=kinds)
    delivery = await deliver(run, verification.commit, title, redact(body), draft=bool(gaps))
    delivery.updated, delivery.learned = updated, learned
    scores = {"before": figure(loop.first or 0), "after": figure(loop.score or 0)}
    return Result(
        outcome=Outcome.UNVERIFIABLE if gaps else Outcome.SUCCEEDED,
        shape=ResultShape.DRAFT if gaps else ResultShape.READY,
        summary=prompts.say("improve.gained", run.row.request.language, record=loop, **scores),
        report=_report(run, loop),
        delivery=delivery,
        verification=verification,
        gaps=gaps,
    )


async def stopped(run: ActiveRun, problem: Problem) -> Result:
    result = Result.stopped(problem)
    result.outcome = Outcome.UNVERIFIABLE if problem.code == "improve.no_gain" else result.outcome
    result.report = _report(run, loop_of(run))
    return result


def _report(run: ActiveRun, loop: Loop) -> str:
    """The close, for the thread. Its proposed rules also go into the result itself."""
    if loop.close and loop.close.rules and not (run.work().learned and run.task.pushed):
        run.remark("improve.rules_proposed", rules=[sanitize(each.what) for each in loop.close.rules])
    return redact(_render("close", loop)) if loop.cycles else ""


def _render(part: str, loop: Loop) -> str:
    facts = {"record": loop, "chart": chart(loop), "figure": figure, "line": line, "fenced": fenced}
    return prompts.render(f"improve/{part}.md", **facts)
