"""The services that a CI step starts with `docker compose up` or `docker run`."""

import itertools
import re
import shlex
from collections.abc import Iterable, Mapping
from typing import Any

from bot.environment.ci.jobs import Command, Container, expand
from bot.environment.files import RepoFiles, join, mapping, strings, text_of

COMPOSE_FILES = [
    f"{stem}{override}.{ending}"
    for override in ("", ".override")
    for stem in ("compose", "docker-compose")
    for ending in ("yaml", "yml")
]
RUN_FLAGS = {"-d", "--detach", "--rm", "-i", "-t", "-it", "-itd", "--init", "--privileged"}


def containers_started_by(command: Command, files: RepoFiles) -> list[Container]:
    words = [expand(word, command.env) for word in command.words]
    if words[:2] == ["docker", "run"] and {"-d", "--detach", "-itd"} & {*words}:
        return _run(words[2:])
    if (words[:2] == ["docker", "compose"] or words[0] == "docker-compose") and "up" in words:
        return _compose(words, command, files)
    return []


def published_port(ports: Iterable[str]) -> int | None:
    """The host's side of the first mapping such as `5433:5432`."""
    found = (re.search(r"(\d{1,5}):\d+(?:/tcp)?$", port) for port in ports)
    return next((int(port[1]) for port in found if port and 0 < int(port[1]) < 2**16), None)


def _run(words: list[str]) -> list[Container]:
    options: list[tuple[str, str]] = []
    rest = iter(words)
    for word in rest:
        if not word.startswith("-"):
            env = _pairs(value for name, value in options if name in ("-e", "--env"))
            port = published_port(value for name, value in options if name in ("-p", "--publish"))
            return [Container(word, env, [], port, shlex.join(rest))]
        if word not in RUN_FLAGS:
            name, joined, value = word.partition("=")
            options.append((name, value if joined else next(rest, "")))
    return []


def _compose(words: list[str], command: Command, files: RepoFiles) -> list[Container]:
    named = [after for word, after in itertools.pairwise(words) if word in ("-f", "--file")]
    paths = [join(command.folder, name) for name in named] or [
        files.nearest(command.folder, name) or "" for name in COMPOSE_FILES
    ]
    services: dict[str, dict[str, Any]] = {}
    for path in paths:
        for name, service in mapping(files.yaml(path), "services").items():
            services[name] = services.get(name, {}) | mapping(service)
    dotenv = _pairs(files.text(files.nearest(command.folder, ".env")).splitlines())
    env = {name: value.strip("\"'") for name, value in dotenv.items()} | dict(command.env)
    wanted = [word for word in words[words.index("up") :] if word in services] or services
    return [_container(name, services[name], env) for name in wanted if "build" not in services[name]]


def _container(name: str, service: dict[str, Any], env: Mapping[str, str]) -> Container:
    given = service.get("environment")
    own = mapping(given) or _pairs(strings(given))
    command = text_of(service.get("command")) or shlex.join(strings(service.get("command")))
    return Container(
        expand(text_of(service.get("image")), env),
        {key: expand(text_of(value), env) for key, value in own.items()},
        [name],
        published_port(expand(port, env) for port in strings(service.get("ports"))),
        expand(command, env),
    )


def _pairs(lines: Iterable[str]) -> dict[str, str]:
    return {name.strip(): value.strip() for name, _, value in (line.partition("=") for line in lines)}
