"""`contract init`, `check`, `run` and `export`."""

import asyncio
import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import App, Parameter

from bot.domain.problems import Problem, Stop
from handlers.cli.ask import NO_RUN, NO_RUN_FIGURES, print_answer
from handlers.cli.options import (
    Commands,
    ConfigFile,
    Json,
    NoSandbox,
    checkout_around,
    choose_config,
    find_repo,
    load_startup,
    print_json,
    printable,
    show_progress,
)
from handlers.cli.records import TaskId, open_records

if TYPE_CHECKING:
    from handlers.terminal import Answer

Folder = Annotated[Path, Parameter(name="DIR", help="The contract's folder.")]

contract = App(name="contract", help="Long work as files: a goal, criteria, subtasks and their evidence.")


@contract.command
def init(
    folder: Folder,
    /,
    *,
    goal: str = "",
    criterion: Commands = None,
    constraint: Commands = None,
    non_goal: Commands = None,
    gate: Commands = None,
    config: ConfigFile = None,
) -> int:
    """Start a contract, or add criteria to one. Exit 1 if a criterion has no command.

    Args:
        goal: What the work is for.
        criterion: 'TEXT::COMMAND', where the command fails until the text is true. Give it again for more.
        constraint: Something that the work must respect.
        non_goal: Something to leave alone.
        gate: A command that the whole change must pass, such as the test suite.
    """
    from bot.change.contract.folder import read_terms
    from bot.change.contract.scaffolding import parse_criterion, scaffold
    from bot.change.contract.terms import Terms

    wanted = Terms(
        goal=" ".join(goal.split()),
        criteria=[parse_criterion(each) for each in criterion or []],
        subtasks=[],
        constraints=constraint or [],
        non_goals=non_goal or [],
    )
    with _using(folder):
        extended = (folder / "SPEC.md").exists()
        gaps = scaffold(folder, choose_config(config, optional=True)[0], wanted, gate or [])
        if extended and (constraint or non_goal or wanted.goal not in ("", read_terms(folder).goal)):
            show_progress(
                "The goal, constraints and non-goals stay as they are. To change them, edit SPEC.md."
            )
    if gaps:
        print(f"FailedSpecGap: {folder} is written, but can't be run yet.")
        _list(gaps)
    else:
        print(f"{'Extended' if extended else 'Wrote'} {folder}. Next: octo-code contract run {folder}")
    return 1 if gaps else 0


@contract.command
def check(folder: Folder, /, *, json: Json = False) -> int:
    """Validate a contract. It runs nothing and changes nothing."""
    from bot.change.contract.folder import faults, read_terms

    with _using(folder):
        found = faults(folder)
        terms = None if found else read_terms(folder)
    if json:
        problems = [each.text() for each in found]
        print_json({"valid": not found, "problems": problems, "terms": terms and terms.model_dump()})
    elif terms:
        print(printable(f"Valid: {terms.goal}"))
        for number, each in enumerate(terms.criteria, 1):
            served = ", ".join(one.id for one in terms.serving(number))
            print(printable(f"{number}. {each.text} ({served}): {terms.check_of(number)}"))
    else:
        _list(found)
    return 1 if found else 0


@contract.command
def run(
    folder: Folder,
    /,
    *,
    repo: str | None = None,
    gate: Commands = None,
    setup: Commands = None,
    allow_host: Commands = None,
    base: str | None = None,
    no_sandbox: NoSandbox = False,
    config: ConfigFile = None,
    json: Json = False,
) -> int:
    """Carry out a contract, or go on with it, and keep its files current. Exit 0 only if it succeeds.

    Args:
        repo: A folder, a git URL or a repo from the config. Default: the repo that DIR is in, or else ".".
        gate: A command that must pass. Default: those given to `init`, or the repo's usual test command.
        setup: A command that installs the dependencies. Default: the usual one for the repo's lock file.
        allow_host: A host that the engine and the gates may reach, besides those that set-up used.
        base: The branch to start from. Default: the remote's default branch.
    """
    from bot.change.contract.files import TERMINAL_STATE
    from bot.change.contract.folder import faults, note_gaps, read_checks, read_terms
    from bot.change.contract.terms import spec_gap
    from handlers.terminal import Answer, open_terminal

    folder = folder.resolve()
    with _using(folder):
        if (folder / TERMINAL_STATE).exists():
            return print_answer(Answer(str(Stop("contract.ended", path=str(folder / TERMINAL_STATE)))), json)
        if found := faults(folder):
            if (folder / ".loop").is_dir():
                note_gaps(folder, found)
            told = f"FailedSpecGap. {spec_gap(found)}"
            gap = {**NO_RUN, **NO_RUN_FIGURES, "outcome": "FailedSpecGap", "message": told}
            return print_answer(Answer(told, gap), json)
        terms, gates = read_terms(folder), gate or read_checks(folder)["gates"] or None
    place = repo or str(checkout_around(folder) or ".")
    startup = load_startup(config, optional=True, repo=place, no_sandbox=no_sandbox)

    async def carry_out() -> "Answer":
        own_repo = await find_repo(
            startup, place, gates=gates, setup=setup, base=base, allow_hosts=allow_host
        )
        async with open_terminal(startup, show_progress) as terminal:
            return await terminal.run_contract(folder, terms, own_repo)

    return print_answer(asyncio.run(carry_out()), json)


@contract.command
def export(task_id: TaskId, folder: Folder, /, *, config: ConfigFile = None) -> None:
    """Write any task's contract, as it stands, to a new folder or over an earlier export of it."""
    from bot.app.records import find_task
    from bot.change.contract.folder import export as write_export
    from bot.change.contract.records import contract_of

    with open_records(config) as session:
        task = find_task(session, task_id)
        found = contract_of(session, choose_config(config, optional=True)[0], task)
    with _using(folder):
        write_export(folder, found, task.created_at)
    print(f"Wrote the contract of {found.state.task} to {folder}. Start at AGENTS.md.")


@contextlib.contextmanager
def _using(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Stop("contract.unwritable", folder=str(folder), why=error.strerror) from None


def _list(problems: list[Problem]) -> None:
    for each in problems:
        print(printable(f"- {each.text()}"))
