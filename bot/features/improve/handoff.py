"""What a cycle hands to the next: friction, map debt, and the block that sums it up."""

import prompts
from bot.domain.problems import Problem
from bot.domain.slug import Slug
from bot.features.improve.loop import VIOLATIONS, Cycle, Friction, Loop
from bot.features.improve.scores import figure

MAX_LINE = 300
MAX_ITEMS = 5
BAR = 30


def line(text: str) -> str:
    words = " ".join(text.replace("```", "").split())
    return words if len(words) <= MAX_LINE else words[: MAX_LINE - 1] + "…"


def friction_of(cycle: Cycle) -> list[Friction]:
    found: dict[str, str] = {}
    for each in cycle.candidates:
        for violation in each.violations:
            found.setdefault(_id_of(violation.code), violation.text())
        for said in each.proposal.friction[:MAX_ITEMS] if each.proposal else []:
            found.setdefault(Slug.of(said.id), said.what)
    return [Friction(id=name, what=line(what)) for name, what in found.items()]


def hand_off(loop: Loop) -> list[str]:
    """End the latest cycle. Gives the ids of the friction that it resolved."""
    cycle = loop.cycles[-1]
    cycle.friction = friction_of(cycle)
    proposals = [each.proposal for each in cycle.candidates if each.proposal]
    over = {name for proposal in proposals for name in proposal.resolved}
    # What the bot saw itself is over once a cycle keeps something without meeting it again.
    over |= set(map(_id_of, VIOLATIONS)) if cycle.verdict == "KEEP" else set()
    met = {each.id: each.what for each in cycle.friction}
    resolved = [name for name in loop.friction if name in over and name not in met]
    loop.friction = {name: what for name, what in loop.friction.items() if name not in resolved} | met
    debt = [error.text() for each in cycle.candidates for error in each.errors]
    debt += [text for proposal in proposals for text in proposal.debt[:MAX_ITEMS]]
    loop.debt = list(dict.fromkeys(filter(None, [*loop.debt, *map(line, debt)])))
    cycle.handoff = prompts.render(
        "improve/handoff.txt", record=loop, cycle=cycle, figure=figure, next_step=line(_next_step(cycle))
    ).strip()
    return resolved


def chart(loop: Loop) -> str:
    """Bars of text, because no image format shows on every forge without being hosted somewhere."""
    rows = [("base", loop.first or 0, "")]
    rows += [(f"cycle {number}", each.after, each.verdict) for number, each in enumerate(loop.cycles, 1)]
    scores = [0, *(score for _, score, _ in rows)]
    low, span = min(scores), max(scores) - min(scores) or 1
    bars = ["█" * max(1, round(BAR * (score - low) / span)) for _, score, _ in rows]
    return "\n".join(
        f"{label:<9}{bar:<{BAR}} {figure(score)} {verdict}".strip()
        for (label, score, verdict), bar in zip(rows, bars, strict=True)
    )


def _id_of(code: str) -> str:
    return code.removeprefix("improve.").replace("_", "-")


def _next_step(cycle: Cycle) -> str:
    ranked = sorted(cycle.candidates, key=lambda each: not each.kept)
    advised = (each.proposal.next_step.strip() for each in ranked if each.proposal)
    usual = Problem(code="improve.go_on", facts={"kept": cycle.verdict == "KEEP"})
    return next(filter(None, advised), usual.text())
