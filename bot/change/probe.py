"""The probe: a role that writes examples beside the coder, without seeing its work. The bot runs them."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

import prompts
from bot.agents.roles import PROBE
from bot.change import tiers
from bot.change.context import briefing, pictures_of
from bot.change.evidence import try_command
from bot.config.logs import masked_tail
from bot.domain.examples import MAX_EXAMPLES, Example, TriedExample
from bot.domain.problems import Stop
from bot.runtime.active import ActiveRun
from bot.runtime.calls import consult, finished_reply
from bot.runtime.ledger import left_of_allowance
from bot.store.tables import Instruction, Progress
from bot.store.tasks import FROM_PEOPLE
from bot.verify.change import compose
from bot.workspace.sandbox import Finished

SHARE_OF_BUDGET = 0.1
MAX_OUTPUT = 2000
EXAMPLE_SECONDS = 180


@contextlib.asynccontextmanager
async def probing(run: ActiveRun) -> AsyncIterator[None]:
    """Have the probe write its examples during this block, if they are due. Its money is set aside."""
    if not _is_due(run) or finished_reply(run, _call_name(run)):
        yield
        return
    with run.db.read() as session:
        run.set_aside = SHARE_OF_BUDGET * max(0, left_of_allowance(session, run))
    writing = asyncio.create_task(_write_examples(run, run.set_aside))
    try:
        yield
        await writing
    except Stop:
        await writing  # It is paid for, and a retry can use its examples.
        raise
    finally:
        run.set_aside = 0
        writing.cancel()
        # It settles its cost on the way out.
        await asyncio.gather(writing, return_exceptions=True)


async def try_examples(run: ActiveRun, commit: str) -> list[TriedExample]:
    """Run the probe's examples on the base and on the commit."""
    reply = finished_reply(run, _call_name(run))
    examples = PROBE.read(reply.answer, reply.text).examples if reply and not reply.problem else []
    return [
        await _try(run, each, commit)
        for each in examples[:MAX_EXAMPLES]
        if await _is_apart(run, each, commit)
    ]


async def _is_apart(run: ActiveRun, example: Example, commit: str) -> bool:
    """Whether its files are new in both commits. Otherwise it would replace what it is to test."""
    git, paths = (await run.workspace()).git, [each.path for each in example.files]
    return not (paths and any([await git("ls-tree", each, "--", *paths) for each in (run.base, commit)]))


def _is_due(run: ActiveRun) -> bool:
    least, plan = run.config.agents.probe.from_tier, run.plan
    if least == "never" or tiers.larger(least, plan.tier) != plan.tier:
        return False
    is_testable = plan.change_class == "behavior" and not (plan.no_test or run.task.options.no_test)
    return is_testable and any(each.progress != Progress.PUBLISHED for each in _asks(run))


def _asks(run: ActiveRun) -> list[Instruction]:
    return [each for each in run.instructions() if each.source in FROM_PEOPLE and each.planned]


def _call_name(run: ActiveRun) -> str:
    return f"probe-{max((each.id for each in _asks(run)), default=0)}"


async def _write_examples(run: ActiveRun, share: float) -> None:
    first, *later = _asks(run)
    # What was gathered for a later message may hold the pull request's diff.
    facts = {
        "plan": run.plan,
        "first": first,
        "later": later,
        "most": MAX_EXAMPLES,
        "gates": await run.gates(),
    }
    prompt = prompts.render("roles/probe.md", **await briefing(run), **facts)
    try:
        await consult(run, PROBE, _call_name(run), prompt, run.base, pictures_of([first]), share=share)
    except Stop as stop:
        run.remark("probe.missing", **{each: stop.problem.text(each) for each in ("en", "zh")})


async def _try(run: ActiveRun, example: Example, commit: str) -> TriedExample:
    workspace, files = await run.workspace(), {each.path: each.text for each in example.files}
    slots = asyncio.Semaphore(2 if workspace.keeps_runs_apart else 1)

    async def on(start: str) -> Finished:
        async with slots:
            mixed = await compose(workspace.git, start, files)
            return await try_command(run, example.command, mixed, seconds=EXAMPLE_SECONDS)

    base, head = await asyncio.gather(on(run.base), on(commit))
    output = "" if head.ok else masked_tail(head.output, MAX_OUTPUT)
    return TriedExample(**example.model_dump(), on_base=base.ok, on_head=head.ok, output=output)
