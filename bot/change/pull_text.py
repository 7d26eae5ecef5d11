"""The text of a pull request, to be reviewed in two minutes."""

from collections.abc import Sequence
from dataclasses import dataclass

import prompts
from bot.agents.answers import CoderAnswer
from bot.change.coding import coder_answer, rules_for
from bot.change.issue_links import issue_links
from bot.change.pictures import publish_screenshots
from bot.config.logs import masked
from bot.domain.kinds import WaitKind
from bot.domain.plan import Plan
from bot.domain.problems import Problem
from bot.domain.verdict import Verification
from bot.forges import fenced, sanitize
from bot.forges.description import part
from bot.octospec import brief_path, fill_template, pull_request_template
from bot.runtime.active import ActiveRun
from bot.runtime.agent import coder_pushes
from bot.store import budget
from bot.store.waits import approvals_of

MAX_QUOTE = 1500
SECTIONS = {
    "Summary": "summary",
    "Linked Spec": "spec",
    "How verified": "verified",
    "COMPREHENSION": "comprehension",
    "Left out": "left_out",
    "Cost": "cost",
}


@dataclass(frozen=True)
class Shown:
    """An acceptance item, and the tests that the bot saw show it."""

    text: str
    proving: list[str]
    passing: list[str]


def evidence(plan: Plan, answer: CoderAnswer, verification: Verification) -> list[Shown]:
    """Pair each acceptance item with the tests that the engine names for it and the verifier saw."""
    shown = []
    for number, criterion in enumerate(plan.acceptance, 1):
        claims = [name for each in answer.evidence if each.item == number for name in each.tests]
        names = {_name(each) for each in (*claims, criterion.check)}
        proving, passing = (
            [test for test in tests if _is_among(test, names)]
            for tests in (verification.proving, verification.passing)
        )
        shown.append(Shown(criterion.text, proving, [test for test in passing if test not in proving]))
    return shown


def _name(test: str) -> str:
    return test.rpartition("::")[2].strip()


def _is_among(test: str, names: set[str]) -> bool:
    """Whether a test is named. A parameter row, a subtest or a suite's test counts for what holds it."""
    name = _name(test)
    return not names.isdisjoint({name, name.partition("[")[0], name.partition("/")[0], *name.split(" > ")})


async def pull_text(run: ActiveRun, verification: Verification, gaps: Sequence[Problem]) -> str:
    task, plan, answer, spec = run.task, run.plan, coder_answer(run), await run.spec()
    assert task.slug
    with run.db.read() as session:
        by_role, approvals = (
            budget.cost_by_role(session, task.id),
            approvals_of(session, task.id, WaitKind.PLAN),
        )
    requests = [each.request for each in run.instructions() if each.source in ("request", "rejection")]
    # The bot writes no brief to the branch of a remote coder, or of a person.
    has_brief = plan.tier != "trivial" and not (coder_pushes(run.config) or task.options.pull)
    facts = {
        "task": task,
        "plan": plan,
        "answer": answer,
        "asks": [(each.asker.name, fenced(clip(masked(each.text), MAX_QUOTE))) for each in requests],
        "issues": await issue_links(run),
        "public": (await run.forge.access()).public,
        "brief": brief_path(spec, task.slug) if spec and has_brief else None,
        "rules": await rules_for(run),
        "approvals": approvals,
        "verification": verification,
        "evidence": evidence(plan, answer, verification),
        "pictures": await publish_screenshots(run, verification),
        "gaps": gaps,
        "learned": run.work().learned,
        "by_role": by_role,
        "sanitize": lambda text: sanitize(" ".join(text.split())),
    }
    texts = {
        name: prompts.render(f"pull_request/{name}.md", **facts) for name in ("flags", *SECTIONS.values())
    }
    template = await pull_request_template(run.mirror.git, run.base)
    sections = {heading: part(name, texts[name]) for heading, name in SECTIONS.items()}
    body = fill_template(template, sections, before=part("flags", texts["flags"]))
    # A section may come and go with the next push, and its heading must go with it.
    for heading, name in SECTIONS.items():
        headed = part(name, f"## {heading}\n\n{texts[name]}")
        body = body.replace(f"## {heading}\n\n{sections[heading]}", headed) if sections[heading] else body
    return body


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
