"""What this machine remembers of a repo: whether its gates were seen to run, and its recipe."""

import contextlib
import hashlib
import json
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from bot.config import Repo
from bot.domain.problems import Problem
from bot.environment.model import Environment
from bot.environment.recipe import Recipe

KEPT = 20
# The settings of a repo from which its environment is made.
ENVIRONMENT_KEYS = {"base", "gates", "setup", "services", "forward", "tools", "env", "octospec"}
M = TypeVar("M", bound=BaseModel)


class ProjectState(BaseModel):
    """What came of running one project's gates on a base commit."""

    linters: list[str] = []
    suites: list[list[str]] = []  # each a list of gates that run in one checkout
    red: list[str] = []  # gates that run, and fail on the base
    left_out: list[str] = []  # gates of its CI that can't run here
    tests: int = 0
    seconds: float = 0
    gate_seconds: dict[str, float] = {}
    problem: Problem | None = None

    @property
    def gates(self) -> list[str]:
        return [*self.linters, *(gate for suite in self.suites for gate in suite)]


class Readiness(BaseModel):
    commit: str = ""
    versions: dict[str, str] = {}
    projects: dict[str, ProjectState] = {}
    attempt: int = 0

    @property
    def is_ready(self) -> bool:
        return any(state.suites for state in self.projects.values())

    @property
    def problem(self) -> Problem | None:
        return next((state.problem for state in self.projects.values() if state.problem), None)

    @property
    def seconds(self) -> float:
        return sum(state.seconds for state in self.projects.values())


class StoredRecipe(BaseModel):
    recipe: Recipe
    replaces: str  # the outline of the environment that didn't work
    accepted: bool = False


class Latest(BaseModel):
    environment: Environment  # without the values of its variables
    readiness: str  # the name of that record's file


@dataclass(frozen=True)
class Records:
    """One repo's records. `settings` is whatever else decides whether its gates run."""

    folder: Path
    settings: object

    def readiness(self, environment: Environment) -> Readiness:
        return _read(self._path(environment), Readiness) or Readiness()

    def keep_readiness(self, environment: Environment, readiness: Readiness) -> None:
        _write(self._path(environment), readiness)
        with contextlib.suppress(FileNotFoundError):  # another process is at it too
            for old in sorted(self.folder.glob("ready-*"), key=lambda path: path.stat().st_mtime)[:-KEPT]:
                old.unlink()

    def forget_readiness(self, environment: Environment) -> None:
        self._path(environment).unlink(missing_ok=True)

    def latest(self, repo: Repo) -> tuple[Environment, Readiness] | None:
        """What was last found on the repo's own branch with these settings, for people to look at."""
        if not (latest := _read(self._latest_path(repo), Latest)):
            return None
        return latest.environment, _read(self.folder / latest.readiness, Readiness) or Readiness()

    def keep_latest(self, repo: Repo, environment: Environment) -> None:
        shown = environment.model_copy(update={"env": dict.fromkeys(environment.env, "")})
        latest = Latest(environment=shown, readiness=self._path(environment).name)
        if latest != _read(self._latest_path(repo), Latest):
            _write(self._latest_path(repo), latest)

    def recipe(self) -> StoredRecipe | None:
        return _read(self.folder / "recipe.json", StoredRecipe)

    def keep_recipe(self, recipe: StoredRecipe) -> None:
        _write(self.folder / "recipe.json", recipe)

    def _path(self, environment: Environment) -> Path:
        return self._named("ready", environment.model_dump(mode="json"))

    def _latest_path(self, repo: Repo) -> Path:
        return self._named("latest", repo.model_dump(mode="json", include=ENVIRONMENT_KEYS))

    def _named(self, kind: str, subject: object) -> Path:
        inputs = json.dumps([subject, self.settings])
        return self.folder / f"{kind}-{hashlib.sha256(inputs.encode()).hexdigest()[:16]}.json"


def _read(path: Path, model: type[M]) -> M | None:
    with contextlib.suppress(FileNotFoundError, ValidationError):
        return model.model_validate_json(path.read_bytes())
    return None


def _write(path: Path, record: BaseModel) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{uuid.uuid4().hex}.tmp")
    draft.write_text(record.model_dump_json(), encoding="utf-8")
    draft.rename(path)
