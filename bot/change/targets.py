"""The notify targets that a request names in its last lines."""

import re

from bot.config import Repo
from bot.domain.access import may_hear
from bot.domain.chat import Channel, bare_uid
from bot.domain.request import Asker
from bot.octo import OctoError
from bot.runtime.active import ActiveRun

TRAILER = re.compile(r"^[ \t]*notify-target[:：](.*)\Z", re.IGNORECASE | re.MULTILINE)
MAX_TARGETS = 5


async def admit_targets(run: ActiveRun) -> None:
    found = [(each.request.asker, TRAILER.search(each.request.text.rstrip())) for each in run.instructions()]
    named = {target: asker for asker, line in found if line for target in re.findall(r"[^\s,，]+", line[1])}
    first = list(named)[:MAX_TARGETS]
    admitted = [target for target in first if await may_post(run, named[target], target, [run.repo])]
    if named:
        with run.write():
            run.row.targets = admitted
    if refused := [target[:80] for target in named if target not in admitted]:
        run.remark("targets_refused", targets=refused[:MAX_TARGETS])


async def may_post(run: ActiveRun, asker: Asker, target: str, repos: list[Repo]) -> bool:
    """Whether the asker could post there in person, and the repos may be spoken of there."""
    try:
        channel = Channel.from_target(target)
    except ValueError:
        return False
    rights = run.worker.rights
    if channel.is_dm:
        reader = Asker(uid=channel.id, name="", place=target, via="queue")
        insider = rights.may_talk(reader) and all(rights.may_use(reader, repo) for repo in repos)
        return bare_uid(channel.id) == bare_uid(asker.uid) or insider
    known = [*(run.config.access.groups if run.config.access else [])]
    known += [Channel.from_target(each).group or "" for each in run.config.notify.targets]
    heard = all(may_hear(run.config, target, repo) for repo in repos)
    if not (run.services.octo and channel.group in known and heard):
        return False
    try:
        members = await run.services.octo.members(channel.group or "")
        if channel.is_thread and not await run.services.octo.thread_is_open(channel):
            return False
    except OctoError:
        return False
    return rights.is_operator(asker) or bare_uid(asker.uid) in [bare_uid(member.uid) for member in members]
