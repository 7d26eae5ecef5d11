"""The record of a task's loop: its cycles, their candidates, and what got in the way."""

from datetime import UTC, datetime
from typing import Any

from pydantic import AliasChoices, BaseModel, Field

from bot.agents.answers import Answer
from bot.config.model import Eval
from bot.domain.problems import Problem
from bot.features.improve.scores import Judgement

# What the bot itself counts as friction. A worse score is only an idea that didn't work.
VIOLATIONS = ("improve.eval_edited", "improve.outside_paths", "improve.gate_red", "improve.finding")
UNSCORED = ("improve.no_score", "improve.other_line", "setup_failed")
# If every candidate meets one of these, another cycle would only meet it again.
BLOCKERS = ("login_refused", "usage_limit", "service_failed")


class Friction(BaseModel):
    id: str = Field(description="A short name with hyphens. Use the known one for a known problem.")
    what: str = Field(description="What slowed you down, and how to get past it.")


class Proposal(Answer):
    subject: str = Field("", description="An imperative English commit subject, under 60 characters.")
    assessment: str = Field("", description="Judge your own work in a sentence or two: what was weak?")
    lesson: str = Field("", description="Only what a later run on this repo should know from the start.")
    next_step: str = Field("", description="The most promising thing to try next.")
    friction: list[Friction] = Field([], description="What got in your way, if anything did.")
    resolved: list[str] = Field([], description="The ids of open friction that is a problem no more.")
    debt: list[str] = Field([], description="Problems that you saw and left unresolved.")


class Candidate(BaseModel):
    name: str  # "2.1": the first of the second cycle
    proposal: Proposal | None = None  # None: its call has not ended
    problem: Problem | None = None  # what cut its call short
    commit: str | None = None
    alone: Judgement | None = None
    combined: Judgement | None = None  # on top of the cycle's better winners
    kept: bool = False

    @property
    def judgement(self) -> Judgement | None:
        return self.combined or self.alone

    @property
    def evaluations(self) -> int:
        return sum(each is not None for each in (self.alone, self.combined)) if self.commit else 0

    @property
    def violations(self) -> list[Problem]:
        return [each for each in (self.alone.against if self.alone else []) if each.code in VIOLATIONS]

    @property
    def errors(self) -> list[Problem]:
        """Minor ones, which end no loop."""
        against = self.judgement.against if self.judgement else []
        unscored = [each for each in against if each.code in UNSCORED]
        return [self.problem, *unscored] if self.problem else unscored


class Cycle(BaseModel):
    at: int
    run: int
    start: str  # the commit that its candidates build on
    before: float
    after: float
    candidates: list[Candidate]
    friction: list[Friction] = []
    handoff: str = ""  # set when it ends
    closed: bool = False  # its lessons and friction are in the repo's memory

    @property
    def id(self) -> str:
        return datetime.fromtimestamp(self.at, UTC).strftime("cycle-%Y%m%d-%H%M%S")

    @property
    def verdict(self) -> str:
        return "KEEP" if any(each.kept for each in self.candidates) else "DISCARD"

    @property
    def winners(self) -> list[Candidate]:
        """List the candidates that won alone and wait to be kept or combined, the best first."""
        gains = [
            (each.alone.comparison.gain, each)
            for each in self.candidates
            if each.alone and each.alone.comparison and each.alone.verdict == "KEEP"
        ]
        ranked = sorted(gains, key=lambda pair: -pair[0])
        return [each for _, each in ranked if not (each.kept or each.combined)]

    @property
    def blocker(self) -> Problem | None:
        met = [each.problem for each in self.candidates if each.problem and each.problem.code in BLOCKERS]
        return met[0] if met and len(met) == len(self.candidates) else None

    def candidate(self, name: str) -> Candidate:
        return next(each for each in self.candidates if each.name == name)


class Close(BaseModel):
    run: int
    stop: Problem | None = None  # None: it used all its cycles or evaluations
    rules: list[Friction] = []  # proposed, for friction that earlier runs met too


class Loop(BaseModel):
    name: str
    eval: Eval
    first: float | None = None  # the score of the base commit
    # Untracked paths that the gates and the score command leave. Stored records may have the older key.
    leftovers: list[str] = Field(default=[], validation_alias=AliasChoices("leftovers", "litter"))
    cycles: list[Cycle] = []
    friction: dict[str, str] = {}  # still open, by id
    debt: list[str] = []
    close: Close | None = None

    @property
    def candidates(self) -> list[Candidate]:
        return [each for cycle in self.cycles for each in cycle.candidates]

    @property
    def kept(self) -> list[Candidate]:
        return [each for each in self.candidates if each.kept]

    @property
    def score(self) -> float | None:
        return self.cycles[-1].after if self.kept else self.first

    def cycles_of(self, run: int) -> list[Cycle]:
        return [cycle for cycle in self.cycles if cycle.run == run]

    def evaluations_left(self, run: int) -> int:
        made = sum(each.evaluations for cycle in self.cycles_of(run) for each in cycle.candidates)
        return self.eval.evaluations - made

    def candidates_left(self, run: int) -> int:
        """How many candidates the caps allow in one more cycle. Each run of a task has them anew."""
        if len(self.cycles_of(run)) >= self.eval.cycles:
            return 0
        return min(self.eval.candidates, self.evaluations_left(run))

    def metrics(self) -> dict[str, Any]:
        return {
            "eval": self.name,
            "before": self.first,
            "after": self.score,
            "cycles": len(self.cycles),
            "evaluations": sum(each.evaluations for each in self.candidates),
            "kept": len(self.kept),
            "discarded": len(self.candidates) - len(self.kept),
            "friction": sum(len(cycle.friction) for cycle in self.cycles),
            "map_debt": len(self.debt),
        }
