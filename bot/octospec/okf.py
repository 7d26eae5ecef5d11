"""The lint of the standard (OKF): each of its Markdown files says what type it is."""

from collections.abc import Mapping
from pathlib import PurePosixPath

from bot.octospec.documents import ROOT, load, split

FOLDERS = {"global", "rules", "tasks", "journal"}


def lint(files: Mapping[str, bytes]) -> list[tuple[str, str]]:
    """List each faulty path, with what is wrong. Files outside `.octospec/` are not ours to judge."""
    return [(path, fault) for path in sorted(files) if _is_covered(path) and (fault := _fault(files[path]))]


def is_exempt(path: str) -> bool:
    return f"/{path}".endswith(("/index.md", "/log.md", ".template.md", "/global/README.md"))


def _is_covered(path: str) -> bool:
    inside = path.startswith(f"{ROOT}/") and not FOLDERS.isdisjoint(PurePosixPath(path).parent.parts)
    return inside and path.endswith(".md") and not is_exempt(path)


def _fault(content: bytes) -> str | None:
    front_matter, body = split(content)
    if front_matter is None:
        if body.partition("\n")[0].rstrip() == "---":
            return "The front matter is not closed. End it with a line of `---`."
        return "There is no front matter. Start the file with `type: ...` between two lines of `---`."
    try:
        keys = load(front_matter, typed=True)
    except ValueError as error:
        return f"The front matter is not valid YAML. Correct it: {error}"
    kind = keys.get("type") if isinstance(keys, dict) else None
    if isinstance(kind, str) and kind.strip():
        return None
    return "The front matter names no type. Add one, such as `type: Rule`."
