"""Preparing a repo: installing what it needs, and seeing its gates run on the base commit."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from bot.config import Limits
from bot.domain.problems import Problem, Stop
from bot.environment.model import Environment, Project, Source
from bot.environment.provisioning import provision
from bot.environment.records import ProjectState, Readiness, Records
from bot.verify.baseline import Baseline, baseline
from bot.verify.gates import has_run, is_lint
from bot.verify.paths import is_docs
from bot.verify.policy import Policy, policy_for
from bot.verify.runners import GateRun
from bot.workspace.workspace import Workspace
from prompts.output import cause_of

# For a suite that has not been measured yet.
FIRST_RUN_SECONDS = 3600
# A gate may take this many times as long as it did on the base.
SLACK = 3
# Something that set-up should have provided. A module with a dot in its name is the repo's own.
MISSING = re.compile(
    r": (?:command )?not found|No module named '?\w+'?$|Cannot find (?:module|package) '[^./]|Missing script"
    r"|No rule to make target|can't open file|[Cc]onnection refused|ECONNREFUSED"
    r"|Could not resolve|not an allowed host"
    r"|missing go\.sum entry|no such command|Could not find '|No such file or directory$",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Prepared:
    """A repo whose gates are known to run."""

    environment: Environment
    readiness: Readiness
    workspace: Workspace
    limits: Limits

    @property
    def gate_seconds(self) -> float:
        return _gate_seconds(self.limits, SLACK * self.readiness.seconds)

    async def baseline(self) -> Baseline:
        return await baseline(self.workspace, self.policy())

    def policy(self, paths: Sequence[str] | None = None) -> Policy:
        """What judges a change to these files, or to any. Stops if their own project's gates can't run."""
        environment = self.environment
        affected = environment.gated if paths is None else environment.affected_by(paths)
        states = {each.name: self.readiness.projects[each.name] for each in affected}
        for path in (path for path in paths or () if not is_docs(path)):
            owners = [states[each.name] for each in environment.owners_of(path) if each.name in states]
            if owners and (problem := owners[0].problem) and all(each.problem for each in owners):
                raise Stop(problem.code, **problem.facts)
        if paths is not None and not any(state.gates for state in states.values()):
            return self.policy()
        linters = [gate for state in states.values() for gate in state.linters]
        groups = [[gate] for gate in linters] + [suite for state in states.values() for suite in state.suites]
        policy = policy_for(
            self.workspace.repo, self.limits, list(dict.fromkeys(g for each in groups for g in each))
        )
        not_run = [name for name, state in states.items() if state.problem]
        update = {
            "groups": groups,
            "head_only": linters,
            "not_run": not_run,
            "gate_seconds": self.gate_seconds,
        }
        return policy.model_copy(update=update)


async def prepare(
    workspace: Workspace,
    environment: Environment,
    records: Records,
    limits: Limits,
    *,
    paths: Sequence[str] | None = None,
    again: bool = False,
    on_work: Callable[[Project], None] = lambda project: None,
) -> Prepared:
    """Make sure that the gates run, for a change to `paths` or to anything. What is on record isn't repeated.

    `again` tries the projects that failed before. If none works, this stops with the first one's problem.
    """
    if not any(project.candidates for project in environment.projects):
        raise Stop("no_gates")
    known = records.readiness(environment)
    needed = environment if paths is None else environment.only(environment.affected_by(paths))
    failed_before = any(known.projects.get(each.name, ProjectState()).problem for each in needed.gated)
    if failed_before and (again or not known.is_ready):
        working = {name: state for name, state in known.projects.items() if not state.problem}
        known = Readiness(projects=working, attempt=known.attempt + 1)
    missing = [project for project in needed.gated if project.name not in known.projects]
    try:
        if missing:
            on_work(missing[0])
        runtime, problems = await provision(workspace.sandbox.tools, needed, known.attempt)
        workspace = replace(workspace, runtime=runtime)
        if missing:
            problems |= await workspace.set_up()
            known.commit, known.versions = workspace.base, known.versions | runtime.toolset.versions
        for project in missing:
            on_work(project)
            problem = problems.get(project.name) or problems.get(project.installed_by or "")
            trial = _Trial(workspace, limits, environment.source)
            known.projects[project.name] = (
                ProjectState(problem=problem) if problem else await trial.of(project)
            )
    except Stop as stop:
        known.projects |= {project.name: ProjectState(problem=stop.problem) for project in missing}
        raise
    finally:
        if missing:
            records.keep_readiness(environment, known)
    states = [known.projects[project.name] for project in needed.gated]
    if not any(state.suites for state in states) and (
        failed := [each.problem for each in states if each.problem]
    ):
        raise Stop(failed[0].code, **failed[0].facts)
    return Prepared(needed, known, workspace, limits)


def _gate_seconds(limits: Limits, needed: float) -> float:
    """The time limit of a gate: the operator's own, or else the default raised to what is needed."""
    is_set = "gate_seconds" in limits.model_fields_set
    return limits.gate_seconds if is_set else max(limits.gate_seconds, needed)


def cannot_start(command: str, run: GateRun) -> bool:
    """Whether a gate is red for want of something, as opposed to being red for the repo's own faults."""
    if has_run(command, run):
        return False
    said = "\n".join([run.output, *(test.message for test in run.tests[:20])])
    return run.status in (None, 126, 127) or bool(MISSING.search(said))


def why_not_started(command: str, run: GateRun) -> Problem:
    facts = {"command": command, "detail": cause_of(run.output), "log": run.log}
    return Problem(
        code="environment.gate_too_slow" if run.status is None else "environment.gate_broken", facts=facts
    )


@dataclass(frozen=True)
class _Trial:
    """Runs gates on the base commit to choose a project's."""

    workspace: Workspace
    limits: Limits
    source: Source

    async def of(self, project: Project) -> ProjectState:
        state, seen = ProjectState(), set[str]()
        optional = project.optional
        if project.candidates:
            chosen = await self._first_that_runs(project.candidates)
            if isinstance(chosen, Problem):
                return ProjectState(problem=chosen)
            state.suites, state.seconds, seen = [list(chosen.runs)], chosen.seconds, set(chosen.tests)
            state.red = [gate for gate in chosen.runs if not chosen.green(gate)]
            state.gate_seconds = {gate: run.seconds for gate, run in chosen.runs.items()}
            optional = [gate for gate in optional if gate not in chosen.runs]
        for gate in optional:
            result = await self._run([gate])
            state.gate_seconds[gate] = result.seconds
            if not has_run(gate, result.runs[gate]):
                state.left_out.append(gate)
            elif is_lint(gate, result.runs[gate]):
                state.linters.append(gate)
                state.red += [gate] if not result.green(gate) else []
                state.seconds += result.seconds
            elif result.tests.keys() - seen or not result.runs[gate].runners:
                state.suites.append([gate])
                state.seconds, seen = state.seconds + result.seconds, seen | result.tests.keys()
        state.tests = len(seen)
        return state

    async def _first_that_runs(self, candidates: list[list[str]]) -> Baseline | Problem:
        tried = []
        for gates in candidates:
            tried.append(result := await self._run(gates))
            if result.tests and all(has_run(*each) for each in result.runs.items()):
                return result
            if result.timed_out:
                break
        # Only now one that reports no test: it may be a licence check with "test" in its name.
        for result in tried:
            if all(has_run(*each) for each in result.runs.items()):
                return result
        # A base that is simply red can be worked on. For a guessed gate, only its tests can show that.
        for result in tried:
            told = self.source in (Source.CONFIG, Source.MANIFEST) or any(
                each.tests or each.unloaded for each in result.runs.values()
            )
            if told and not any(cannot_start(*each) for each in result.runs.items()):
                return result
        failed = [each for each in tried[-1].runs.items() if not has_run(*each)]
        return why_not_started(*next((each for each in failed if cannot_start(*each)), failed[0]))

    async def _run(self, gates: list[str]) -> Baseline:
        policy = policy_for(self.workspace.repo, self.limits, gates)
        policy.gate_seconds = _gate_seconds(self.limits, FIRST_RUN_SECONDS)
        return await baseline(self.workspace, policy)
