"""Reading a score, and telling a gain from noise."""

import math
import re
from statistics import median
from typing import Literal

from pydantic import BaseModel

from bot.domain.problems import Problem

# Two sets of five runs of the same code lie wholly apart, the right way round, once in 252 times.
REPEATS = 5
COLOUR = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
NUMBER = re.compile(
    r"(?<![\w.])[-+]?(?:(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?|\b(?:nan|inf|infinity)\b",
    re.ASCII | re.IGNORECASE,
)
MAX_READ = 100_000


def read_score(output: str) -> float | None:
    """The last number printed, if it is finite."""
    numbers = NUMBER.findall(COLOUR.sub("", output[-MAX_READ:]))
    score = float(numbers[-1].replace(",", "")) if numbers else math.nan
    return score if math.isfinite(score) else None


def score_line(output: str) -> str:
    """The line that holds the last number."""
    lines = COLOUR.sub("", output[-MAX_READ:]).splitlines()
    return next((" ".join(each.split()) for each in reversed(lines) if NUMBER.search(each)), "")


def masked(line: str) -> str:
    """What stays the same from one score to the next. Padding goes by a number's width, so it is left out."""
    return re.sub(r"\d+", "#", NUMBER.sub("#", line)).replace(" ", "")


def figure(score: float) -> str:
    return f"{score:.10g}"


class Comparison(BaseModel):
    """Repeated runs of the score command on two commits."""

    base: list[float]
    head: list[float]
    lower_is_better: bool

    @property
    def before(self) -> float:
        return median(self.base)

    @property
    def after(self) -> float:
        return median(self.head)

    @property
    def gain(self) -> float:
        return self.before - self.after if self.lower_is_better else self.after - self.before

    @property
    def noise(self) -> float:
        """How far the runs of each side stray from their median towards the other side."""
        low, high = sorted((self.base, self.head), key=median)
        return (max(low) - median(low)) + (median(high) - min(high))

    @property
    def beyond_noise(self) -> bool:
        # The same as `abs(gain) > noise`, without the rounding of a subtraction.
        return max(self.base) < min(self.head) or max(self.head) < min(self.base)

    @property
    def figures(self) -> dict[str, str]:
        return {"before": figure(self.before), "after": figure(self.after), "noise": figure(self.noise)}


class Judgement(BaseModel):
    """Anything against a commit discards it."""

    against: list[Problem] = []
    comparison: Comparison | None = None

    @classmethod
    def of(cls, comparison: Comparison) -> "Judgement":
        if comparison.beyond_noise and comparison.gain > 0:
            return cls(comparison=comparison)
        code = "improve.regression" if comparison.beyond_noise else "improve.within_noise"
        return cls(against=[Problem(code=code, facts=comparison.figures)], comparison=comparison)

    @property
    def verdict(self) -> Literal["KEEP", "DISCARD"]:
        return "KEEP" if self.comparison and not self.against else "DISCARD"

    def why(self, language: str = "en") -> str:
        if self.against or not self.comparison:
            return " ".join(each.text(language) for each in self.against)
        return Problem(code="improve.gain", facts=self.comparison.figures).text(language)
