"""Whether a place may hear of a task. It is asked as each message leaves, since rights change meanwhile."""

from dataclasses import replace

from bot.domain.access import may_hear
from bot.domain.chat import Channel, bare_uid
from bot.domain.kinds import NO_REPO
from bot.domain.request import Asker
from bot.runtime.feature import feature_of
from bot.runtime.worker import Worker
from bot.store.report import repo_of
from bot.store.tables import Task
from bot.store.tasks import runs_of

# The messages of one result share a look at the groups.
MEMBERS_SECONDS = 0.5


async def may_receive(worker: Worker, task_id: int, channel: Channel) -> bool:
    config, roster = worker.config, worker.roster
    with worker.db.read() as session:
        task = session.get_one(Task, task_id)
        touched = feature_of(task).repos_touched(session, task_id) if task.repo == NO_REPO else []
    if task.own_repo:
        return True
    repos = [repo for repo in (repo_of(task, config), *map(config.repos.get, touched)) if repo]
    heard = all(may_hear(config, channel.target, repo) for repo in repos)

    def has_access(asker: Asker) -> bool:
        # Someone whose group removed the bot is still owed their result.
        rights = replace(worker.rights, members=roster.last_seen)
        return rights.may_talk(asker) and all(rights.may_use(asker, repo) for repo in repos)

    def askers() -> list[Asker]:
        with worker.db.read() as session:
            return [run.request.asker for run in runs_of(session, task_id) if run.request.asker.group]

    if not channel.is_dm:
        named = [Channel.from_target(each).group for each in config.notify.targets]
        listed = channel.group in (*named, *(config.access.groups if config.access else []))
        # An operator or a listed user can ask in any group.
        return heard and (
            listed or any(each.group == channel.group and has_access(each) for each in askers())
        )
    reader = Asker(uid=channel.id, name="", place=channel.target, via="queue")
    if has_access(reader) or (heard and channel.target in config.notify.targets):
        return True
    own = [each for each in askers() if bare_uid(each.uid) == bare_uid(channel.id)]
    await roster.refresh(*{each.group for each in own}, older_than=MEMBERS_SECONDS)
    return any(map(has_access, own))
