"""GitHub Actions, whose format Gitea and Forgejo share."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

from bot.environment.ci.containers import containers_started_by, published_port
from bot.environment.ci.expressions import fill, may_hold
from bot.environment.ci.jobs import (
    MAX_STEPS,
    UNWANTED_JOB,
    Container,
    Job,
    Purpose,
    is_deployment,
    versions_in_image,
)
from bot.environment.ci.purposes import SHIPS, purpose_of
from bot.environment.ci.scripts import commands_in, exported_to_job
from bot.environment.files import RepoFiles, join, listed, mapping, strings, text_of

WORKFLOW = re.compile(r"\.(?:github|gitea|forgejo)/workflows/([^/]+)\.ya?ml")
MAX_JOBS = 50
MAX_COMBINATIONS = 40
VERSION_INPUTS = {
    "node-version": "node",
    "python-version": "python",
    "go-version": "go",
    "java-version": "jdk",
}
VERSIONED_ACTIONS = {"pnpm/action-setup": "pnpm", "snok/install-poetry": "poetry"}
UNUSUAL = re.compile(r"(?i)windows|macos|pypy|graalpy|nightly|beta|\d(?:t|-dev|-ea)$")
OTHER_SYSTEM = re.compile(r"(?i)windows|macos")


def read_jobs(files: RepoFiles) -> Iterator[Job]:
    for path in files.texts:
        if not (named := WORKFLOW.fullmatch(path)) or UNWANTED_JOB.search(named[1]):
            continue
        workflow = files.yaml(path)
        triggers = mapping(workflow, "on") or dict.fromkeys(strings(workflow.get("on")))
        if not (event := _event(triggers)):
            continue
        for key, job in itertools.islice(mapping(workflow, "jobs").items(), MAX_JOBS):
            job = mapping(job)
            if UNWANTED_JOB.search(str(key)) or is_deployment(job) or job.get("continue-on-error") == "true":
                continue
            for matrix in _combinations(mapping(job, "strategy", "matrix")):
                paths = [each for each in strings(mapping(triggers, event).get("paths")) if each[:1] != "!"]
                reader = _JobReader(files, Job(f"{named[1]}/{key}", paths=paths), event, matrix)
                if reader.read(workflow, job):
                    yield reader.job


def _event(triggers: dict[str, Any]) -> str | None:
    """The event by which the workflow checks a change, if it does."""
    push = mapping(triggers, "push")
    only_tags = "tags" in push and "branches" not in push
    events = ["pull_request", "merge_group", *([] if only_tags else ["push"]), "workflow_call"]
    return next((event for event in events if event in triggers), None)


def _combinations(matrix: dict[str, Any]) -> list[dict[str, Any]]:
    axes = {
        name: [value for value in values if not UNUSUAL.search(text_of(value))] or values
        for name, values in matrix.items()
        if isinstance(values, list) and name not in ("include", "exclude")
    }
    products = itertools.islice(itertools.product(*axes.values()), MAX_COMBINATIONS if axes else 0)
    combinations = [dict(zip(axes, values, strict=True)) for values in products]
    for extra in map(mapping, listed(matrix.get("include"))[:MAX_COMBINATIONS]):
        shared = {name: text_of(extra[name]) for name in axes if name in extra}
        fitting = [each for each in combinations if axes and all(each.get(k) == v for k, v in shared.items())]
        for each in fitting:
            each.update(extra)
        combinations += [] if fitting else [dict(extra)]
    usual = [
        each for each in combinations if not any(UNUSUAL.search(text_of(value)) for value in each.values())
    ]
    return (usual or combinations)[:MAX_COMBINATIONS] or [{}]


class _JobReader:
    """Reads one job for one combination of its matrix."""

    def __init__(self, files: RepoFiles, job: Job, event: str, matrix: dict[str, Any]) -> None:
        self.files, self.job = files, job
        self.env: dict[str, str] = {}
        github = {
            "event_name": "push" if event == "push" else "pull_request",
            "ref": "refs/pull/1/merge",
            "workspace": "${GITHUB_WORKSPACE}",
        }
        runner = {"os": "Linux", "temp": "/tmp"}
        self.context: dict[str, Any] = {"matrix": matrix, "env": self.env, "github": github, "runner": runner}

    def read(self, workflow: dict[str, Any], job: dict[str, Any]) -> bool:
        """Fill in the job. False if it doesn't run on Linux for a pull request."""
        self.env |= self._variables(workflow)
        self.env |= self._variables(job)
        machine = " ".join(map(self._fill, strings(job.get("runs-on"))))
        if OTHER_SYSTEM.search(machine) or not may_hold(text_of(job.get("if")), self.context):
            return False
        image = mapping(job, "container").get("image") or job.get("container")
        self.job.versions |= versions_in_image(self._fill(image))
        self.job.services += [
            self._service(name, mapping(each)) for name, each in mapping(job, "services").items()
        ]
        defaults = mapping(workflow, "defaults", "run") | mapping(job, "defaults", "run")
        self._read_steps(job.get("steps"), self._fill(defaults.get("working-directory")), nested=False)
        return True

    def _read_steps(self, steps: Any, folder: str, *, nested: bool) -> None:
        for step in map(mapping, listed(steps)[:MAX_STEPS]):
            if step.get("continue-on-error") == "true" or not may_hold(text_of(step.get("if")), self.context):
                continue
            action, script = text_of(step.get("uses")), text_of(step.get("run"))
            if action.startswith("./") and not nested:
                self._read_local_action(action, step)
            elif action.startswith("actions/checkout@"):
                self._read_checkout(mapping(step, "with"))
            elif action:
                self._read_versions(action.partition("@")[0], mapping(step, "with"))
            elif "secrets." not in script and re.match(r"bash|sh|$", text_of(step.get("shell"))):
                self._read_script(self._fill(script), step, folder)

    def _read_script(self, script: str, step: dict[str, Any], folder: str) -> None:
        place = (self._fill(step.get("working-directory")) or folder).replace("${GITHUB_WORKSPACE}", ".")
        for command in commands_in(script, join("", place), self.env | self._variables(step)):
            # A test may use a secret. Another step that needs one talks to something outside.
            outside = "secrets." in str(list(map(text_of, mapping(step, "env").values()))) or SHIPS.search(
                text_of(step.get("name"))
            )
            if not (outside and purpose_of(command.words) is Purpose.PREPARE):
                self.job.commands.append(command)
            self.job.services += containers_started_by(command, self.files)
        self.env |= exported_to_job(script)

    def _read_local_action(self, folder: str, step: dict[str, Any]) -> None:
        action = self.files.yaml(join(folder, "action.yml")) or self.files.yaml(join(folder, "action.yaml"))
        inputs = {name: mapping(each).get("default") for name, each in mapping(action, "inputs").items()}
        inputs |= mapping(step, "with")
        self.context["inputs"] = {name: self._fill(value) for name, value in inputs.items()}
        self._read_steps(mapping(action, "runs").get("steps"), "", nested=True)
        del self.context["inputs"]

    def _read_checkout(self, inputs: dict[str, Any]) -> None:
        # A repo at the root, or one whose name can't be filled in, may be this one or a fork of it.
        folder = join("", self._fill(inputs.get("path")))
        if folder and re.fullmatch(r"[\w.-]+/[\w.-]+", self._fill(inputs.get("repository"))):
            self.job.other_repos.append(folder)

    def _read_versions(self, action: str, inputs: dict[str, Any]) -> None:
        names = VERSION_INPUTS | (
            {"version": VERSIONED_ACTIONS[action]} if action in VERSIONED_ACTIONS else {}
        )
        for name, tool in names.items():
            # Of several, the last is the default.
            if versions := self._fill(inputs.get(name)).split():
                self.job.versions[tool] = versions[-1]

    def _service(self, name: str, service: dict[str, Any]) -> Container:
        port = published_port(map(self._fill, strings(service.get("ports"))))
        image, command = self._fill(service.get("image")), self._fill(service.get("command"))
        return Container(image, self._variables(service), [str(name)], port, command)

    def _variables(self, section: dict[str, Any]) -> dict[str, str]:
        values = {str(name): text_of(value) for name, value in mapping(section, "env").items()}
        # Without its secret, what is left of a value would only mislead.
        return {
            name: self._fill(value)
            for name, value in values.items()
            if "secrets." not in value or "||" in value
        }

    def _fill(self, value: Any) -> str:
        # A port that Docker would choose is the service's own here.
        text = re.sub(r"\$\{\{\s*job\.services\.[\w-]+\.ports\W+(\d+)\W*?\}\}", r"\1", text_of(value))
        return fill(text, self.context)
