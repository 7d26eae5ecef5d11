"""Seeing that a repo's gates run before money goes into a change, if need be with the `setup` role."""

import uuid
from dataclasses import replace

import prompts
from bot.agents.process import Call
from bot.agents.roles import SETUP
from bot.domain.kinds import ResultShape
from bot.domain.outcome import Outcome, Result
from bot.domain.problems import Problem, Stop
from bot.environment.preparation import Prepared, cannot_start, why_not_started
from bot.environment.provisioning import provision
from bot.environment.recipe import Recipe
from bot.environment.records import StoredRecipe
from bot.environment.replay import replay
from bot.runtime.active import ActiveRun
from bot.runtime.calls import PaidCall, check_engine, finished_reply, raise_problem
from bot.verify.baseline import Baseline
from bot.workspace.logs import read_log
from bot.workspace.proxy import Network
from bot.workspace.runtime import Runtime

MAX_RECIPES = 3
SHOWN_OUTPUT = 6000
# Other commands can mend these. A full disk or a mirror that is down is for the operator.
MENDABLE = ("no_gates", "setup_failed", "service_failed", "environment.gate_broken")


async def ensure_gates_run(run: ActiveRun, *, again: bool = False) -> Prepared:
    try:
        return await run.prepared(again=again)
    except Stop as stop:
        if stop.problem.code not in MENDABLE or (await run.sources()).is_configured:
            raise
        problem = stop.problem
    with run.preparing():
        await _find_recipe(run, problem)
    return await run.prepared()


async def prepare_repo(run: ActiveRun) -> Result:
    """The flow of `octo-code prepare`."""
    prepared = await ensure_gates_run(run, again=True)
    # The record may be of an earlier base, and the next request should find this one's caches warm.
    await check_baseline(run, await prepared.baseline())
    if problem := prepared.readiness.problem:
        return Result.stopped(problem)
    return Result(outcome=Outcome.SUCCEEDED, shape=ResultShape.PREPARED)


async def check_baseline(run: ActiveRun, baseline: Baseline) -> None:
    """Stop if a newer base has broken a gate that is on record as running. No repair could mend that."""
    for command, ran in baseline.runs.items():
        if cannot_start(command, ran):
            sources = await run.sources()
            sources.records.forget_readiness(await sources.environment())
            problem = why_not_started(command, ran)
            raise Stop(problem.code, **problem.facts)


async def _find_recipe(run: ActiveRun, problem: Problem) -> None:
    """Store a recipe that has been replayed, or stop with the problem that it should have mended."""
    sources, failure = await run.sources(), problem
    stored = sources.records.recipe()
    recipe = stored.recipe if stored else None
    if stored and not await sources.recipe_in_use():
        # The repo's files have changed and still don't tell. The last recipe costs nothing to try.
        if not (outdated := await _replay(run, stored)):
            return
        failure = outdated
    for number in range(1, MAX_RECIPES + 1):
        try:
            recipe = await _ask_for_recipe(run, number, recipe, failure)
        except Stop as stop:
            if stop.problem.code == "over_budget":
                raise
            run.remark("environment.no_setup_role", why=prompts.in_each_language(stop.problem.text))
            raise Stop(problem.code, **problem.facts) from None
        if not recipe:
            break
        if not (refusal := await _replay(run, StoredRecipe(recipe=recipe, replaces=""))):
            run.remark("environment.new_recipe", repo=run.task.repo)
            return
        failure = refusal
    run.remark("environment.no_recipe")
    raise Stop(failure.code, **failure.facts)


async def _replay(run: ActiveRun, stored: StoredRecipe) -> Problem | None:
    """Store the recipe if it works, and else say what is wrong with it."""
    sources = await run.sources()
    run.note("environment.replaying")
    try:
        await replay(
            await run.workspace(), await sources.following(stored), sources.records, run.config.limits
        )
    except Stop as stop:
        return stop.problem
    sources.records.keep_recipe(stored.model_copy(update={"replaces": await sources.outline()}))
    return None


async def _ask_for_recipe(
    run: ActiveRun, number: int, last: Recipe | None, failure: Problem
) -> Recipe | None:
    name = f"setup-{number}"
    if not (reply := finished_reply(run, name)):
        await check_engine(run)
        run.note("environment.working_out", number=number, of=MAX_RECIPES)
        sources, workspace = await run.sources(), await run.workspace()
        tried = (
            await sources.following(StoredRecipe(recipe=last, replaces=""))
            if last
            else await sources.environment()
        )
        try:
            runtime, _ = await provision(run.services.sandbox.tools, tried)
        except Stop:
            runtime = Runtime()
        prompt = prompts.render(
            "roles/setup.md",
            repo=run.task.repo,
            environment=tried,
            versions=runtime.toolset.versions,
            failure=failure.text(),
            log=(read_log(workspace.caches, failure.facts.get("log", "")) or "")[-SHOWN_OUTPUT:],
        )
        async with replace(workspace, runtime=runtime).scratch_checkout() as worktree:
            network = Network(allowed=None, public_only=True)
            spec = replace(worktree.spec, network=network)
            if failure.code == "service_failed":
                spec = replace(spec, services=())
            paid = PaidCall(run, SETUP, name)
            reply = await paid.make(Call(prompt, str(uuid.uuid4()), shell_seconds=1800), spec)
            with run.write() as session:
                paid.close(session, reply)
    raise_problem(reply)
    return SETUP.read(reply.answer, reply.text).recipe
