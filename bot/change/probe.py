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
from bot.runtime import background
from bot.runtime.active import ActiveRun
from bot.runtime.calls import consult, finished_reply
from bot.runtime.ledger import left_of_allowance
from bot.store.tables import Instruction, Progress
from bot.store.tasks import FROM_PEOPLE
from bot.verify.change import compose
from bot.workspace.sandbox import Finished
from bot.workspace.workspace import Workspace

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


def start_examples(run: ActiveRun, workspace: Workspace) -> None:
    """Start to run the probe's examples on the base and the head, unless they could disturb the gates."""
    if workspace.keeps_runs_apart:
        for commit in (run.base, run.head):
            _results_on(run, commit)


async def stop_examples(run: ActiveRun) -> None:
    """Stop the examples that are still running, since the coder could see their checkouts."""
    for commit in (run.base, run.head):
        await background.stop(run.attempt, _key(_examples(run), commit))


async def try_examples(run: ActiveRun) -> list[TriedExample]:
    """Give the probe's examples with their results on the base and on the head."""
    on_base, on_head = await _results_on(run, run.base), await _results_on(run, run.head)
    return [
        TriedExample(
            **example.model_dump(),
            on_base=base.ok,
            on_head=head.ok,
            output="" if head.ok else masked_tail(head.output, MAX_OUTPUT),
        )
        for example, base, head in zip(_examples(run), on_base, on_head, strict=True)
        if base and head
    ]


def _examples(run: ActiveRun) -> list[Example]:
    reply = finished_reply(run, _call_name(run))
    return PROBE.read(reply.answer, reply.text).examples[:MAX_EXAMPLES] if reply and not reply.problem else []


def _results_on(run: ActiveRun, commit: str) -> asyncio.Task[list[Finished | None]]:
    examples = _examples(run)

    async def run_each() -> list[Finished | None]:
        return [await _try(run, each, commit) for each in examples]

    return background.start(run.attempt, _key(examples, commit), run_each)


def _key(examples: list[Example], commit: str) -> tuple[str, ...]:
    return commit, *(each.model_dump_json() for each in examples)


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
        run.remark("probe.missing", **prompts.in_each_language(stop.problem.text))


async def _try(run: ActiveRun, example: Example, commit: str) -> Finished | None:
    """Run an example. None if it would replace a file of the commit, which may be what it is to test."""
    git, files = (await run.workspace()).git, {each.path: each.text for each in example.files}
    if files and await git("ls-tree", commit, "--", *files):
        return None
    return await try_command(run, example.command, await compose(git, commit, files), seconds=EXAMPLE_SECONDS)
