"""What a contract asks for, and what the bot itself can see to be wrong with it."""

import graphlib
import re
from collections import Counter
from pathlib import PurePosixPath

from pydantic import BaseModel

from bot.domain.plan import Criterion, Subtask
from bot.domain.problems import Problem, Stop

MAX_SUBTASKS = 30
MAX_REPAIRS = 2
ALWAYS_PASS = ("", "true", ":", "echo", "printf", "exit", "sleep", "pwd", "date")
# At the end of a pipe, these hide the status of what came before.
FILTERS = ("cat", "tee", "head", "tail", "wc", "sort")


class Terms(BaseModel):
    goal: str
    criteria: list[Criterion]  # `check` is a command, or empty where only the subtasks have one
    subtasks: list[Subtask]
    constraints: list[str] = []
    non_goals: list[str] = []

    def serving(self, number: int) -> list[Subtask]:
        return [each for each in self.subtasks if number in each.criteria]

    def check_of(self, number: int) -> str:
        served = [each.verify for each in self.serving(number)]
        return self.criteria[number - 1].check or all_of(served)

    @property
    def checks(self) -> list[Subtask]:
        """List what the finished change must pass: the subtasks, and each criterion's own command."""
        run = {each.verify for each in self.subtasks}
        return self.subtasks + [
            Subtask(id=f"criterion {number}", title=each.text, criterion_ref=number, verify=each.check)
            for number, each in enumerate(self.criteria, 1)
            if each.check and each.check not in run
        ]


def all_of(commands: list[str]) -> str:
    """Join commands into one that passes if each of them does."""
    distinct = list(dict.fromkeys(filter(None, commands)))
    return distinct[0] if len(distinct) == 1 else " && ".join(f"( {each} )" for each in distinct)


def flaws(terms: Terms) -> list[Problem]:
    if not terms.criteria:
        return [_flaw("no_criteria")]
    if len(terms.subtasks) > MAX_SUBTASKS:
        return [_flaw("too_many", count=len(terms.subtasks), limit=MAX_SUBTASKS)]
    found, unchecked = [], set()
    for number, criterion in enumerate(terms.criteria, 1):
        if not terms.check_of(number):
            unchecked.add(number)
            found.append(_flaw("no_check", number=number, text=criterion.text))
        elif not terms.serving(number):
            found.append(_flaw("unserved", number=number, text=criterion.text))
    ids, numbers = Counter(each.id for each in terms.subtasks), range(1, len(terms.criteria) + 1)
    found += [_flaw("same_id", id=name) for name, count in ids.items() if count > 1 or not name]
    for each in terms.checks:
        if not each.criteria or set(each.criteria) - set(numbers):
            found.append(_flaw("unknown_criterion", id=each.id, count=len(numbers)))
        found += [_flaw("unknown_subtask", id=each.id, other=on) for on in each.depends_on if on not in ids]
        if not each.verify and not unchecked.intersection(each.criteria):
            found.append(_flaw("no_command", id=each.id))
        elif each.verify and cannot_fail(each.verify):
            found.append(_flaw("cannot_fail", id=each.id, command=each.verify))
    try:
        graphlib.TopologicalSorter({each.id: each.depends_on for each in terms.subtasks}).prepare()
    except graphlib.CycleError as cycle:
        found.append(_flaw("cycle", ids=cycle.args[1]))
    return found


def spec_gap(found: list[Problem]) -> Stop:
    missing = {language: [each.text(language) for each in found] for language in ("en", "zh")}
    return Stop("contract.spec_gap", missing=missing)


def cannot_fail(command: str) -> bool:
    """Whether its exit status is plainly 0 whatever the repo holds. In doubt, it can fail."""
    if wrapped := re.fullmatch(r"""\s*(?:ba)?sh -c (["']?)((?:(?!\1).)*|\w+)\1\s*""", command):
        return cannot_fail(wrapped[2])
    bare = re.sub(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|\$\([^()]*\)|`[^`]*`""", "_", command)
    bare = re.sub(r"(?:^|\s)#.*|\d*>&\d", "", bare)
    bare = re.sub(r"\(([^();|&]*)\)", r"\1", bare).strip("; \n")
    if re.search(r"[({]|<<|\b(?:set|exec|if|for|while|until|case)\s|\bexit\b(?!\s+0\b)", bare):
        return False
    if bare.endswith("&"):
        return True
    if re.search(r"\bexit\s+0\s*[;\n]", bare):
        return False
    first, *rest = re.split(r"(&&|\|\|)", re.split(r"[;\n]", bare)[-1])
    passes = _always_passes(first)
    for joint, pipeline in zip(rest[::2], rest[1::2], strict=True):
        passes = (all if joint == "&&" else any)([passes, _always_passes(pipeline)])
    return passes


def _always_passes(pipeline: str) -> bool:
    *before, last = pipeline.split("|")
    program = PurePosixPath(next(iter(last.split()), ""))
    name = program.name if program.is_absolute() or not program.name else last.split()[0]
    return name in ALWAYS_PASS or (bool(before) and name in FILTERS and not pipeline.strip().startswith("!"))


def _flaw(name: str, /, **facts: object) -> Problem:
    return Problem(code=f"contract.{name}", facts=facts)
