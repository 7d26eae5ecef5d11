"""Checking the engine's claim that a request contradicts a test or a load-bearing rule."""

from bot.change.baseline import baseline_of
from bot.domain.plan import Hole
from bot.domain.problems import Stop
from bot.forges import sanitize
from bot.runtime.active import ActiveRun
from bot.verify.paths import is_test

MIN_QUOTE = 8
MAX_SENTENCES = 600


async def stop_on_hole(run: ActiveRun, hole: Hole | None) -> None:
    """Stop the run if the claimed contradiction is found on the base commit. Otherwise do nothing."""
    if hole is None or len(quote := _squeezed(hole.quote)) < MIN_QUOTE:
        return
    if hole.test:
        name = hole.test.rpartition("::")[2]
        source = await run.mirror.git.read_text(run.base, hole.path) or ""
        passes = (await baseline_of(run)).passes(name)
        holds = name in source and (is_test(hole.path) if passes is None else passes)
    else:
        spec = await run.spec()
        rules = [rule for rule in (spec.rules if spec else []) if hole.path in (rule.id, rule.path)]
        source, holds = (rules[0].text, rules[0].load_bearing) if rules else ("", False)
    if holds and quote in _squeezed(source):
        why, proposal = (sanitize(_squeezed(text)[:MAX_SENTENCES]) for text in (hole.why, hole.proposal))
        raise Stop("spec_hole", path=hole.path, test=hole.test, quote=hole.quote, why=why, proposal=proposal)


def _squeezed(text: str) -> str:
    return " ".join(text.split())
