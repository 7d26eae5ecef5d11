"""GitLab CI."""

import itertools
import re
import shlex
from collections.abc import Iterator
from typing import Any

from bot.environment.ci.containers import containers_started_by
from bot.environment.ci.jobs import (
    MAX_STEPS,
    UNWANTED_JOB,
    Container,
    Job,
    expand,
    is_deployment,
    versions_in_image,
)
from bot.environment.ci.scripts import commands_in
from bot.environment.files import RepoFiles, join, listed, mapping, strings, text_of

MAX_JOBS = 200
MAX_DEPTH = 5
INHERITED = ("image", "services", "before_script")
ONLY_FOR_RELEASES = re.compile(r"CI_COMMIT_TAG|schedule|^(?:tags|main|master)$")


def read_jobs(files: RepoFiles) -> Iterator[Job]:
    pipeline = _with_includes(files)
    defaults = {key: pipeline[key] for key in INHERITED if key in pipeline} | mapping(pipeline, "default")
    for name in itertools.islice(pipeline, MAX_JOBS):
        if not isinstance(name, str) or name.startswith("."):
            continue
        job = defaults | _extended(pipeline, name, MAX_DEPTH)
        if "script" in job and _checks_a_change(name, job):
            yield _read_job(files, pipeline, name, job)


def _with_includes(files: RepoFiles) -> dict[str, Any]:
    main, included = files.yaml(".gitlab-ci.yml") or files.yaml(".gitlab-ci.yaml"), dict[str, Any]()
    for each in listed(main.get("include"))[:MAX_JOBS]:
        included |= files.yaml(join("", text_of(mapping(each).get("local") or each).lstrip("/")))
    variables = mapping(included, "variables") | mapping(main, "variables")
    return included | main | {"variables": variables}


def _extended(pipeline: dict[str, Any], name: str, depth: int) -> dict[str, Any]:
    """A job with what it takes from others, by `extends` or a YAML merge key."""
    own, job = mapping(pipeline, name), dict[str, Any]()
    parents = [_extended(pipeline, each, depth - 1) for each in strings(own.get("extends"))[:depth]]
    for layer in (*parents, *map(mapping, listed(own.get("<<"))), own):
        job = job | layer | {"variables": mapping(job, "variables") | mapping(layer, "variables")}
    return job


def _checks_a_change(name: str, job: dict[str, Any]) -> bool:
    rules = [mapping(rule) for rule in listed(job.get("rules")) if mapping(rule).get("when") != "never"]
    triggers = [text_of(rule.get("if")) for rule in rules] or strings(job.get("only"))
    return not (
        UNWANTED_JOB.search(f"{name} {text_of(job.get('stage'))}")
        or is_deployment(job)
        or job.get("when") == "manual"
        or job.get("allow_failure") == "true"
        or (rules and all(rule.get("when") == "manual" for rule in rules))
        or (triggers and all(map(ONLY_FOR_RELEASES.search, triggers)))
    )


def _read_job(files: RepoFiles, pipeline: dict[str, Any], name: str, job: dict[str, Any]) -> Job:
    first_of_matrix = mapping(next(iter(listed(mapping(job, "parallel").get("matrix"))), None))
    env: dict[str, str] = {}
    for key, value in (mapping(pipeline, "variables") | job["variables"] | first_of_matrix).items():
        env[str(key)] = expand("".join(strings(mapping(value).get("value") or value)[-1:]), env)
    lines = _lines(pipeline, [job.get("before_script"), job["script"]], MAX_DEPTH)
    # GitLab runs all of a job's lines in one shell.
    commands = commands_in("\n".join(itertools.islice(lines, MAX_STEPS)), "", env)
    services = [_service(each, env) for each in listed(job.get("services"))]
    services += [each for command in commands for each in containers_started_by(command, files)]
    image = expand(text_of(mapping(job, "image").get("name") or job.get("image")), env)
    filters = [mapping(rule).get("changes") for rule in listed(job.get("rules")) or [job.get("only")]]
    paths = [path for each in filters for path in strings(mapping(each).get("paths") or each)]
    return Job(name, commands, services, versions_in_image(image), paths if all(filters) else [])


def _lines(pipeline: dict[str, Any], script: Any, depth: int) -> Iterator[str]:
    match script:
        case str():
            yield script
        # What `!reference [.setup, script]` reads as.
        case [str(name), str(key)] if depth and key in mapping(pipeline, name):
            yield from _lines(pipeline, pipeline[name][key], depth - 1)
        case list() if depth:
            for each in script[:MAX_STEPS]:
                yield from _lines(pipeline, each, depth - 1) if each else ()


def _service(service: Any, env: dict[str, str]) -> Container:
    details = mapping(service)
    image = expand(text_of(details.get("name") or service), env)
    own = {key: expand(text_of(value), env) for key, value in mapping(details, "variables").items()}
    path = re.sub(r":[^/]*$", "", image)
    names = [path.replace("/", "-"), *re.findall(r"[\w.-]+", text_of(details.get("alias")))]
    return Container(image, env | own, names, command=shlex.join(strings(details.get("command"))))
