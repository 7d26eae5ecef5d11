"""What this machine knows of each repo: its environment, its gates and its backtests."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from bot.app.context import CommandContext
from bot.config import Repo
from bot.domain.backtest import Record, Replay, totals
from bot.domain.problems import Stop
from bot.environment.model import Environment, Project
from bot.environment.records import ProjectState, Readiness
from bot.environment.sources import records_of
from bot.environment.summary import tools_in
from bot.workspace.mirror import Mirror


class GateRow(BaseModel):
    command: str
    state: Literal["green", "red", "left_out", "untried"]
    seconds: float | None = None


class ProjectRow(BaseModel):
    folder: str
    ecosystem: str
    setup: list[str]
    gates: list[GateRow]
    tests: int
    seconds: float | None
    problem: str | None


class EnvironmentView(BaseModel):
    """The environment that the latest run on the repo's own branch found."""

    source: str
    is_trusted: bool
    commit: str  # on which the gates were tried
    tools: list[str]
    services: list[str]
    unknown_services: list[str]
    variables: list[str]  # the names only
    projects: list[ProjectRow]


class BacktestRow(BaseModel):
    id: str
    repo: str
    version: str
    updated_at: float
    totals: dict[str, Any]


class BacktestPage(BacktestRow):
    replays: list[Replay]


class RepoRow(BaseModel):
    name: str
    state: Literal["prepared", "partly", "broken", "unprepared"]
    problem: str | None = None
    found: EnvironmentView | None = None
    backtests: list[BacktestRow] = []


def repo_rows(context: CommandContext) -> list[RepoRow]:
    paths = Record.paths(context.worker.services.data)
    backtests = [each for path in paths if (each := _backtest(context, path))]
    backtests.sort(key=lambda each: -each.updated_at)
    rows = [_repo_row(context, name, repo) for name, repo in context.repos.items()]
    for row in rows:
        url = context.repos[row.name].url
        row.backtests = [
            BacktestRow(**dict(each)) for each in backtests if context.repos[each.repo].url == url
        ]
    return rows


def backtest_page(context: CommandContext, name: str) -> BacktestPage | None:
    paths = Record.paths(context.worker.services.data)
    return next((_backtest(context, path) for path in paths if path.stem == name), None)


def _backtest(context: CommandContext, path: Path) -> BacktestPage | None:
    """Read a record, unless it is of a repo that this person may not use."""
    with contextlib.suppress(FileNotFoundError, ValidationError):
        record = Record.load(path)
        if repo := next((name for name, each in context.repos.items() if each.url == record.url), None):
            replays = list(record.replays.values())
            variants = list(dict.fromkeys(name for each in replays for name in each.attempts))
            return BacktestPage(
                id=path.stem,
                repo=repo,
                version=record.version,
                updated_at=path.stat().st_mtime,
                totals=totals(replays, variants),
                replays=replays,
            )
    return None


def _repo_row(context: CommandContext, name: str, repo: Repo) -> RepoRow:
    services, language = context.worker.services, context.request.language
    try:
        mirror = Mirror(services.data / "mirrors", services.forge(repo).url)
    except Stop as stop:
        return RepoRow(name=name, state="broken", problem=stop.problem.text(language))
    if not (latest := records_of(repo, mirror, services.sandbox, services.caches).latest(repo)):
        return RepoRow(name=name, state="unprepared")
    environment, readiness = latest
    found = EnvironmentView(
        source=environment.source,
        is_trusted=environment.trusted,
        commit=readiness.commit,
        tools=tools_in(environment, readiness),
        services=environment.service_names,
        unknown_services=environment.unknown_services,
        variables=list(environment.env),
        projects=list(_projects(environment, readiness, language)),
    )
    if not environment.gated:
        return RepoRow(
            name=name, state="broken", problem=Stop("no_gates").problem.text(language), found=found
        )
    if not readiness.is_ready:
        return RepoRow(name=name, state="broken" if readiness.problem else "unprepared", found=found)
    is_whole = not readiness.problem and all(each.name in readiness.projects for each in environment.gated)
    return RepoRow(name=name, state="prepared" if is_whole else "partly", found=found)


def _projects(environment: Environment, readiness: Readiness, language: str) -> Iterator[ProjectRow]:
    for project in environment.projects:
        state = readiness.projects.get(project.name)
        gates = _gates(project, state)
        if gates or project.setup:
            yield ProjectRow(
                folder=project.folder,
                ecosystem=project.ecosystem,
                setup=project.setup,
                gates=gates,
                tests=state.tests if state else 0,
                seconds=state.seconds if state and not state.problem else None,
                problem=state.problem.text(language) if state and state.problem else None,
            )


def _gates(project: Project, state: ProjectState | None) -> list[GateRow]:
    if not state or state.problem:
        planned = [*next(iter(project.candidates), []), *project.optional]
        return [GateRow(command=each, state="untried") for each in planned]
    ran = [
        GateRow(
            command=each, state="red" if each in state.red else "green", seconds=state.gate_seconds.get(each)
        )
        for each in state.gates
    ]
    return [*ran, *(GateRow(command=each, state="left_out") for each in state.left_out)]
