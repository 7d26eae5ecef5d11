"""`ask` and `demo`."""

import asyncio
import logging
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

from handlers.cli.doctor import doctor
from handlers.cli.options import (
    Commands,
    ConfigFile,
    Json,
    NoSandbox,
    find_repo,
    load_startup,
    print_json,
    printable,
    show_progress,
)

if TYPE_CHECKING:
    from handlers.terminal import Answer

NO_RUN = {"id": None, "outcome": None, "repo": None, "branch": None, "commit": None, "pr_url": None}
NO_RUN_FIGURES = {"cost_usd": 0, "gates": [], "verdict": None, "rounds": 0}


def ask(
    text: str,
    /,
    *more: Annotated[str, Parameter(show=False)],
    repo: str | None = None,
    gate: Commands = None,
    setup: Commands = None,
    allow_host: Commands = None,
    base: str | None = None,
    no_sandbox: NoSandbox = False,
    config: ConfigFile = None,
    json: Json = False,
) -> int:
    """Carry out one request, with live progress. Exit 0 only if it succeeds.

    Args:
        text: What you would type in chat, such as "add a --quiet flag" or "retry T3".
        repo: A folder, a git URL or a repo from the config. With it, no config is needed.
        gate: A command that must pass; give it again for more. Default: what the repo's CI and files say.
        setup: A command that installs the dependencies. Default: what the repo's files call for.
        allow_host: A host that the engine and the gates may reach, besides those that set-up used.
        base: The branch to start from. Default: the remote's default branch.
    """
    from handlers.terminal import open_terminal

    if not text.strip() or ((gate or setup or base or allow_host) and not repo):
        show_progress(
            "Those options need --repo." if text.strip() else 'Say what to do: octo-code ask "fix …"'
        )
        return 2
    startup = load_startup(config, optional=True, repo=repo, no_sandbox=no_sandbox)

    async def converse() -> "Answer":
        given = {"gates": gate, "setup": setup, "base": base, "allow_hosts": allow_host}
        own_repo = await find_repo(startup, repo, **given) if repo else None
        async with open_terminal(startup, show_progress) as terminal:
            return await terminal.ask(" ".join([text, *more]), own_repo)

    answer = asyncio.run(converse())
    if answer.wants_doctor:
        return doctor(repo=repo, no_sandbox=no_sandbox, config=config, json=json)
    return print_answer(answer, json)


def demo(
    *,
    story: Annotated[
        str, Parameter(help="Which one to play. Each ends with a list of the others.")
    ] = "feature",
    keep: Annotated[
        Path | None, Parameter(help="Work in this new folder and leave it, to look around.")
    ] = None,
    console: Annotated[
        bool, Parameter(negative=(), help="Serve the console in place of a story, and print a sign-in link.")
    ] = False,
    port: Annotated[
        int,
        Parameter(validator=validators.Number(gte=0, lte=65535), help="The console's. 0 takes a free one."),
    ] = 0,
    json: Json = False,
) -> int:
    """Go the whole way on a sample repo, with a scripted model. Needs no account."""
    from bot.config.logs import configure_logs
    from handlers.demo.play import play
    from handlers.demo.stories import STORIES

    if story not in STORIES:
        show_progress(f"There is no such story. Give --story one of these: {', '.join(STORIES)}.")
        return 2
    if keep and keep.exists() and (keep.is_file() or any(keep.iterdir())):
        show_progress(f"{keep} is in use. Name a new or empty folder.")
        return 2
    configure_logs(logging.WARNING)
    if console:
        from handlers.demo.console import serve_demo

        is_chinese = os.environ.get("LANG", "").startswith("zh")
        asyncio.run(serve_demo(keep, port, "zh" if is_chinese else "en", show_progress))
        return 0
    return print_answer(asyncio.run(play(story, keep, show_progress)), json)


def print_answer(answer: "Answer", json: bool) -> int:
    if json:
        print_json(answer.run or {**NO_RUN, **NO_RUN_FIGURES, "message": answer.text})
    else:
        print(("\n" if answer.run else "") + printable(answer.text))
    return 0 if answer.is_done or (answer.run and answer.run["outcome"] == "Succeeded") else 1
