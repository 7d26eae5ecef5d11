"""Bringing a repo to octo-spec, in a pull request of its own."""

import prompts
from bot.change.branch import choose_branch
from bot.change.commits import Commits, commit_tree, message, tree_with
from bot.change.completion import stop_if_unsafe
from bot.change.environment import ensure_gates_run
from bot.change.publishing import deliver
from bot.domain.kinds import ResultShape, WaitKind
from bot.domain.outcome import Outcome, Result
from bot.domain.problems import Problem, Stop
from bot.environment.recipe import RECIPE_FILE
from bot.octospec import onboarding_files
from bot.octospec.documents import dump
from bot.octospec.manifest import read_manifest
from bot.runtime.active import ActiveRun
from bot.store.waits import Waiting
from bot.verify.verifier import verify

TITLE = "chore: adopt octo-spec"


async def onboarding_needed(run: ActiveRun) -> Waiting | None:
    """Wait if the repo has yet to adopt octo-spec.

    A person at a terminal has named the repo themselves, and is not held up.
    """
    exempt = not run.repo.octospec or run.task.head or run.row.request.asker.via == "terminal"
    if exempt or await read_manifest(run.mirror.git, run.base):
        return None
    return Waiting(
        why=Problem(code=WaitKind.ONBOARDING, facts={"repo": run.task.repo}), subject=run.task.repo
    )


async def onboard(run: ActiveRun) -> Result:
    if not run.repo.octospec:
        raise Stop("octospec_off", repo=run.task.repo)
    if await read_manifest(run.mirror.git, run.base):
        return Result(outcome=Outcome.SUCCEEDED, shape=ResultShape.ALREADY_ONBOARDED)
    if not run.task.branch:
        await choose_branch(run)
    workspace, version = await run.workspace(), run.config.octospec.version
    prepared = await ensure_gates_run(run)
    policy, stored = prepared.policy(), await (await run.sources()).recipe_in_use()
    # A project whose gates can't run here must not end up with none.
    unproven = [each for each in prepared.environment.gated if each.name in policy.not_run]
    gates = [*policy.gates, *(gate for each in unproven for gate in next(iter(each.candidates), []))]
    if not run.task.candidate:
        files = await onboarding_files(
            workspace.git, run.base, version=version, owner=run.task.repo, gates=gates
        )
        if stored:
            files[RECIPE_FILE] = dump(stored.recipe.model_dump(exclude_defaults=True))
        commit = await commit_tree(
            run, await tree_with(workspace.git, run.base, files), message(run, TITLE), run.base
        )
        commits = await Commits.of(run, workspace.git, run.base, commit, commit)
        with run.write() as session:
            commits.keep(session, run.task)

    # Gates that nobody has seen pass would only be a guess.
    run.note("verifying", commit=run.head)
    written = await workspace.git.changed(run.base, run.head)
    policy = policy.model_copy(update={"change_class": "chore", "generated": written})
    verification = await verify(workspace, run.head, policy)
    with run.write():
        run.row.verification = verification
    stop_if_unsafe(verification)
    gaps = [Problem(code="gate_failed", facts=gate.model_dump()) for gate in verification.red]
    body = prompts.render(
        "pull_request/onboarding.md",
        version=version,
        verification=verification,
        recipe=stored and RECIPE_FILE,
    )
    delivery = await deliver(run, run.head, TITLE, body, draft=bool(gaps))
    outcome, shape = (
        (Outcome.UNVERIFIABLE, ResultShape.DRAFT) if gaps else (Outcome.SUCCEEDED, ResultShape.ONBOARDED)
    )
    return Result(outcome=outcome, shape=shape, delivery=delivery, verification=verification, gaps=gaps)
