"""The independent review of a change that has passed the bot's own checks."""

import base64
import hashlib
import re

import prompts
from bot.agents.answers import Review
from bot.agents.roles import REVIEWER
from bot.change.coding import rules_for
from bot.change.commits import SPEC_RECORDS
from bot.change.context import briefing
from bot.domain.examples import TriedExample
from bot.domain.plan import Plan
from bot.domain.problems import Problem, Stop
from bot.domain.request import Picture
from bot.domain.verdict import Verification
from bot.forges import sanitize
from bot.octospec import within_budget
from bot.runtime.active import ActiveRun
from bot.runtime.calls import consult
from bot.runtime.feature import features
from bot.store.screenshots import screenshots_of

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


async def review(
    run: ActiveRun, verification: Verification, examples: list[TriedExample]
) -> tuple[list[Problem], list[TriedExample]]:
    """Give the gaps that the review finds, and the examples with what the reviewer said of them."""
    git = (await run.workspace()).git
    asks, diff = (
        run.instructions(),
        await git("diff", run.base, run.head, "--", ".", *(f":!{each}" for each in SPEC_RECORDS)),
    )
    # By what is reviewed and what was asked, so that a new commit id alone costs no second review.
    shown, untested = verification.shown, verification.verdict in ("shown", "unproven")
    failing = {number: each for number, each in enumerate(examples, 1) if not each.on_head}
    subject = diff + (shown.command + shown.url + "".join(map(repr, shown.steps)) if shown else "")
    subject += "".join(each.model_dump_json(include={"claim", "command"}) for each in failing.values())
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
        failing=failing,
    )
    with run.db.read() as session:
        screenshots = screenshots_of(session, verification).values()
    pictures = [
        Picture(media_type="image/png", data=base64.b64encode(each.content).decode()) for each in screenshots
    ]
    try:
        answer = await consult(run, REVIEWER, name, prompt, run.head, pictures)
    except Stop as stop:
        if stop.problem.code not in (*NO_REVIEW, *(code for each in features() for code in each.no_review)):
            raise
        why = prompts.in_each_language(stop.problem.text)
        return [Problem(code=NOT_REVIEWED, facts=why)], examples
    # With no test, every item's check could pass without the behaviour.
    gaps = objections(answer.model_copy(update={"items": []}) if untested else answer, run.plan, unwired)
    more, examples = judged_examples(answer, examples)
    gaps += more
    if shown and not (gaps or answer.shows_request):
        gaps = [Problem(code="untested.not_agreed")]
    return gaps, examples


def judged_examples(review: Review, examples: list[TriedExample]) -> tuple[list[Problem], list[TriedExample]]:
    """Make a gap of each failing example, unless the reviewer says that the example is wrong."""
    gaps, judged, verdicts = [], [], {each.example: each for each in review.examples}
    for number, example in enumerate(examples, 1):
        verdict = None if example.on_head else verdicts.get(number)
        why = _line(verdict.why) if verdict else ""
        is_dismissed = verdict is not None and verdict.wrong == "example"
        judged.append(example.model_copy(update={"dismissal": why or "-"}) if is_dismissed else example)
        if not (example.on_head or is_dismissed):
            facts = {"claim": _line(example.claim), "why": why, "judged": bool(verdict)}
            gaps.append(Problem(code="probe.failed", facts=facts))
    return gaps, judged


def objections(review: Review, plan: Plan, unwired: list[str]) -> list[Problem]:
    """Make a gap of each thing that the reviewer or the bot found, whatever the overall decision."""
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
    """Whether the text names the symbol as code. In "cap discounts", cap is just a word."""
    name = re.escape(_bare(symbol))
    as_code = rf"`{name}\b|\b{name}\(|\b{name} ?(?:function|method|helper|class|函数|方法)"
    as_code += rf"|(?:function|method|class) {name}\b"
    return re.search(as_code, text, re.ASCII) is not None
