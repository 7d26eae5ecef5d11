"""`octo-code verify`: judge a branch of a local repo, with no model and no database."""

import asyncio
import contextlib
import logging
import signal
import sys
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

import prompts
from bot.config import Config, ConfigError, Repo, data_dir
from bot.domain.problems import Stop
from bot.domain.verdict import ChangeClass, Finding, GateResult, Verification
from handlers.cli.options import (
    Commands,
    ConfigFile,
    Json,
    NoSandbox,
    choose_config,
    only_given,
    print_json,
    printable,
    show_progress,
)
from prompts.output import cause_of

if TYPE_CHECKING:
    from bot.environment.model import Project
    from bot.verify.policy import Policy
    from bot.workspace.workspace import Workspace

MEANINGS = {
    "proven": "its tests fail without the change and pass with it",
    "passed": "the gates pass and the diff fits its class",
    "unproven": "nothing shows that it does what it should",
    "failed": "the change breaks a gate",
    "unsafe": "it must not be pushed",
}
SHOWN = 10


def verify(
    *,
    repo: Path = Path(),
    base: str,
    head: str = "HEAD",
    gate: Commands = None,
    change_class: Annotated[ChangeClass, Parameter(name="--class")] = "behavior",
    setup: Commands = None,
    protect: Commands = None,
    junit: Commands = None,
    no_sandbox: NoSandbox = False,
    config: ConfigFile = None,
    json: Json = False,
) -> int:
    """Judge a branch: do its tests prove it, and did it weaken any check? Exit 0 only if it is accepted.

    Args:
        repo: The repo's folder. Only its commits are read, and nothing in it is touched.
        base: The branch or commit that the change is for. It is judged from where the two part.
        head: The branch or commit with the change.
        gate: A command that must pass; give it again for more. Default: the base's own.
        change_class: What kind of change it claims to be. Only `behavior` needs proof.
        setup: A command that installs the dependencies. Default: what the repo's files call for.
        protect: A glob of paths that no commit may edit.
        junit: A JUnit file that a gate writes, for a test runner that isn't known.
    """
    from bot.verify.local import UnknownPlace
    from bot.workspace.git import GitError

    if any(not command.strip() for command in gate or ()):
        show_progress("--gate is empty. Give it a command, such as --gate 'make test'.")
        return 2
    given = {"gates": gate, "setup": setup, "protected": protect, "junit": junit}
    try:
        settings, path = choose_config(config, optional=True, repo=repo, no_sandbox=no_sandbox)
        result = asyncio.run(_judge(repo, base, head, change_class, given, settings, path))
    except (UnknownPlace, ConfigError) as error:
        show_progress(str(error))
        return 2
    except Stop as stop:
        if stop.problem.code != "no_gates":
            raise
        show_progress("Found no test command in this repo. Name one with --gate, such as --gate 'make test'.")
        return 2
    except GitError as error:
        show_progress(f"Git could not read {repo}: {error}\nIf it is a partial clone, try a full one.")
        return 1
    except asyncio.CancelledError:
        return 128 + signal.SIGTERM
    if json:
        print_json(_as_json(result))
    else:
        print(printable("\n".join(_report(result))))
    return 0 if result.accepted else 1


async def _judge(
    folder: Path,
    base: str,
    head: str,
    change_class: ChangeClass,
    given: dict[str, list[str] | None],
    config: Config,
    config_path: Path | None,
) -> Verification:
    from bot.verify import verifier

    async with open_local(folder, base, head, given, config, config_path) as (workspace, commit, policy):
        return await verifier.verify(
            workspace, commit, policy.model_copy(update={"change_class": change_class})
        )


@contextlib.asynccontextmanager
async def open_local(
    folder: Path,
    base: str,
    head: str,
    given: dict[str, list[str] | None],
    config: Config,
    config_path: Path | None,
    *,
    needs_gates: bool = True,
) -> AsyncIterator[tuple["Workspace", str, "Policy"]]:
    """Open a workspace on the base, and yield it with the head's commit and the policy to judge by."""
    from bot.config.logs import configure_logs
    from bot.environment.preparation import prepare
    from bot.environment.provisioning import provision
    from bot.environment.sources import Sources
    from bot.verify.local import find_commits, local_workspace
    from bot.verify.policy import policy_for
    from bot.workspace.mirror import remote_of
    from bot.workspace.sandbox import Sandbox

    configure_logs(logging.WARNING)
    # Being told to stop cleans up too, as Ctrl-C does.
    if task := asyncio.current_task():
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
    commits = await find_commits(folder, base, head)
    url = await remote_of(str(commits.git_folder))
    # Unchecked: a clone's origin may hold a login, and nothing is fetched from it but submodules.
    repo = next((each for each in config.repos.values() if each.url == url), Repo.model_construct(url=url))
    repo = repo.model_copy(update=only_given(given))
    sandbox = Sandbox.configured(config, data_dir(), config_path)
    await sandbox.check()
    async with local_workspace(commits, repo, sandbox, data_dir() / "setups") as workspace:
        sources = Sources.of(repo, workspace.mirror, commits.base, sandbox, workspace.caches)
        environment = await sources.environment()
        paths = await workspace.git.changed(commits.base, commits.head)
        if needs_gates or environment.gated:
            prepared = await prepare(
                workspace,
                environment,
                sources.records,
                config.limits,
                paths=paths,
                again=True,
                on_work=_announce,
            )
            yield prepared.workspace, commits.head, prepared.policy(paths)
        else:
            workspace.runtime, _ = await provision(sandbox.tools, environment)
            yield workspace, commits.head, policy_for(repo, config.limits, [])


def _announce(project: "Project") -> None:
    if sys.stderr.isatty():
        show_progress(prompts.say("environment.trying", "en", project=project.name))


def _as_json(result: Verification) -> dict[str, Any]:
    def told(findings: list[Finding]) -> list[dict[str, Any]]:
        return [{"code": each.code, "subjects": each.subjects, "text": each.text()} for each in findings]

    return {
        "verdict": result.verdict,
        "accepted": result.accepted,
        "class": result.change_class,
        "flags": told(result.flags),
        "reasons": told(result.reasons),
        "notes": told(result.notes),
        "gates": [gate.summary() for gate in result.gates],
        **result.model_dump(include={"commit", "checks", "proving", "passing", "unwired", "executed"}),
    }


def _report(result: Verification) -> Iterator[str]:
    is_flagged = result.flags and result.verdict in ("proven", "passed")
    caveat = ", but it is flagged and so not accepted" if is_flagged else ""
    yield f"{result.verdict}: {MEANINGS[result.verdict]}{caveat}"
    yield f"Commit {result.commit[:7]}, class {result.change_class}."
    sections = {
        "Why": [each.text() for each in result.reasons],
        "Flags": [each.text() for each in result.flags],
        "Gates": [line for gate in result.gates for line in _gate_lines(gate)],
        "Fail without the change": _some(result.proving),
        "Used only by tests": _some(result.unwired),
        "For the reviewer": [each.text() for each in result.notes],
    }
    for title, lines in sections.items():
        if lines:
            yield f"\n{title}"
            yield from (f"  {line}" for line in lines)


def _gate_lines(gate: GateResult) -> Iterator[str]:
    tally = gate.counts.model_dump() if gate.counts else {}
    counts = ", ".join(f"{number} {word}" for word, number in tally.items() if number)
    status = "out of time" if gate.status is None else f"exit status {gate.status}"
    mark, aside = ("!", ", red on the base too") if gate.excused else ("✓" if gate.passed else "✗", "")
    yield f"{mark} {gate.command}: {counts or status}{aside} ({gate.seconds:.1f} s)"
    details = [f"{name}: {' '.join(message.split())[:200]}" for name, message in gate.failures]
    details += gate.diagnostics
    if not gate.passed:
        yield from (f"    {line}" for line in _some(details) or cause_of(gate.output, SHOWN).splitlines())
        if gate.log:
            yield f"    The whole log: octo-code log {gate.log}"


def _some(lines: list[str]) -> list[str]:
    return lines[:SHOWN] + ([f"and {len(lines) - SHOWN} more"] if lines[SHOWN:] else [])
