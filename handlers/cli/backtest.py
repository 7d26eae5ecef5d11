"""`backtest`."""

import asyncio
import contextlib
import hashlib
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter, validators

from bot.config import Config, load_config
from handlers.cli.options import (
    Commands,
    ConfigFile,
    Flag,
    Json,
    NoSandbox,
    find_repo,
    load_startup,
    print_json,
    printable,
    show_progress,
)

if TYPE_CHECKING:
    from bot.domain.backtest import Replay
    from bot.runtime.services import Startup

INTERRUPTED = 130


def backtest(
    *,
    repo: str,
    last: Annotated[int, Parameter(validator=validators.Number(gt=0, lte=1000))] = 30,
    with_tests: Flag = False,
    grep: str = "",
    engine: Flag = False,
    budget: Annotated[float | None, Parameter(validator=validators.Number(gt=0))] = None,
    model: Commands = None,
    compare: Path | None = None,
    again: Flag = False,
    score: Flag = False,
    gate: Commands = None,
    setup: Commands = None,
    no_sandbox: NoSandbox = False,
    config: ConfigFile = None,
    json: Json = False,
) -> int:
    """Replay a repo's latest commits, to see how the bot would do. If it is stopped, run it again to go on.

    Args:
        repo: A folder, a git URL or a repo from the config. Nothing is pushed to it.
        last: How many commits that change code.
        with_tests: Take only commits that also change tests.
        grep: Take only commits whose message has this text, such as fix. Case doesn't matter.
        engine: Also have the engine make each proven change, and judge it by the commit's own tests.
        budget: The most dollars that --engine may spend in this call.
        model: The engine's model. Give it again to compare several.
        compare: Another config file, whose `agents` and `engine` are tried as well.
        again: Forget what earlier calls found.
        score: Print only the share that the engine solved, for `octo-code improve`.
        gate: A command that must pass; give it again for more. Default: each commit's own.
        setup: A command that installs the dependencies. Default: what the repo's files call for.
    """
    from bot.domain.backtest import totals

    if engine != (budget is not None) or (not engine and (model or compare or score)):
        show_progress("--engine needs --budget, such as --budget 20. The engine's other options need both.")
        return 2
    startup = load_startup(config, optional=True, repo=repo, no_sandbox=no_sandbox)
    variants = _variants(startup.config, model or [], compare) if engine else {}
    replays: list[Replay] = []
    status = INTERRUPTED
    with contextlib.suppress(KeyboardInterrupt, asyncio.CancelledError):
        wanted = {
            "last": last,
            "with_tests": with_tests,
            "grep": grep,
            "again": again,
            "gates": gate,
            "setup": setup,
        }
        asyncio.run(_replay(startup, repo, variants, budget or 0, replays, **wanted))
        status = 0
    summary = totals(replays, list(variants))
    if score:
        first = next(iter(summary["engine"].values()))
        print(first["solved"] / max(first["tried"], 1))
    elif json:
        print_json({**summary, "finished": not status, "replays": [each.model_dump() for each in replays]})
    else:
        print(printable("\n".join(_table(replays, summary))))
    if status:
        show_progress("Stopped. Run the same command again to go on.")
    return status


def _variants(config: Config, models: list[str], compare: Path | None) -> dict[str, Config]:
    """Name each set of the engine's settings. The digest tells a changed prompt from the earlier one."""
    engines = {name: config.engine.model_copy(update={"model": name}) for name in models}
    chosen = {name: (each, config.agents) for name, each in (engines or {"default": config.engine}).items()}
    if compare:
        chosen[compare.name] = ((other := load_config(compare)).engine, other.agents)
    variants = {}
    for name, (engine, agents) in chosen.items():
        # A remote agent would push, and could read the real commit.
        variant = config.model_copy(update={"engine": engine, "agents": agents}).without_agent_server()
        settings = engine.model_dump_json() + variant.agents.model_dump_json()
        variants[f"{name}-{hashlib.sha256(settings.encode()).hexdigest()[:4]}"] = variant
    return variants


async def _replay(
    startup: "Startup",
    place: str,
    variants: dict[str, Config],
    budget: float,
    replays: "list[Replay]",
    **wanted: Any,
) -> None:
    """Add each commit's replay to `replays`, also when this is stopped halfway."""
    from bot.change.preflight import reach_repo
    from bot.domain.backtest import Record
    from bot.runtime.services import open_services
    from bot.workspace.mirror import Mirror
    from handlers.backtest.replay import Backtest, latest_commits

    if variants:
        startup.login.require()
    name, repo = await find_repo(startup, place, gates=wanted["gates"], setup=wanted["setup"])
    async with open_services(startup) as services:
        await services.sandbox.check()
        folder, tip = Path(place).expanduser().resolve(), "HEAD"
        if place in startup.config.repos or not folder.is_dir():
            mirror = Mirror(startup.data / "mirrors", (forge := services.forge(repo)).url)
            folder, tip = mirror.folder, (await reach_repo(forge, mirror, repo))[1]
        commits = await latest_commits(
            folder, tip, wanted["last"], with_tests=wanted["with_tests"], grep=wanted["grep"]
        )
        path = Record.path(startup.data, f"{version('octo-code')} {repo.model_dump_json()}")
        record = Record() if wanted["again"] else Record.load(path)
        record.url, record.version = repo.url, version("octo-code")
        if record.replays:
            record.save(path)
        test = Backtest(startup, services, name, repo, folder, variants, budget, show_progress)
        try:
            await test.run(commits, record, path)
        finally:
            replays += [record.replays[each.id] for each in commits if each.id in record.replays]
        if variants and test.budget <= 0:
            show_progress("The budget is spent. Run the same command again to spend as much on the rest.")


def _table(replays: "list[Replay]", summary: dict[str, Any]) -> Iterator[str]:
    for replay in replays:
        yield f"{replay.commit[:9]}  {replay.state:<14} {replay.seconds:>6.0f} s  {replay.subject[:60]}"
        yield from (f"{'':11}{' '.join(each.split())[:200]}" for each in replay.findings[:2])
        for name, made in replay.attempts.items():
            result = "solved" if made.is_solved else "PROVEN BUT WRONG" if made.is_proven else "not solved"
            yield f"{'':11}{name}: {result} ({made.outcome})"
    counts = ", ".join(f"{count} {verdict}" for verdict, count in summary["verdicts"].most_common())
    total = f"{len(replays)} commit{'' if len(replays) == 1 else 's'}"
    yield f"\n{total}: {counts}." if replays else "Found no such commit that changes code and has a parent."
    for name, each in summary["engine"].items():
        cost = "an unknown cost" if each["usd_per_solved"] is None else f"${each['usd_per_solved']:.2f}"
        price = f", at {cost} and {each['seconds_per_solved']:.0f} s each" if each["solved"] else ""
        wrong = f"{each['proven_but_wrong']} proven but wrong"
        yield f"{name}: solved {each['solved']} of {each['tried']}{price}; {wrong}."
