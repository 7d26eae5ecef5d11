"""The three things that work in multica needs: a key, the repo's rule index, and a way back to the chat."""

import asyncio
from collections.abc import Sequence
from functools import partial

import prompts
from bot.config import Repo
from bot.domain.chat import Channel
from bot.domain.problems import Problem, Stop
from bot.features.multica.account import KEY_REFUSED, as_problem, check_repo, find_agents, sign_in
from bot.octo import OctoError
from bot.octospec.spec import INDEXES
from bot.runtime.active import ActiveRun
from bot.runtime.services import Services
from bot.store.alerts import alert
from bot.store.report import targets_of
from bot.store.tables import KeyValue, Task
from bot.workspace.git import Git

REACHED = "multica:reached:"
CHECK_SECONDS = 0.25  # between looks at our own database


async def check_ready(run: ActiveRun, roles: Sequence[str]) -> None:
    """Check that multica can play these roles, or stop with a guide that names every gap."""
    gaps: list[Problem] = []
    for check in (
        partial(check_key, run.services, run.row.requester, roles, run.repo.url),
        partial(check_index, run.repo, run.mirror.git, run.base),
        partial(_check_targets, run),
    ):
        try:
            await check()
        except Stop as stop:
            gaps.append(stop.problem)
            with run.write() as session:
                alert(session, run.worker.rights.operators, stop.problem, [KEY_REFUSED])
    if gaps:
        told = {language: [gap.text(language) for gap in gaps] for language in ("en", "zh")}
        raise Stop("multica.guide", gaps=told)


async def check_key(services: Services, uid: str, roles: Sequence[str], repo_url: str | None = None) -> str:
    """Stop unless this person's key can have the roles' agents work now, on the repo if one is given."""
    with as_problem():
        client = await sign_in(services, uid)
        agents = await find_agents(services, client, roles)
        me = await client.me()
        offline = (
            {each.id for each in await client.runtimes() if each.status == "offline"} if agents else set()
        )
    assert client.workspace
    if refusing := list(dict.fromkeys(agent.name for agent in agents if agent.refuses(me.id))):
        raise Stop("multica.private_agent", names=refusing, member=me.name)
    if idle := list(dict.fromkeys(a.name for a in agents if not a.runtime_bound or a.runtime_id in offline)):
        raise Stop("multica.offline", names=idle)
    if repo_url:
        check_repo(client.workspace, repo_url)
    return ", ".join([client.workspace.slug, *dict.fromkeys(agent.name for agent in agents)])


async def check_index(repo: Repo, git: Git, commit: str) -> str:
    if not repo.octospec:
        return "octospec: false"
    if found := await git.paths("ls-tree", "--name-only", commit, *INDEXES):
        return found[0]
    raise Stop("multica.no_index", path=INDEXES[0])


async def notify_targets(run: ActiveRun) -> list[str]:
    """Waits for the task's thread, if that is still being opened."""
    while not run.task.thread:
        await asyncio.sleep(CHECK_SECONDS)
        with run.db.read() as session:
            run.task.thread = session.get_one(Task, run.task.id).thread
    return targets_of(run.config, run.row)


async def _check_targets(run: ActiveRun) -> str:
    """One test message for each person and each group, ever."""
    octo, targets = run.services.octo, await notify_targets(run)
    if not (octo and targets):
        raise Stop("multica.no_target")
    for target in targets:
        channel = Channel.from_target(target)
        name = REACHED + (channel.group or target)
        with run.db.read() as session:
            if session.get(KeyValue, name):
                continue
        try:
            await octo.send(channel, prompts.say("multica.test", run.row.request.language), key=name)
        except OctoError as error:
            raise Stop("multica.target_unreachable", target=target, detail=str(error)) from None
        with run.write() as session:
            session.merge(KeyValue(name=name))
    return ", ".join(targets)
