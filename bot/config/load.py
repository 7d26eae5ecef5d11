"""Finding and reading the config file."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import platformdirs
from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from bot.config.model import Config

PLACEHOLDER = re.compile(r"(?:dm:|thread:|https://)?<[^<>]+>\S*")
# Also with a full-width colon or comma, which a Chinese keyboard types and YAML reads as text.
SYNTAX_HINT = "Indent with spaces, use ASCII ':' and ',', and quote a value that contains ': '."


class ConfigError(Exception):
    """The config can't be used. The message says what to change."""


def data_dir() -> Path:
    named = os.environ.get("OCTO_CODE_DATA_DIR")
    return (Path(named).expanduser() if named else platformdirs.user_data_path("octo-code")).resolve()


def tools_dir(data: Path) -> Path:
    """Where the bot installs toolchains. Several bots on one machine can share the folder."""
    named = os.environ.get("OCTO_CODE_TOOLS_DIR")
    return (Path(named).expanduser() if named else data / "tools").resolve()


def find_config(named: Path | None) -> Path:
    return (named or Path(os.environ.get("OCTO_CODE_CONFIG") or "config.yaml")).expanduser()


def is_ours(path: Path) -> bool:
    """Whether a config.yaml is ours and not some project's own: it has at least one of our sections."""
    data = _read(path) if path.exists() else None
    return isinstance(data, dict) and not data.keys().isdisjoint(Config.model_fields)


def load_config(path: Path) -> Config:
    data = _read(path)
    if unfilled := list(_placeholders(data)):
        raise ConfigError(f"{path}: fill in " + ", ".join(unfilled))
    try:
        config = Config.model_validate(data)
    except ValidationError as error:
        raise ConfigError("\n".join(f"{path}: {_describe(each)}" for each in error.errors())) from None
    repos = {
        name: repo.model_copy(update={"url": _absolute(repo.url, path.parent)})
        for name, repo in config.repos.items()
    }
    source = config.octospec.source and _absolute(config.octospec.source, path.parent)
    return config.model_copy(
        update={"repos": repos, "octospec": config.octospec.model_copy(update={"source": source})}
    )


def _read(path: Path) -> Any:
    try:
        # Every value stays text until the model types it: a group number such as 0123e4 is no float.
        return YAML(typ="base").load(path.read_bytes()) or {}
    except FileNotFoundError:
        raise ConfigError(f"There is no config at {path}. Run `octo-code init` to write one.") from None
    except OSError as error:
        raise ConfigError(f"Can't read {path}: {error.strerror}. Name a readable file.") from None
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1
        raise ConfigError(f"{path}, line {line}: {error.problem}. {SYNTAX_HINT}") from None
    except YAMLError:
        raise ConfigError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except RecursionError:
        raise ConfigError(f"{path} is nested too deeply. Start again from `octo-code init`.") from None


def _placeholders(value: Any, *where: str) -> Iterator[str]:
    if isinstance(value, str) and PLACEHOLDER.fullmatch(value):
        yield f"{'.'.join(where)} ({value})"
    elif isinstance(value, dict | list) and len(where) < 5:  # no key lies deeper, and anchors can loop
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _placeholders(item, *where, str(key))


def _describe(error: Any) -> str:
    where = ".".join(str(part) for part in error["loc"] if part != "[key]")
    message = {
        "missing": "this is required; add it",
        "model_type": f"expected `key: value` pairs. {SYNTAX_HINT}",
        "dict_type": f"expected `key: value` pairs. {SYNTAX_HINT}",
        "string_type": f"expected text. {SYNTAX_HINT}",
    }.get(error["type"], error["msg"].removeprefix("Value error, "))
    return f"{where}: {message}" if where else message


def _absolute(url: str, folder: Path) -> str:
    """A folder is relative to the config file, not to where the bot was started."""
    is_url = re.match(r"[^/]+:", url)
    return url if is_url else str((folder / Path(url).expanduser()).resolve())
