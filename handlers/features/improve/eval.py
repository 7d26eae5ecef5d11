"""`octo-code eval`: KEEP or DISCARD for a branch of a local repo, with no model and no database."""

import asyncio
import signal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from bot.config import Config, ConfigError
from bot.config.model import Eval
from bot.domain.problems import Stop
from handlers.cli.options import (
    Commands,
    ConfigFile,
    Json,
    NoSandbox,
    choose_config,
    print_json,
    printable,
    show_progress,
)
from handlers.cli.verify import open_local

if TYPE_CHECKING:
    from bot.features.improve.scores import Judgement

LowerIsBetter = Annotated[bool, Parameter(negative=(), help="A lower score is the better one.")]
ERROR = 2


def evaluate(
    *,
    repo: Path = Path(),
    base: str,
    head: str = "HEAD",
    score: str,
    lower_is_better: LowerIsBetter = False,
    path: Commands = None,
    gate: Commands = None,
    setup: Commands = None,
    no_sandbox: NoSandbox = False,
    config: ConfigFile = None,
    json: Json = False,
) -> int:
    """Judge a branch by a score. Exit 0 for KEEP, 1 for DISCARD, 2 for an error.

    Args:
        repo: The repo's folder. Only its commits are read, and nothing in it is touched.
        base: The branch or commit to beat, from where the two part. The eval is taken from it.
        head: The branch or commit with the change.
        score: A command that prints the score as its last number on stdout.
        path: A glob of paths that may change. Default: all but what the score command names.
        gate: A command that must pass; give it again for more. Default: the base's own, if it has any.
        setup: A command that installs the dependencies. Default: the usual one for the repo's lock file.
    """
    from bot.verify.local import UnknownPlace
    from bot.workspace.git import GitError

    try:
        if not all(each.strip() for each in (score, *(gate or ()), *(path or ()))):
            raise ConfigError("--score, --gate or --path is empty. Give it a value, or leave it out.")
        wanted = Eval.model_construct(score=score, lower_is_better=lower_is_better, paths=path or [])
        settings, file = choose_config(config, optional=True, repo=repo, no_sandbox=no_sandbox)
        given = {"gates": gate, "setup": setup}
        judgement, gates = asyncio.run(_judge(repo, base, head, wanted, given, settings, file))
    except (UnknownPlace, ConfigError, Stop, GitError, OSError) as error:
        show_progress(str(error))
        if json:
            print_json({"verdict": None, "error": str(error)})
        return ERROR
    except asyncio.CancelledError:
        return 128 + signal.SIGTERM
    if json:
        print_json(_as_json(judgement) | {"gates": gates})
    else:
        ungated = "" if gates else "\nNo gate was run. Name one with --gate."
        print(printable(f"{judgement.verdict}: {judgement.why()}{ungated}"))
    return 0 if judgement.verdict == "KEEP" else 1


async def _judge(
    folder: Path,
    base: str,
    head: str,
    wanted: Eval,
    given: dict[str, list[str] | None],
    config: Config,
    config_path: Path | None,
) -> tuple["Judgement", list[str]]:
    from bot.features.improve.steps.gate import Gate

    opening = open_local(folder, base, head, given, config, config_path, needs_gates=False)
    async with opening as (workspace, commit, policy):
        return await Gate(workspace, wanted, policy).judge(workspace.base, commit), policy.gates


def _as_json(judgement: "Judgement") -> dict[str, Any]:
    runs = judgement.comparison
    return {
        "verdict": judgement.verdict,
        **{name: runs and getattr(runs, name) for name in ("before", "after", "gain", "noise")},
        "runs": runs and {"base": runs.base, "head": runs.head},
        "reasons": [
            {"code": each.code.removeprefix("improve."), "text": each.text()} for each in judgement.against
        ],
    }
