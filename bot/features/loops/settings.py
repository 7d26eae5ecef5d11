"""Which model an inference node calls, and which of its settings that model would refuse."""

import re
from collections.abc import Mapping

from bot.agents.model_names import api_name
from bot.agents.prices import ANTHROPIC, maker_of
from bot.config import Config
from bot.domain.problems import Problem
from bot.features.loops.faults import problem
from bot.features.loops.graph import Settings

MIN_THINKING = 1024
NEWEST = (5, 0)
# Families and versions, as in claude-opus-4-7 or claude-3-5-haiku-20241022.
NAME = re.compile(r"claude-(?:([a-z]+)-)?(\d)(?:[-.](\d)(?!\d))?")


def model_for(settings: Settings, config: Config, named: Mapping[str, str]) -> str:
    """Choose a node's model. `named` is the login's: the models that the engine's own variables name."""
    of_role = getattr(config.agents, settings.role).model if settings.role else None
    return api_name(settings.model or of_role, config, named)


def unsupported(settings: Settings, model: str) -> list[Problem]:
    """The reasons. A model that we don't know gets the newest Claude's rules."""
    sampling = {"temperature": settings.temperature, "topP": settings.top_p, "topK": settings.top_k}
    given = [name for name, value in sampling.items() if value is not None]
    reasons = []
    if budget := settings.thinking_budget:
        if budget < MIN_THINKING:
            reasons.append(problem("little_thinking", least=MIN_THINKING))
        if settings.max_tokens is not None and settings.max_tokens <= budget:
            reasons.append(problem("thinking_over_max"))
        clashing = {
            "temperature": settings.temperature not in (None, 1),
            "topP": settings.top_p is not None and settings.top_p < 0.95,
            "topK": settings.top_k is not None,
        }
        reasons += [problem("not_with_thinking", name=name) for name in given if clashing[name]]
    known = NAME.search(model)
    # Another maker's model is held only to the rules of the Messages API.
    if not (given or budget or settings.effort) or (not known and maker_of(model) not in (None, ANTHROPIC)):
        return reasons
    family, version = (known[1], (int(known[2]), int(known[3] or 0))) if known else (None, NEWEST)
    fixed = version >= ((4, 7) if family == "opus" else NEWEST)
    refused = list(given) if fixed else []
    if budget and (fixed or version < (3, 7)):
        refused.append("thinkingBudget")
    if settings.effort and version < ((4, 5) if family == "opus" and settings.effort != "max" else (4, 6)):
        refused.append(f"effort {settings.effort}")
    if (4, 1) <= version < (4, 7) and {"temperature", "topP"} <= set(given):
        reasons.append(problem("one_sampler", model=model))
    return reasons + [problem("not_taken", model=model, name=name) for name in refused]
