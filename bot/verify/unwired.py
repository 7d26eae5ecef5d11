"""New functions and classes that nothing but tests refers to."""

import asyncio
import re
from collections import Counter

from bot.verify.change import Change, File, grep
from bot.verify.languages.interface import Definition
from bot.verify.paths import is_docs, is_octospec, is_test, matches
from bot.verify.syntax import words
from bot.workspace.git import Git

INDEXES = ["**/{index.*,__init__.py,lib.rs}"]
CALLED_BY_THE_LANGUAGE = re.compile(r"main|init|constructor|default|__\w+__")


async def find_unwired(git: Git, change: Change) -> list[str]:
    new = Counter(
        each.name
        for file in change.code
        for key, each in file.new.outline.definitions.items()
        if key not in file.old_definitions and _needs_a_caller(file, each)
    )
    if not new:
        return []
    changed = {file.path: file for file in change.having("source")}
    used = (word for file in changed.values() for token in file.new.code for word in words(token))
    uses = await asyncio.to_thread(Counter, used)
    for path, line in await grep(git, change.head, *new):
        if path not in changed and not (is_test(path) or is_docs(path) or is_octospec(path)):
            uses.update(words(line))
    stems = {re.sub(r".*/|\.\w+$", "", path): file for path, file in changed.items()}
    for path, line in await grep(git, change.head, *stems):
        if matches(path, INDEXES) and re.search(r"export \*|import \*|::\*|pub mod", line):
            for file in (stems[stem] for stem in stems.keys() & set(re.findall(r"[\w-]+", line))):
                uses.update(each.name for each in file.new.outline.definitions.values())
    return sorted(name for name, definitions in new.items() if uses[name] <= definitions)


def _needs_a_caller(file: File, definition: Definition) -> bool:
    name = definition.name
    if definition.kind == "value" or definition.implicit or CALLED_BY_THE_LANGUAGE.fullmatch(name):
        return False
    return name.isidentifier() and not matches(file.path, INDEXES)
