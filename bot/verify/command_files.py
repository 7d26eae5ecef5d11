"""Which files a shell command names, and which of them it runs."""

import contextlib
import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator
from itertools import pairwise

from bot.verify.paths import is_code

# These name their file by being run.
RECIPES = {
    "make": ["Makefile", "makefile", "GNUmakefile"],
    "just": ["justfile", "Justfile"],
    **{runner: ["package.json"] for runner in ("npm", "pnpm", "yarn")},
}
SHELL = re.compile(r"(?:ba|da|k|z)?sh")
TOOLS = ("go", "deno", "bun", "uv", "poetry", "pipenv", "pdm", "hatch", "bundle")
# These run the word that follows them.
RUNNER = re.compile(
    rf"{SHELL.pattern}|{'|'.join(TOOLS)}|(?:python|pypy)[\d.]*|node|tsx|ts-node|ruby|perl|php|lua|Rscript|java"
    r"|pytest|cProfile|bats|npx|source|\.|env|exec|time|timeout|nice|xargs|if|then|else|do|while|until|!|\{"
)
WORD = re.compile(r"""[^\s'"`;&|<>()=:,]+""")


def named_files(command: str) -> set[str]:
    """Every path that the command's words could stand for."""
    bare = WORD.findall(command)
    words = {*bare, *_tokens(command)}
    words |= {name for flag, word in pairwise(bare) if flag == "-m" for name in _module(word)}
    words |= {name for word in bare for name in RECIPES.get(word, [])}
    return _placed(words, command)


def run_files(command: str) -> set[str]:
    """List the paths that the command runs as a program or a script, and doesn't just read."""
    return _placed(_run_words(command), command)


def working_folders(command: str) -> list[str]:
    return [
        posixpath.normpath(word) for flag, word in pairwise(WORD.findall(command)) if flag in ("cd", "-C")
    ]


def _run_words(command: str) -> Iterator[str]:
    expected, program = True, ""
    for before, word in pairwise(["", *_tokens(command)]):
        for inner in re.findall(r"\$\(([^()]*)\)", word):
            yield from _run_words(inner)
        if re.fullmatch(r"[;&|()]+", word):
            expected, program = True, ""
        elif not expected or before.startswith(">") or re.match(r"[-<>]|\w+=|[\d.]*\d[smh]?$", word):
            continue
        elif SHELL.fullmatch(program) and re.fullmatch(r"-[a-z]*c", before):
            yield from _run_words(word)
            expected = False
        elif not (before in TOOLS and word in ("run", "test", "exec")):
            yield from _module(word) if before == "-m" else [word, *RECIPES.get(word, [])]
            # After an option it may be that option's value, with the script still to come.
            value = before.startswith("-") and before not in ("-m", "-c") and not is_code(word)
            program = program if value else posixpath.basename(word)
            expected = value or bool(RUNNER.fullmatch(program))


def _tokens(command: str) -> list[str]:
    lexer = shlex.shlex(
        re.sub("[\n`]", ";", command.replace("\\\n", " ")), posix=True, punctuation_chars=True
    )
    lexer.whitespace_split, lexer.commenters = True, ""
    with contextlib.suppress(ValueError):  # the shell will tell of an open quote
        return list(lexer)
    return command.split()


def _module(name: str) -> list[str]:
    stem = name.replace(".", "/")
    return [f"{stem}.py", f"{stem}/__main__.py"]


def _placed(words: Iterable[str], command: str) -> set[str]:
    paths = {re.sub(r"^\$\{?PWD\}?/|/\.\.\.$", "", word) for word in words}
    folders = ["", *working_folders(command)]
    return {posixpath.normpath(posixpath.join(folder, path)) for folder in folders for path in paths}


def is_run(path: str, run: set[str]) -> bool:
    """Whether the command runs this file, as `node bench` runs bench.js."""
    return path in run or (is_code(path) and posixpath.splitext(path)[0] in run)
