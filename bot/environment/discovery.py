"""Finding out from a commit's files how it is built and tested, with no model and nothing run."""

import dataclasses
import posixpath
import re
import shlex
from collections.abc import Iterable, Sequence

from bot.environment.ci import Command, Container, Job, Purpose, read_jobs
from bot.environment.ci.jobs import usable_variables
from bot.environment.ci.purposes import bare, purpose_of, runs_tests
from bot.environment.ci.scripts import commands_in
from bot.environment.ecosystems import ECOSYSTEMS, Ecosystem
from bot.environment.ecosystems.ecosystem import within
from bot.environment.files import RepoFiles, is_inside, join
from bot.environment.model import Environment, Project
from bot.environment.services import KnownService, service_for
from bot.workspace.setup import is_manifest
from bot.workspace.tools import Tool

MAX_PROJECTS = 100
MAX_OPTIONAL_GATES = 6
MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
BUILD_FILES = (*MAKEFILES, ".sh", ".patch", ".npmrc", ".yarnrc.yml", "gradle.properties", ".versions.toml")
# A command that picks some tests would not run the one that a change adds.
PICKS_TESTS = re.compile(
    r"(?: -k| -run| --grep| --shard| --splits| --tests)[ =]|::|\S(?:\.(?:test|spec)\.\w+|/test_\w+\.py)"
)
SECONDARY_JOB = re.compile(r"(?i)integration|cover|min|msrv|oldest|lowest|beta|canary|compat|legacy|docs?\b")


def discover(files: RepoFiles, gates: Sequence[str] = ()) -> Environment:
    """`gates` are the config's, if it has any. What they run is installed too."""
    ecosystems = [kind(files) for kind in ECOSYSTEMS]
    places = [(ecosystem, folder) for ecosystem in ecosystems for folder in ecosystem.projects][:MAX_PROJECTS]
    # A repo in another language may still have a Makefile or CI that says how to test it.
    places = places or [(Ecosystem(files), "")]
    jobs = [*read_jobs(files), Job("config", commands_in("\n".join(gates), "", {}))]
    shares = [_share_out(job, places) for job in jobs]
    testing = _testing(jobs)
    own_jobs = [_own_jobs(jobs, [share[index] for share in shares]) for index in range(len(places))]
    env = _shared_variables([job for own in own_jobs for job in _testing(own)[:1]] or testing[:1])
    projects = []
    for index, (ecosystem, folder) in enumerate(places):
        first_here = all(other != folder for _, other in places[:index])
        projects.append(_project(ecosystem, folder, own_jobs[index], env, first_here))
    build_files = [path for path in files.blobs if is_manifest(path) or path.endswith(BUILD_FILES)]
    found = Environment(projects=_with_own_programs(projects), env=env, build_files=files.digest(build_files))
    return with_services(found, [container for job in testing for container in job.services])


def _own_jobs(jobs: Sequence[Job], commands: Sequence[list[Command]]) -> list[Job]:
    return [dataclasses.replace(job, commands=own) for job, own in zip(jobs, commands, strict=True) if own]


def _testing(jobs: Sequence[Job]) -> list[Job]:
    """The jobs that run tests, the main one first: it has the plainest name."""
    testing = [job for job in jobs if any(map(runs_tests, job.commands))]
    return sorted(testing, key=lambda job: (bool(SECONDARY_JOB.search(job.name)), len(job.name)))


def _share_out(job: Job, places: Sequence[tuple[Ecosystem, str]]) -> list[list[Command]]:
    """For each project, those of the job's commands that work on it."""
    shares: list[list[Command]] = [[] for _ in places]
    for command in job.commands:
        program = posixpath.basename(command.words[0])
        claimants = {ecosystem for ecosystem, _ in places if re.fullmatch(ecosystem.programs, program)}
        around = [
            index
            for index, (ecosystem, folder) in enumerate(places)
            if (ecosystem in claimants or not claimants) and is_inside(ecosystem.target_of(command), folder)
        ]
        if around and not command.folder.startswith(("..", "/")):
            shares[max(around, key=lambda index: len(places[index][1]))].append(command)
    return shares


def _project(
    ecosystem: Ecosystem, folder: str, jobs: list[Job], env: dict[str, str], first_here: bool
) -> Project:
    testing = _testing(jobs)
    project = ecosystem.describe(folder, testing or jobs)
    # A job is here once for each combination of its matrix, and the first stands for the others.
    first_of_each = {job.name: job for job in reversed(testing)}
    suites = [
        suite for job in testing if first_of_each[job.name] is job for suite in _suites(ecosystem, job, env)
    ]
    makefile = "".join(ecosystem.files.text(join(folder, name)) for name in MAKEFILES)
    targets = ("test",) if project.candidates else ("test", "check")
    made = [
        each for each in targets if first_here and re.search(rf"^{each}\s*:(?!=)", makefile, re.MULTILINE)
    ]
    if not project.candidates and ecosystem.is_workspace(folder):
        made = []  # it would test every member again
    candidates = [*(suites[0] if suites else []), *([within(folder, f"make {each}")] for each in made[:1])]
    candidates += project.candidates
    linters = [
        _gate(ecosystem, [command], env)
        for job in jobs
        for command in job.commands
        if purpose_of(command.words) is Purpose.LINT
    ]
    by_tests = {_without_options(gate): "" for gate in (candidates[0] if candidates else [])}
    for suite in suites[1:]:
        by_tests.setdefault(_without_options(suite[0][-1]), suite[0][-1])
    further = _distinct(by_tests.values())
    optional = _distinct([*further[: MAX_OPTIONAL_GATES // 2], *linters, *project.optional])
    uses_make = any(re.search(r"\bmake\b", gate) for gates in (*candidates, optional) for gate in gates)
    return project.model_copy(
        update={
            "candidates": [list(gates) for gates in dict.fromkeys(map(tuple, candidates))],
            "suffixes": ecosystem.suffixes,
            "optional": optional[:MAX_OPTIONAL_GATES],
            "tools": [*project.tools, *([Tool(name="make")] if uses_make else [])],
            "watches": _distinct(path for job in testing for path in job.paths)
            if all(job.paths for job in testing)
            else [],
        }
    )


def _without_options(gate: str) -> str:
    """What is left tells which tests a gate runs."""
    return re.sub(r" -(?!\S*(?:features|tags))\S+", "", gate)


def _suites(ecosystem: Ecosystem, job: Job, env: dict[str, str]) -> list[list[list[str]]]:
    """For each of a job's test commands, the ways to run it: with the steps before it, and without."""
    suites: list[list[list[str]]] = []
    builds: list[str] = []
    before: list[Command] = []
    for command in job.commands:
        purpose = purpose_of(command.words)
        if purpose is Purpose.BUILD and (build := _gate(ecosystem, [command], env)):
            builds.append(build)
        elif purpose is Purpose.PREPARE and not suites:
            before.append(command)
        elif purpose is Purpose.TEST and not PICKS_TESTS.search(bare(command.words)):
            # One gate for a test command and its preparation, since each gate gets fresh services.
            gates = _distinct(_gate(ecosystem, [*steps, command], env) for steps in (before, []))
            ways = [[*builds, gate] for gate in gates] + [[gate] for gate in gates[-1:] if builds]
            suites += [ways] if ways else []
    return suites


def _gate(ecosystem: Ecosystem, commands: Sequence[Command], env: dict[str, str]) -> str | None:
    """The commands as one line, or None if the last of them makes no gate."""
    steps, here = [], ""
    for command in commands:
        is_own = re.fullmatch(ecosystem.programs, posixpath.basename(command.words[0]))
        text = ecosystem.adapt(command) if is_own and not command.is_script else command.text
        if text is None and command is commands[-1]:
            return None
        if text:
            own = {
                name: value for name, value in usable_variables(command.env).items() if env.get(name) != value
            }
            text = "".join(f"{name}={_quoted(value)} " for name, value in own.items()) + text
            steps.append(within(join(posixpath.relpath(f"/{command.folder}", f"/{here}")), text))
            here = command.folder
    return " && ".join(steps)


def _quoted(value: str) -> str:
    return re.sub(r"\$\{?(GITHUB_WORKSPACE|CI_PROJECT_DIR)\}?", r"""'"$\1"'""", shlex.quote(value))


def _shared_variables(jobs: Sequence[Job]) -> dict[str, str]:
    """The variables of these jobs' test commands. Any gate that needs others sets its own."""
    env: dict[str, str] = {}
    for command in (command for job in jobs for command in job.commands if runs_tests(command)):
        env = usable_variables(command.env) | env
    return env


def with_services(environment: Environment, containers: Sequence[Container]) -> Environment:
    """The environment with a service for each container that the bot can stand in for."""
    by_port: dict[int, tuple[str, KnownService]] = {}
    names, unknown = list[str](), list[str]()
    for container in containers:
        known = service_for(container.image, container.env, container.port, container.command)
        if not known:
            unknown.append(container.image)
            continue
        names += [name for name in container.names if re.fullmatch(r"[\w.-]+", name, re.ASCII)]
        by_port.setdefault(known.port, (container.image, known))
    update = {
        "service_tools": [known.tool for _, known in by_port.values()],
        "services": [known.service for _, known in by_port.values()],
        "service_names": [f"{image} on port {port}" for port, (image, _) in by_port.items()],
        "unknown_services": _distinct(unknown),
        "host_names": _distinct(names),
    }
    return environment.model_copy(update=update)


def _with_own_programs(projects: list[Project]) -> list[Project]:
    """Only one virtual environment can be first on PATH, so with several, each gate names its own."""
    if len({project.programs for project in projects} - {None}) < 2:
        return projects

    def activated(project: Project) -> Project:
        start = f". {shlex.quote(f'./{project.programs}/activate')} && " if project.programs else ""
        candidates = [[start + gate for gate in gates] for gates in project.candidates]
        optional = [start + gate for gate in project.optional]
        return project.model_copy(update={"candidates": candidates, "optional": optional})

    return list(map(activated, projects))


def _distinct(texts: Iterable[str | None]) -> list[str]:
    return list(dict.fromkeys(filter(None, texts)))
