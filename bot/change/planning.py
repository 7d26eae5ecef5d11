"""Planning a change, and the narrow gate where a person approves the plan."""

import re
from collections.abc import Sequence
from typing import cast

import prompts
from bot.agents.answers import PlannerAnswer
from bot.agents.roles import PLANNER
from bot.change import tiers
from bot.change.baseline import start_baseline
from bot.change.context import briefing, gather_context, pictures_of
from bot.change.contract.terms import Terms
from bot.change.critique import Critic
from bot.change.evidence import ledger_now
from bot.change.holes import stop_on_hole
from bot.domain.kinds import WaitKind
from bot.domain.plan import Criterion, Draft, Plan, Tier
from bot.domain.problems import Problem, Stop
from bot.domain.verdict import ChangeClass
from bot.forges import sanitize
from bot.octospec import Rule, applying, within_budget
from bot.runtime.active import ActiveRun
from bot.runtime.calls import consult
from bot.store.tables import Instruction
from bot.store.waits import Waiting, approvals_of

MAX_LINE = 300
SHOWN_ITEMS = 6
CLASSES: dict[str, ChangeClass] = {"refactor": "refactor", "test": "tests"}


async def plan(run: ActiveRun) -> Waiting | None:
    """Bring the plan up to date with all that was asked. Gives a wait if a person has to speak first."""
    await start_baseline(run)
    await gather_context(run)
    current, new = run.task.plan, [each for each in run.instructions() if not each.planned]
    asked = [
        tiers.tier_of_request(each.request.text) if each.source in ("request", "review") else "lite"
        for each in new
    ]
    has = current.tier if current else "trivial"
    asked += ["lite"] if run.task.options.plan_first else []
    tier = tiers.larger(has, cast(Tier, run.task.least_tier), *asked)
    if new or not current or tier != has:
        if tier == has == "trivial" and not ledger_now(run).given:
            current = current or await _trivial_plan(run, new[0].request.text)
        else:
            settled = await _settle(run, tier, new)
            if isinstance(settled, Waiting):
                return settled
            current = settled
        with run.write() as session:
            run.task.plan, run.task.candidate = current, None
            for each in new:
                session.get_one(Instruction, each.id).planned = True
    if run.task.options.plan_first:
        return _approval(run, current, WaitKind.PLAN_FIRST)
    return _approval(run, current, WaitKind.PLAN) if _awaits_approval(run, current) else None


async def _settle(run: ActiveRun, tier: Tier, new: Sequence[Instruction]) -> Plan | Waiting:
    """Get a plan that has been through the critique, or the planner's question."""
    critic, given, draft = Critic(run), ledger_now(run).given, None
    objections: list[str] = []
    while draft is None or objections:
        answer = _as_given(run, given) if given else await _draft(run, tier, critic.drafts, draft, objections)
        if answer.decision == "ask":
            question = _line(answer.question)
            return Waiting(
                why=Problem(code=WaitKind.QUESTION, facts={"question": question}), subject=question
            )
        draft = await _fix(run, answer, tier, new)
        objections = await critic.objections(draft)
    return draft


def _as_given(run: ActiveRun, terms: Terms) -> PlannerAnswer:
    """Make the plan from a person's own contract, in the planner's place."""
    return PlannerAnswer(
        summary=terms.goal,
        decision="proceed",
        risk="none",
        size="full",
        change_class=CLASSES.get(run.task.change_type, "behavior"),
        acceptance=terms.criteria,
        subtasks=terms.subtasks,
        design=" ".join(terms.constraints),
        out_of_scope=terms.non_goals,
    )


def _awaits_approval(run: ActiveRun, plan: Plan) -> bool:
    with run.db.read() as session:
        return plan.risk != "none" and str(plan.revision) not in approvals_of(
            session, run.task.id, WaitKind.PLAN
        )


def _approval(run: ActiveRun, plan: Plan, kind: WaitKind) -> Waiting:
    facts = {
        "revision": plan.revision,
        "risk": plan.risk if kind is WaitKind.PLAN else "none",
        "goal": _line(plan.goal),
        "design": _line(plan.design),
        "breaks_first": _line(plan.comprehension.breaks_first) if plan.comprehension else "",
        "acceptance": [_line(each.text) for each in plan.acceptance[:SHOWN_ITEMS]],
        "more": len(plan.acceptance[SHOWN_ITEMS:]),
        "out_of_scope": _line("; ".join(plan.out_of_scope)),
        "load_bearing": plan.load_bearing,
    }
    return Waiting(why=Problem(code=kind, facts=facts), subject=str(plan.revision))


async def _trivial_plan(run: ActiveRun, text: str) -> Plan:
    """Make a plan without the planner. Its rules go by the files that the request names."""
    words = set(re.findall(r"[a-z0-9_./-]*[a-z0-9]", text.lower()))
    files = [
        path
        for path in await run.mirror.git.files(run.base)
        if words & {path.lower(), path.lower().partition(".")[0]}
    ]
    chore = tiers.chore_of(text) or "typo"
    return Plan(revision=1, tier="trivial", goal="", base=run.base, files=files[:20], chore=chore)


async def _draft(
    run: ActiveRun, tier: Tier, drafts: int, refused: Plan | None, objections: list[str]
) -> PlannerAnswer:
    run.note("planning")
    spec, asks, earlier = await run.spec(), run.instructions(), run.task.plan
    facts = {
        **await briefing(run),
        "tier": tier,
        "asks": asks,
        "refused": refused,
        "objections": objections,
        "earlier": earlier if earlier and earlier.tier != "trivial" else None,
        "started": run.task.head is not None,
        "gates": await run.gates(),
        "rules": within_budget([rule for rule in spec.rules if rule.load_bearing]) if spec else [],
        "tags": sorted(spec.tags) if spec else [],
    }
    p0, flaw = any(tiers.is_p0(each.request.text) for each in asks if not each.planned), None
    for attempt in (2 * drafts + 1, 2 * drafts + 2):
        prompt = prompts.render("roles/planner.md", **facts, flaw=flaw)
        name = f"plan-{asks[-1].id}-{tier}-{attempt}"
        try:
            answer = await consult(run, PLANNER, name, prompt, run.head, pictures_of(asks))
        except Stop as stop:
            if stop.problem.code != "model.no_answer" or flaw:
                raise
            flaw = "form"
            continue
        if answer.decision == "hole":
            await stop_on_hole(run, answer.hole)
        if not (flaw := _flaw(answer, p0=p0)):
            return answer
    raise Stop("no_plan")


def _flaw(answer: PlannerAnswer, *, p0: bool) -> str | None:
    """Name what keeps an answer from being a plan or a question, if anything does."""
    if answer.decision == "hole":
        return "hole"
    if answer.decision == "ask":
        return None if answer.question.strip() else "form"
    return "comprehension" if (p0 or answer.risk != "none") and not _is_substantial(answer) else None


def _is_substantial(draft: Draft) -> bool:
    return draft.comprehension is not None and all(
        len(text.strip().encode()) >= 15 for _, text in draft.comprehension
    )


async def _fix(run: ActiveRun, answer: PlannerAnswer, tier: Tier, new: Sequence[Instruction]) -> Plan:
    """Turn the planner's draft into a plan, with the risk, tier and rules that the bot decides itself."""
    spec, earlier = await run.spec(), run.task.plan
    draft = Draft.model_validate(answer.model_dump())
    goal = answer.summary.strip() or run.task.title
    if any(tiers.is_p0(each.request.text) for each in new):
        draft.risk = "p0"
    elif draft.risk == "none" and earlier and _awaits_approval(run, earlier):
        # A redraft can't talk its way past the person who rejected the last one.
        draft.risk = earlier.risk
    if draft.change_class == "refactor" and run.task.change_type in ("feat", "fix") and not earlier:
        draft.change_class = "behavior"
    draft.acceptance = draft.acceptance or [Criterion(text=goal)]
    draft.comprehension = draft.comprehension or (earlier.comprehension if earlier else None)
    rules: list[Rule] = applying(spec.rules, draft.files, draft.touches) if spec else []
    tier = "full" if draft.risk != "none" or draft.subtasks else tiers.larger(tier, draft.size)
    with run.db.read() as session:
        # Past every approved one, which a cancel or a merge may have taken back.
        used = [
            *map(int, approvals_of(session, run.task.id, WaitKind.PLAN)),
            earlier.revision if earlier else 0,
        ]
    return Plan(
        **draft.model_dump(),
        revision=max(used) + 1,
        tier=tier,
        goal=goal,
        base=run.base,
        load_bearing=[rule.id for rule in rules if rule.load_bearing],
    )


def _line(text: str) -> str:
    text = " ".join(text.split())
    return sanitize(text if len(text) <= MAX_LINE else text[: MAX_LINE - 1] + "…")
