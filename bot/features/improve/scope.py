"""Which files a candidate may edit, and which eval a request means."""

import posixpath
import re
from collections.abc import Mapping, Sequence

from bot.config.model import Eval
from bot.domain.problems import Problem
from bot.domain.verdict import ChangeClass
from bot.verify.command_files import is_run, named_files, run_files, working_folders
from bot.verify.paths import is_code, is_docs, is_manual, matches

PROMPTS = ["**/{prompt,prompts,skill,skills}/**", "**/*prompt*"]
IMPROVING = re.compile(
    r"\b(?:improve|optimi[sz]e|reduce|speed\s+(?:\S+\s+){0,4}up)\b|优化|改进|改善|提升|加快|加速|降低|减少",
    re.ASCII | re.IGNORECASE,
)


def in_paths(path: str, wanted: Eval) -> bool:
    """Tell whether a file is among the paths.

    A bare folder name stands for all that is in it, and no paths for the whole repo.
    """
    names = [posixpath.normpath(pattern).strip("/") for pattern in wanted.paths] or ["."]
    return "." in names or matches(path, [*names, *(f"{name}/**" for name in names)])


def eval_files(paths: Sequence[str], wanted: Eval) -> list[str]:
    """Those that the score command names by their path, folder or stem, unless the eval singles them out."""
    named, run = named_files(wanted.score), run_files(wanted.score)
    places = named.difference(working_folders(wanted.score))
    exact = {posixpath.normpath(pattern).strip("/") for pattern in wanted.paths}

    def is_protected(path: str) -> bool:
        if is_run(path, run):
            return True
        if path in named:
            return path not in exact
        names = [path[: slash.start()] for slash in re.finditer("/", path)]
        names += [posixpath.splitext(path)[0]] if is_code(path) else []
        return any(name in places and not _singled_out(path, name, wanted) for name in names)

    return list(filter(is_protected, paths))


def _singled_out(path: str, name: str, wanted: Eval) -> bool:
    """`bench/**` allows the folder `bench` on purpose. `**` would allow it under any other name too."""
    renamed = posixpath.join(posixpath.dirname(name), "\x01") + path.removeprefix(name)
    return in_paths(path, wanted) and not in_paths(renamed, wanted)


def allowed(paths: Sequence[str], wanted: Eval) -> list[str]:
    named = set(eval_files(paths, wanted))
    return [path for path in paths if path not in named and in_paths(path, wanted)]


def forbidden_edits(edited: Sequence[str], wanted: Eval) -> list[Problem]:
    named = set(eval_files(edited, wanted))
    found = {
        "improve.eval_edited": [path for path in edited if path in named],
        "improve.outside_paths": [path for path in edited if not (path in named or in_paths(path, wanted))],
    }
    return [Problem(code=code, facts={"paths": paths[:10]}) for code, paths in found.items() if paths]


def class_of(edited: Sequence[str]) -> ChangeClass:
    """Code must behave as before. Prose and prompts have no behaviour that a test could hold them to."""
    if all(map(is_manual, edited)):
        return "docs"
    words_only = all(not is_code(path) and (is_docs(path) or matches(path, PROMPTS)) for path in edited)
    return "chore" if words_only else "refactor"


def eval_asked_for(text: str, evals: Mapping[str, Eval]) -> str | None:
    """The eval that a request to improve something names. Of several, the one with the longest name."""
    if not IMPROVING.search(text):
        return None
    said = _spaced(text)
    found = [
        (len(word), name)
        for name, each in evals.items()
        for word in map(_spaced, (name, *each.aliases))
        if word and re.search(rf"(?<![a-z0-9]){re.escape(word)}(?![a-z0-9])", said)
    ]
    return max(found)[1] if found else None


def _spaced(text: str) -> str:
    return re.sub(r"[\s_-]+", " ", text.casefold()).strip()
