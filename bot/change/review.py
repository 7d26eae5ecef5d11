"""The independent review of a change that has passed the bot's own checks."""

import hashlib
import re

import prompts
from bot.agents.answers import Review
from bot.agents.roles import REVIEWER
from bot.change.coding import rules_for
from bot.change.commits import SPEC_RECORDS
from bot.change.context import briefing
from bot.domain.plan import Plan
from bot.domain.problems import Problem, Stop
from bot.domain.verdict import Verification
from bot.forges import sanitize
from bot.octospec import within_budget
from bot.runtime.active import ActiveRun
from bot.runtime.calls import consult
from bot.runtime.feature import features

MAX_DIFF = 150_000
MAX_OBJECTION = 1500
NOT_REVIEWED = "model.not_reviewed"
# With these the verified work is still worth a draft.
NO_REVIEW = (
    "over_turns",
    "over_budget",
    "over_role_cap",
    "model.over_tokens",
    "model.refused",
    "model.no_answer",
)


async def review(run: ActiveRun, verification: Verification) -> list[Problem]:
    git = (await run.workspace()).git
    asks, diff = (
        run.instructions(),
        await git("diff", run.base, run.head, "--", ".", *(f":!{each}" for each in SPEC_RECORDS)),
    )
    # By what is reviewed and what was asked, so that a new commit id alone costs no second review.
    shown, untested = verification.shown, verification.verdict in ("shown", "unproven")
    subject = diff + (shown.command if shown else "")
    name = f"review-{hashlib.sha256(subject.encode()).hexdigest()[:16]}-{run.plan.revision}-{asks[-1].id}"
    # A function that was asked for by name needs no caller.
    asked_for = " ".join(each.request.text for each in asks)
    unwired = [each for each in verification.unwired if not _names(asked_for, each)]
    run.note("reviewing")
    prompt = prompts.render(
        "roles/reviewer.md",
        **await briefing(run),
        asks=asks,
        plan=run.plan,
        rules=within_budget(await rules_for(run)),
        verification=verification,
        unwired=unwired,
        untested=untested,
        waived=run.task.options.no_test,
        diff=diff[:MAX_DIFF],
    )
    try:
        answer = await consult(run, REVIEWER, name, prompt, run.head)
    except Stop as stop:
        if stop.problem.code not in (*NO_REVIEW, *(code for each in features() for code in each.no_review)):
            raise
        why = {language: stop.problem.text(language) for language in ("en", "zh")}
        return [Problem(code=NOT_REVIEWED, facts=why)]
    # With no test, every item's check could pass without the behaviour.
    gaps = objections(answer.model_copy(update={"items": []}) if untested else answer, run.plan, unwired)
    return gaps or ([Problem(code="untested.not_agreed")] if shown and not answer.shows_request else [])


def objections(review: Review, plan: Plan, unwired: list[str]) -> list[Problem]:
    """Whatever the reviewer's overall decision, each thing that it or the bot found goes back."""
    said = [f"{each.where}: {each.what}" if each.where else each.what for each in review.findings]
    if review.decision == "fix" and not said:
        said = [review.summary]
    gaps = [Problem(code="objection", facts={"text": _line(text)}) for text in said]
    for item in review.items:
        if item.could_pass_without and 1 <= item.item <= len(plan.acceptance):
            facts = {"item": _line(plan.acceptance[item.item - 1].text), "why": _line(item.why)}
            gaps.append(Problem(code="weak_acceptance", facts=facts))
    if left := [name for name in unwired if _bare(name) not in map(_bare, review.entry_points)]:
        gaps.append(Problem(code="unwired", facts={"names": left}))
    return gaps


def _line(text: str) -> str:
    return sanitize(" ".join(text.split())[:MAX_OBJECTION])


def _bare(symbol: str) -> str:
    return re.split(r"[:.\s]", symbol.strip("`()"))[-1]


def _names(text: str, symbol: str) -> bool:
    """As code: in "cap discounts", cap is just a word."""
    name = re.escape(_bare(symbol))
    as_code = rf"`{name}\b|\b{name}\(|\b{name} ?(?:function|method|helper|class|函数|方法)"
    as_code += rf"|(?:function|method|class) {name}\b"
    return re.search(as_code, text, re.ASCII) is not None
