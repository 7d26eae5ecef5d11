"""Which versions of a tool fit a request, and in which order to try them."""

import re
from collections.abc import Iterable

from bot.domain.problems import Stop
from bot.workspace.tools import Tool

NAME = re.compile(r"[a-z0-9_][a-z0-9_.+-]{0,99}")
SPEC = re.compile(r"[\w.*<>=!~,|()+ -]*", re.ASCII)
BARE_VERSION = re.compile(r"(^|[,|(])(\d+(?:\.\d+)*)(?=$|[,|)])")


def check_request(tool: Tool) -> None:
    """Refuse a tool request that names a channel, a URL or a path. It may come from a repo or a model."""
    if not (NAME.fullmatch(tool.name) and SPEC.fullmatch(tool.version)):
        raise Stop("tools.invalid", name=tool.name, version=tool.version)
    fits(tool, "0")


def hard_spec(tool: Tool) -> str:
    """The tool's `version`, in which a bare `20` means `20.*` and `>=18 <21` means both."""
    terms = re.sub(r"(?<=[\w*)]) +(?=[\w<>=!~(])", ",", tool.version)
    return BARE_VERSION.sub(r"\1\2.*", terms.replace(" ", "")) or "*"


def fits(tool: Tool, version: str) -> bool:
    if not tool.version:
        return True
    from rattler.exceptions import InvalidVersionSpecError

    try:
        return newest([version], hard_spec(tool)) is not None
    except InvalidVersionSpecError:
        raise Stop("tools.invalid", name=tool.name, version=tool.version) from None


def is_preferred(tool: Tool, version: str) -> bool:
    """Whether `version` has the preferred major version, or for Python the preferred major and minor."""
    preferred = _numbers(tool.prefer)[: 2 if tool.name == "python" else 1]
    return _numbers(version)[: len(preferred)] == preferred


def specs_to_try(tool: Tool, usual: str = "") -> list[str]:
    """List the specs to try, from the exact request to any that fits. `usual` precedes the newest."""
    numbers, hard = _numbers(tool.prefer), hard_spec(tool)
    requests = [".".join(numbers[:count]) for count in range(len(numbers), 0, -1)] + [usual] * bool(usual)
    return [*(f"{request}.*" if hard == "*" else f"{request}.*,({hard})" for request in requests), hard]


def newest(versions: Iterable[str], spec: str) -> str | None:
    from rattler import Version, VersionSpec

    wanted = VersionSpec(spec)
    return max((each for each in versions if wanted.matches(Version(each))), key=Version, default=None)


def _numbers(version: str) -> list[str]:
    found = re.match(r"v?(\d+(?:\.\d+){0,2})", version.strip())
    return found[1].split(".") if found else []
