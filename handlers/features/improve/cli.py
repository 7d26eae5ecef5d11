"""`octo-code improve`."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter
from pydantic import ValidationError

from bot.config import ConfigError, Repo
from bot.config.model import Eval
from handlers.cli.ask import print_answer
from handlers.cli.options import (
    Commands,
    ConfigFile,
    Json,
    NoSandbox,
    find_repo,
    load_startup,
    only_given,
    print_json,
    show_progress,
)
from handlers.cli.records import open_records
from handlers.features.improve.eval import evaluate

if TYPE_CHECKING:
    from handlers.terminal import Answer


def improve(
    name: str | None = None,
    /,
    *,
    repo: str = ".",
    score: str | None = None,
    path: Commands = None,
    lower_is_better: Annotated[bool | None, Parameter(negative=())] = None,
    gate: Commands = None,
    setup: Commands = None,
    cycles: int | None = None,
    candidates: int | None = None,
    evaluations: int | None = None,
    base: str | None = None,
    events: str | None = None,
    no_sandbox: NoSandbox = False,
    config: ConfigFile = None,
    json: Json = False,
) -> int:
    """Improve a score in cycles, and push the gains that hold. Exit 0 only if there are some.

    Args:
        name: One of the repo's evals in the config, or a name for the one that --score gives.
        repo: A folder, a git URL or a repo from the config. With --score, no config is needed.
        score: A command that prints the score as its last number.
        path: A glob of paths that may change. Default: all but the files that the score command names.
        lower_is_better: A lower score is the better one.
        gate: A command that must pass; give it again for more. Default: the repo's usual test command.
        setup: A command that installs the dependencies. Default: the usual one for the repo's lock file.
        cycles: At most this many. Default: 3.
        candidates: How many work at once in a cycle. Default: 2.
        evaluations: At most this many commits are judged. Default: 20.
        base: The branch to start from. Default: the remote's default branch.
        events: Start nothing, and print the events.jsonl of this task, such as T42.
    """
    if events:
        return _print_events(events, config)
    from handlers.terminal import open_terminal

    startup = load_startup(config, optional=True, repo=repo, no_sandbox=no_sandbox)
    given = {"score": score, "paths": path, "lower_is_better": lower_is_better}
    caps = {"cycles": cycles, "candidates": candidates, "evaluations": evaluations}

    async def converse() -> "Answer | None":
        repo_name, found = await find_repo(startup, repo, gates=gate, setup=setup, base=base)
        try:
            chosen, found = choose_eval(found, name, given | caps)
        except ConfigError as error:
            show_progress(str(error))
            return None
        async with open_terminal(startup, show_progress) as terminal:
            return await terminal.start(f"Improve the eval {chosen}", (repo_name, found))

    answer = asyncio.run(converse())
    return print_answer(answer, json) if answer else 2


def choose_eval(repo: Repo, name: str | None, options: dict[str, Any]) -> tuple[str, Repo]:
    """The eval's name, and the repo with that eval alone, the options laid over it."""
    given = only_given(options)
    known = [key for key, each in repo.evals.items() if name in (key, *each.aliases)]
    if not (name or "score" in given) and len(repo.evals) == 1:
        known = list(repo.evals)
    if not (known or "score" in given):
        others = f", or name one of: {', '.join(repo.evals)}" if repo.evals else ""
        raise ConfigError(f"Say what to improve. Give --score a command that prints a number{others}.")
    chosen = known[0] if known else "-".join((name or "score").split())
    settings = (repo.evals[chosen] if known else Eval(score="true")).model_dump() | given
    try:
        return chosen, Repo.model_validate(repo.model_dump() | {"evals": {chosen: settings}})
    except ValidationError as error:
        first = error.errors()[0]
        raise ConfigError(f"{first['loc'][-1]}: {first['msg'].removeprefix('Value error, ')}") from None


def _print_events(task_id: str, config: Path | None) -> int:
    from bot.app.records import find_task
    from bot.store.progress import events_of
    from bot.store.tasks import runs_of

    with open_records(config) as session:
        task = find_task(session, task_id)
        for run in runs_of(session, task.id):
            for event in events_of(session, run.id):
                kind = event.kind.removeprefix("improve.").replace("friction_", "friction.")
                facts = {name: value for name, value in event.facts.items() if name != "aside"}
                print_json({**facts, "event": kind, "at": event.at, "task": task.name, "run": run.id})
    return 0


COMMANDS = [("improve", improve), ("eval", evaluate)]
