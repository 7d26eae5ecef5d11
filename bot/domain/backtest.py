"""What a backtest found. It is stored after each commit, so that a stopped one can go on."""

import hashlib
from collections import Counter
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

NO_ENVIRONMENT = "no environment"


class Attempt(BaseModel):
    """The engine's try at one commit."""

    outcome: str
    is_cut_short: bool = False  # by an outage or the backtest's own budget, so a later call tries again
    is_proven: bool
    is_solved: bool  # the commit's own tests pass on the engine's code
    seconds: float
    usd: float | None


class Replay(BaseModel):
    commit: str
    subject: str
    verdict: str  # the verifier's, or NO_ENVIRONMENT
    findings: list[str] = []  # the reasons and the flags, or why there is no environment
    is_flagged: bool = False
    seconds: float
    attempts: dict[str, Attempt] = {}  # by variant

    @property
    def state(self) -> str:
        return "flagged" if self.is_flagged and self.verdict in ("proven", "passed") else self.verdict


class Record(BaseModel):
    url: str = ""  # of the repo
    version: str = ""  # of octo-code
    replays: dict[str, Replay] = {}  # by commit

    @staticmethod
    def paths(data: Path) -> list[Path]:
        return sorted((data / "backtests").glob("*.json"))

    @staticmethod
    def path(data: Path, settings: str) -> Path:
        """Where the record for these settings is kept. Other settings would give other results."""
        return data / "backtests" / f"{hashlib.sha256(settings.encode()).hexdigest()[:16]}.json"

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.model_validate_json(path.read_bytes()) if path.exists() else cls()

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        (draft := path.with_suffix(".tmp")).write_text(self.model_dump_json(), encoding="utf-8")
        draft.rename(path)


def totals(replays: list[Replay], variants: list[str]) -> dict[str, Any]:
    engine = {
        name: _engine_totals([each.attempts[name] for each in replays if name in each.attempts])
        for name in variants
    }
    return {"commits": len(replays), "verdicts": Counter(each.state for each in replays), "engine": engine}


def _engine_totals(attempts: list[Attempt]) -> dict[str, Any]:
    solved, costs = sum(each.is_solved for each in attempts), [each.usd for each in attempts]
    usd = None if None in costs else sum(filter(None, costs))
    return {
        "tried": len(attempts),
        "solved": solved,
        "proven_but_wrong": sum(each.is_proven and not each.is_solved for each in attempts),
        "usd": usd,
        # What the failed tries cost counts too.
        "usd_per_solved": usd / solved if solved and usd is not None else None,
        "seconds_per_solved": sum(each.seconds for each in attempts) / solved if solved else None,
    }
