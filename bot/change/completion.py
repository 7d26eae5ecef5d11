"""The completion check: what stands between the latest commit and a pull request."""

import asyncio
from collections.abc import Collection
from functools import partial

from pydantic import BaseModel
from sqlalchemy import func, select

from bot.change import tiers
from bot.change.baseline import baseline_of
from bot.change.branch import conflicted
from bot.change.candidate import lint_gaps, make_candidate
from bot.change.coding import coder_answer, rules_for
from bot.change.commits import SPEC_RECORDS, changed_lines
from bot.change.contract import terms
from bot.change.environment import check_baseline
from bot.change.evidence import contract_gaps, ledger_now, stuck_gap
from bot.change.git_actions import is_mechanical
from bot.change.holes import stop_on_hole
from bot.change.probe import start_examples, stop_examples, try_examples
from bot.change.review import NOT_REVIEWED, review
from bot.change.unchanged import changed_nothing, take_back_follow_up
from bot.change.untested import NO_BROWSER, demonstrate, may_go_untested, untested_gap
from bot.domain.plan import Plan
from bot.domain.problems import Problem, Stop
from bot.domain.verdict import ChangeClass, JudgedAs, Verification
from bot.octospec import applying
from bot.runtime.active import ActiveRun
from bot.runtime.agent import coder_pushes
from bot.store.tables import CallRecord, Run
from bot.verify.change import read_change
from bot.verify.classes import misfits
from bot.verify.paths import is_docs, matches
from bot.verify.verifier import verify
from bot.workspace.setup import is_manifest
from bot.workspace.submodules import edited_submodules
from bot.workspace.worktree import MAX_FILE_BYTES
from prompts import in_each_language


class Completion(BaseModel):
    verification: Verification | None = (
        None  # None: there is no change to check, or it needs a larger plan first
    )
    gaps: list[Problem] = []
    repairs: int = 0  # made so far in this run
    stuck: bool = False  # no repair would help: a subtask has used up its own, or no review was given
    changed_nothing: bool = False  # the change is as it was when it last passed


async def check_completion(run: ActiveRun) -> Completion:
    checked = Completion(gaps=await _claims(run), repairs=_repairs(run))
    if not checked.gaps and await changed_nothing(run):
        checked.changed_nothing = True
    if gap := stuck_gap(run):
        checked.gaps, checked.stuck = [gap, *checked.gaps], True
        checked.repairs += terms.MAX_REPAIRS
    mechanical = await is_mechanical(run)
    if run.task.head and not mechanical and await outgrown(run):
        return checked
    verification = await verify_candidate(run, with_examples=True) if run.task.head else None
    checked.verification = verification
    # Also with no change: a contract whose check fails is not met.
    if not checked.stuck:
        checked.gaps += await contract_gaps(run)
    if not verification:
        return checked
    untested = may_go_untested(run, verification)
    judged = verification.model_copy(update={"reasons": []}) if untested else verification
    checked.gaps += verification_gaps(judged, run.plan)
    if paths := await conflicted((await run.workspace()).git, run.base, run.head):
        checked.gaps.insert(0, Problem(code="conflict", facts={"paths": paths}))
    if run.repo.octospec:
        checked.gaps += await lint_gaps(run, verification.commit)
    unseen = [rule.id for rule in await rules_for(run) if rule.id not in run.work().rules]
    if unseen and not mechanical:
        checked.gaps.append(Problem(code="more_rules", facts={"rules": unseen}))
    # Only now: after a repair there would be a change, which must be reviewed against what was asked.
    if checked.changed_nothing and not (checked.gaps or untested):
        take_back_follow_up(run)
    # Review is the costly check, so it comes last and only for work that passed the others.
    if not checked.gaps and (untested or not (checked.changed_nothing or run.plan.tier == "trivial")):
        await (_review_untested(run, checked, judged) if untested else _review(run, checked, verification))
    await stop_examples(run)
    return checked


async def _review(run: ActiveRun, checked: Completion, verification: Verification) -> None:
    checked.gaps, examples = await review(run, verification, await try_examples(run))
    if examples and checked.verification:
        checked.verification = checked.verification.model_copy(update={"examples": examples})
        with run.write():
            run.row.verification = checked.verification
    checked.stuck = any(gap.code == NOT_REVIEWED for gap in checked.gaps)


async def _review_untested(run: ActiveRun, checked: Completion, verification: Verification) -> None:
    """Review a change with no test. It stays a draft unless the reviewer agrees to a demonstration."""
    if offered := coder_answer(run).demonstration:
        try:
            shown = await demonstrate(run, offered, verification.commit)
            verification = verification.model_copy(update={"verdict": "shown", "shown": shown})
        except Stop as stop:
            if not stop.problem.code.startswith("untested."):
                raise
            if stop.problem.code == NO_BROWSER:
                run.remark(NO_BROWSER)  # No repair can bring one.
            elif not run.task.options.no_test:
                checked.gaps = [stop.problem]
                return
    await _review(run, checked, verification)
    if checked.gaps:
        return
    if verification.shown and checked.verification:
        verification.examples = checked.verification.examples
        with run.write():
            checked.verification = run.row.verification = verification
    else:
        checked.gaps, checked.stuck = [untested_gap(run)], True


async def verify_candidate(run: ActiveRun, *, with_examples: bool = False) -> Verification:
    """Verify the candidate, and stop the run if it is unsafe. The probe's examples may start meanwhile."""
    commit, workspace = await make_candidate(run), await run.workspace()
    change_class, verification = await _class(run), run.row.verification
    if not verification or (verification.commit, verification.change_class) != (commit, change_class):
        run.note("verifying", commit=commit)
        written = await workspace.git.changed(run.head, commit)
        policy = (await run.policy()).model_copy(update={"change_class": change_class, "generated": written})
        # What a teammate pushed is public already. After a merge of the base, its commits would count as new.
        pushed = None if coder_pushes(run.config) else run.task.pushed
        since = (
            pushed
            if pushed and await workspace.git.succeeds("merge-base", "--is-ancestor", run.base, pushed)
            else None
        )
        on_safe = partial(start_examples, run, workspace) if with_examples else lambda: None
        verification = await verify(workspace, commit, policy, since=since, on_safe=on_safe)
        with run.write():
            run.row.verification = verification
    stop_if_unsafe(verification)
    if verification.red:
        await check_baseline(run, await baseline_of(run))
    return verification


def stop_if_unsafe(verification: Verification) -> None:
    if verification.verdict == "unsafe":
        raise Stop("unsafe", reasons=[in_each_language(each.text) for each in verification.reasons[:3]])


def verification_gaps(verification: Verification, plan: Plan | None) -> list[Problem]:
    # A gate that plainly fails goes back with its output, in place of the verifier's one line about it.
    gaps = [
        Problem(code="gate_failed", facts=gate.model_dump()) for gate in verification.red if not gate.hollow
    ]
    reasons = [each for each in verification.reasons if each.code not in ("gate_failed", "gate_timed_out")]
    # A revert removes the tests that came with the change. That is shown, and there is nothing to repair.
    own_flags = [] if verification.change_class == "mechanical" else verification.flags
    flags = [flag for flag in own_flags if not (plan and plan.announces(flag))]
    found = [Problem(code="finding", facts=in_each_language(each.text)) for each in (*flags, *reasons)]
    return found + gaps if any(each.code == "gate_broken" for each in reasons) else gaps + found


async def _claims(run: ActiveRun) -> list[Problem]:
    """Find the gaps that no commit shows: an unfounded hole, edited submodules and oversized files."""
    gaps, answer = [], coder_answer(run)
    if answer.decision == "hole":
        await stop_on_hole(run, answer.hole)
        gaps.append(Problem(code="hole_unfounded"))
    worktree = await (await run.workspace()).worktree("coder", run.head)
    if paths := await edited_submodules(worktree.tree, worktree.submodule_records):
        gaps.append(Problem(code="submodule_edited", facts={"paths": paths}))
    if paths := await worktree.oversized():
        gaps.append(
            Problem(code="files_too_large", facts={"paths": paths[:5], "megabytes": MAX_FILE_BYTES // 2**20})
        )
    return gaps


async def _edited(run: ActiveRun) -> dict[str, int]:
    lines = await changed_lines((await run.workspace()).git, run.base, run.head)
    return {path: sum(counts) for path, counts in lines.items() if not path.startswith(SPEC_RECORDS)}


async def outgrown(run: ActiveRun) -> bool:
    edited, spec = await _edited(run), await run.spec()
    if (
        lines := sum(count for path, count in edited.items() if not is_manifest(path))
    ) > run.config.limits.diff_lines:
        raise Stop("diff_too_large", lines=lines, limit=run.config.limits.diff_lines)
    needed = tiers.tier_of_diff(
        edited, run.plan.chore, await _same_code(run, edited) if run.plan.chore else ()
    )
    source = [path for path in edited if not (is_docs(path) or is_manifest(path))]
    # Only a planner can say whether that changes load-bearing behaviour.
    if spec and any(rule.load_bearing for rule in applying(spec.rules, source, [])):
        needed = tiers.larger(needed, "lite")
    if tiers.larger(needed, run.plan.tier) == run.plan.tier:
        return False
    asked = [each.request.text for each in run.instructions() if each.source == "request"]
    with run.write():
        run.task.least_tier = tiers.larger(needed, *map(tiers.least_planned_tier, asked))
    return True


async def _same_code(run: ActiveRun, edited: Collection[str]) -> set[str]:
    """The files in which only comments or layout changed, or for a bump only a version file's number."""
    if all(is_docs(path) or is_manifest(path) for path in edited):
        return set()
    change = await read_change((await run.workspace()).git, run.base, run.head, await run.policy())

    def fitting(change_class: ChangeClass) -> set[str]:
        return set(edited) - {path for each in misfits(change, change_class) for path in each.subjects}

    same = await asyncio.to_thread(fitting, "docs")
    if run.plan.chore == "bump":
        same |= {
            path for path in await asyncio.to_thread(fitting, "chore") if matches(path, tiers.VERSION_FILES)
        }
    return same


async def _class(run: ActiveRun) -> JudgedAs:
    if await is_mechanical(run):
        return "mechanical"
    planned = run.plan.change_class if run.task.plan and run.plan.tier != "trivial" else None
    # No planner has classed a person's own contract.
    if planned and not ledger_now(run).given:
        return planned
    paths = await _edited(run)
    if all(map(is_docs, paths)):
        return "docs"
    return "chore" if all(is_docs(path) or is_manifest(path) for path in paths) else planned or "refactor"


def _repairs(run: ActiveRun) -> int:
    finished = (CallRecord.name.startswith("repair-"), CallRecord.reply.is_not(None))
    with run.db.read() as session:
        return (
            session.scalar(
                select(func.count()).select_from(CallRecord).join(Run).where(Run.id == run.id, *finished)
            )
            or 0
        )
