"""YAML and front matter, in and out."""

import functools
import io
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError, model_validator
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedSeq
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from bot.domain.problems import Stop

Files = dict[str, str]
"""The new text of each repo path."""

ROOT = ".octospec"
FRONT_MATTER = re.compile(r"---[ \t]*\r?\n(.*?)^---[ \t]*(?:\r?\n|\Z)", re.DOTALL | re.MULTILINE)
# Text that every YAML reader takes for text, also one of YAML 1.1, where `no` is false.
PLAIN = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null)\Z)(?:[A-Za-z]|\.octospec/)[\w./@ -]*")
SYNTAX_HINT = "Use plain spaces to indent and after ':', and quote a value that starts with * or holds ': '."


class _AsWritten(SafeConstructor):
    """Values stay text until a model types them: the pin 1.10 is no float, the gate `true` no boolean."""


for _kind in ("bool", "int", "float", "timestamp"):
    _AsWritten.add_constructor(f"tag:yaml.org,2002:{_kind}", SafeConstructor.construct_yaml_str)


class Keys(BaseModel, frozen=True):
    """A mapping that people write: unknown keys are fine, and a key with no value is absent."""

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in data.items() if value is not None}


Model = TypeVar("Model", bound=BaseModel)


def load(content: str | bytes, *, typed: bool = False) -> Any:
    """Parse YAML, or raise a ValueError that names the line."""
    yaml = YAML(typ="safe", pure=True)
    if not typed:
        yaml.Constructor = _AsWritten
    try:
        return yaml.load(content)
    except MarkedYAMLError as error:
        raise ValueError(f"line {error.problem_mark.line + 1}: {error.problem}. {SYNTAX_HINT}") from None
    except YAMLError:
        raise ValueError("this is not plain UTF-8 text") from None
    except (RecursionError, TypeError):
        raise ValueError("lists and mappings are nested in a way that can't be read") from None


# Each step of a run reads the same files, and reading YAML is slow.
_loaded = functools.lru_cache(512)(load)


def parse(model: type[Model], content: str | bytes, path: str) -> Model:
    try:
        return model.model_validate(_loaded(content) or {})
    except ValidationError as error:
        first = error.errors()[0]
        message = "expected `key: value` pairs" if first["type"] == "model_type" else first["msg"]
        where = ".".join(map(str, first["loc"]))
        detail = f"{where}: {message.removeprefix('Value error, ')}".removeprefix(": ")
        raise Stop("octospec_broken", path=path, detail=detail) from None
    except ValueError as error:
        raise Stop("octospec_broken", path=path, detail=str(error)) from None


def split(content: bytes) -> tuple[str | None, str]:
    """Split a Markdown file into its front matter, if it has a closed one, and its body."""
    text = content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    found = FRONT_MATTER.match(text)
    # The empty line stands for the opening dashes, so that errors name the file's own line.
    return (f"\n{found[1]}", text[found.end() :]) if found else (None, text)


def dump(data: Any, *, flow: bool = False) -> str:
    yaml, out = YAML(), io.StringIO()
    yaml.width, yaml.default_flow_style = 1_000_000, flow
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump(_styled(data), out)
    return out.getvalue()


def document(front_matter: Mapping[str, Any], body: str) -> str:
    return f"---\n{dump(front_matter)}---\n\n{body}"


def newline_of(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _styled(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _styled(item) for key, item in value.items()}
    if isinstance(value, list):
        items = CommentedSeq(map(_styled, value))
        if all(isinstance(item, str) for item in value):
            items.fa.set_flow_style()
        return items
    if isinstance(value, datetime):
        value = f"{value.astimezone(UTC) if value.tzinfo else value:%Y-%m-%dT%H:%M:%SZ}"
    if isinstance(value, str):
        return str(value) if PLAIN.fullmatch(value) else DoubleQuotedScalarString(value)
    return value
