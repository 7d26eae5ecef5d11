"""A CI job, in the same form for every CI system."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

MAX_STEPS = 200

# Jobs that ship something, or that need more than a sandbox has.
UNWANTED_JOB = re.compile(
    r"(?i)(?<![a-z])(?:deploy|publish|release|pages|nightly|e2e|end.to.end|playwright|cypress|bench|codspeed"
    r"|fuzz|miri|mutation|stryker|windows|macos|wasm|cross|downstream|docker.compose)"
)
# These would change what the sandbox sets up for every command, or colour what is parsed.
RESERVED_VARIABLE = re.compile(
    r"(?i)PATH|HOME|TMPDIR|CI|GOPATH|GOCACHE|GOMODCACHE|GOTOOLCHAIN|GRADLE_USER_HOME|MAVEN_OPTS|CARGO_HOME"
    r"|RUSTUP_\w+|UV_(?:PYTHON\w*|SYSTEM_PYTHON)|.*(?:COLOR|_PROXY|CACHE_DIR).*|(?:LD|ANTHROPIC|CLAUDE|OCTO_CODE)_.*"
)
# Each Rust release warns of more, and ours may be newer than CI's was.
DENY_WARNINGS = re.compile(r"(?:-D|--deny) ?warnings")
IMAGE_TOOLS = {"node": "node", "python": "python", "golang": "go", "rust": "rust"}
JDK_IN_IMAGE = re.compile(r"(?:jdk|temurin|corretto)[-:]?(\d+)")


class Purpose(Enum):
    INSTALL = auto()  # dependencies; the project's own set-up takes its place
    PREPARE = auto()  # such as a migration or generated code
    BUILD = auto()
    LINT = auto()
    TEST = auto()
    IGNORE = auto()


@dataclass(frozen=True)
class Command:
    text: str
    words: list[str]  # without leading assignments
    folder: str
    env: Mapping[str, str]
    is_script: bool = False  # `text` is a whole script, and `words` its test command


@dataclass(frozen=True)
class Container:
    image: str
    env: Mapping[str, str]
    names: list[str]
    port: int | None = None
    command: str = ""


@dataclass
class Job:
    name: str
    commands: list[Command] = field(default_factory=list)
    services: list[Container] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)  # by tool
    paths: list[str] = field(default_factory=list)  # the globs that start it; none: any change
    other_repos: list[str] = field(default_factory=list)  # the folders that it checks them out into


def is_deployment(job: Mapping[str, Any]) -> bool:
    """Whether a job has an `environment`, other than one that only holds the secrets of its tests."""
    return "environment" in job and job["environment"] not in ("test", "tests", "testing", "ci")


def usable_variables(env: Mapping[str, str]) -> dict[str, str]:
    named = {
        name: DENY_WARNINGS.sub("", value)
        for name, value in env.items()
        if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII)
    }
    return {
        name: value
        for name, value in named.items()
        if value and "\0" not in value and not RESERVED_VARIABLE.fullmatch(name)
    }


def versions_in_image(image: str) -> dict[str, str]:
    """The toolchain that a job's image stands for: `node:22-alpine` is Node 22."""
    name, _, tag = image.rpartition("/")[2].partition(":")
    if jdk := JDK_IN_IMAGE.search(f"{name}:{tag}"):
        return {"jdk": jdk[1]}
    return {IMAGE_TOOLS[name]: tag.partition("-")[0]} if name in IMAGE_TOOLS and tag[:1].isdigit() else {}


def expand(text: str, env: Mapping[str, str]) -> str:
    """`text` with `$NAME`, `${NAME}` and `${NAME:-default}` filled in, where they are known."""

    def value(found: re.Match[str]) -> str:
        name, default = found[1] or found[3], found[2]
        return env.get(name) or (found[0] if default is None else default)

    return re.sub(r"\$\{(\w+)(?::?-([^{}]*)|:?\?[^{}]*)?\}|\$(\w+)", value, text)[:10_000]
