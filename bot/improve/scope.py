"""Which files a candidate may edit, and which eval a request means."""

import contextlib
import posixpath
import re
import shlex
from collections.abc import Mapping, Sequence
from itertools import pairwise

from bot.config.model import Eval
from bot.problems import Problem
from bot.verify.paths import is_code, is_docs, is_manual, matches
from bot.verify.verdict import ChangeClass

# These name their file by being run.
RECIPES = {
    "make": ["Makefile", "makefile", "GNUmakefile"],
    "just": ["justfile", "Justfile"],
    **{runner: ["package.json"] for runner in ("npm", "pnpm", "yarn")},
}
PROMPTS = ["**/{prompt,prompts,skill,skills}/**", "**/*prompt*"]
IMPROVING = re.compile(
    r"\b(?:improve|optimi[sz]e|reduce|speed\s+(?:\S+\s+){0,4}up)\b|优化|改进|改善|提升|加快|加速|降低|减少",
    re.ASCII | re.IGNORECASE,
)


def named_files(command: str) -> set[str]:
    """Every path that the command's words could stand for."""
    bare = re.findall(r"""[^\s'"`;&|<>()=:,]+""", command)
    words = set(bare)
    with contextlib.suppress(ValueError):  # the shell will tell of an open quote
        words |= set(shlex.split(command))
    folders = ["", *(word for flag, word in pairwise(bare) if flag in ("cd", "-C"))]
    for module in (word.replace(".", "/") for flag, word in pairwise(bare) if flag == "-m"):
        words |= {f"{module}.py", f"{module}/__main__.py"}
    words |= {name for word in bare for name in RECIPES.get(word, [])}
    words = {re.sub(r"^\$\{?PWD\}?/", "", word) for word in words}
    return {posixpath.normpath(posixpath.join(folder, word)) for folder in folders for word in words}


def in_paths(path: str, wanted: Eval) -> bool:
    """A bare folder name stands for all that is in it, and no paths for the whole repo."""
    names = [posixpath.normpath(pattern).strip("/") for pattern in wanted.paths] or ["."]
    return "." in names or matches(path, [*names, *(f"{name}/**" for name in names)])


def allowed(paths: Sequence[str], wanted: Eval) -> list[str]:
    named = named_files(wanted.score)
    return [path for path in paths if path not in named and in_paths(path, wanted)]


def trespasses(edited: Sequence[str], wanted: Eval) -> list[Problem]:
    named = named_files(wanted.score)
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
