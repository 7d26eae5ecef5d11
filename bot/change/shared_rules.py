"""Proposing a lesson that two repos have learned as a shared rule, in a PR to `octospec.source`."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime

from sqlalchemy.orm import Session

import prompts
from bot.change.authorship import check_rules, choose_committer, signing_options
from bot.change.commits import tree_with
from bot.change.preflight import reach_repo
from bot.config import Repo
from bot.domain.chat import ForgePlace
from bot.domain.problems import Stop
from bot.domain.slug import Slug
from bot.forges import Access, Forge, ForgeError, PushRules, address, fenced
from bot.octospec import Rule, read_spec
from bot.octospec.sharing import global_file, is_same_lesson
from bot.octospec.spec import RULES, rules_in
from bot.octospec.tree import read_commit
from bot.runtime.active import ActiveRun
from bot.runtime.services import hosting
from bot.store import outbox
from bot.store.tables import KeyValue, Work
from bot.workspace.git import GitError
from bot.workspace.mirror import Mirror


@dataclass(frozen=True)
class Lesson:
    repo: str
    rule: Rule

    @property
    def mark(self) -> str:
        return f"shared rule:{self.repo}:{self.rule.id}"


async def share_lessons(run: ActiveRun) -> None:
    """After a merge that added a rule, look for its like in the other repos. A failure is only told."""
    with run.db.read() as session:
        source, diff = run.config.octospec.source, session.get_one(Work, run.task.id).diff or ""
    if not (source and run.task.repo in run.config.repos and f"\n+++ b/{RULES}/" in diff):
        return
    try:
        lessons = await _lessons(run)
        for own in lessons:
            if own.repo == run.task.repo and f"--- /dev/null\n+++ b/{own.rule.path}\n" in diff:
                twins = [
                    each for each in lessons if each.repo != own.repo and is_same_lesson(own.rule, each.rule)
                ]
                if twins and not _was_proposed(run, [own, *twins]):
                    await _propose(run, source, [own, *twins])
    except (Stop, ForgeError, GitError) as error:
        why = error.problem.text(run.row.request.language) if isinstance(error, Stop) else str(error)
        with run.write() as session:
            _tell(session, run, "not_shared", why=why)


def may_share(repo: Repo, origin: Access, source: Access) -> bool:
    """Whether a repo's text may go to the source, whose rules reach everyone who works on any repo."""
    return origin.openness >= source.openness and (repo.access is None or origin.openness > 0)


async def _lessons(run: ActiveRun) -> list[Lesson]:
    """The rules of each repo that the bot has worked on, as far as it can be reached."""
    lessons = []
    for name, repo in run.config.repos.items():
        try:
            forge = run.services.forge(repo)
            if not (repo.octospec and (mirror := Mirror(run.mirror.mirrors, forge.url)).folder.exists()):
                continue
            spec = await read_spec(mirror.git, (await reach_repo(forge, mirror, repo))[1])
        except (Stop, ForgeError, GitError):
            continue
        lessons += [Lesson(name, rule) for rule in (spec.rules if spec else []) if rule.source == "repo"]
    return lessons


def _was_proposed(run: ActiveRun, lessons: list[Lesson]) -> bool:
    with run.db.read() as session:
        return any(session.get(KeyValue, each.mark) for each in lessons)


async def _propose(run: ActiveRun, url: str, lessons: list[Lesson]) -> None:
    repos = run.config.repos
    source = next((each for each in repos.values() if address(each.url) == address(url)), Repo(url=url))
    if not (address(url) and hosting(source, run.config)[0]):
        raise Stop("rules.source_has_no_forge")
    forge = run.services.forge(source)
    if not (access := await forge.access()).can_push:
        raise Stop("rules.source_is_closed")
    shareable = [
        each.rule
        for each in lessons
        if may_share(repos[each.repo], await run.services.forge(repos[each.repo]).access(), access)
    ]
    if not shareable:
        raise Stop("rules.too_private")
    opened = await _open_pull(run, source, forge, shareable[0])
    with run.write() as session:
        for each in lessons:
            session.merge(KeyValue(name=each.mark))
        if opened:
            _tell(session, run, "shared", url=opened)


def _tell(session: Session, run: ActiveRun, text: str, **facts: str) -> None:
    """Say how the proposal went, but never on the forge, whose readers may not know of the other repos."""
    request, place = run.row.request, outbox.place_of(run.row)
    said = prompts.say(f"rules.{text}", request.language, task=run.task, **facts)
    target = f"dm:{request.asker.uid}" if ForgePlace.of(place) else place
    outbox.post(session, f"{text}:{run.row.id}:{facts.get('url', '')}", target, said, task=run.task)


async def _open_pull(run: ActiveRun, source: Repo, forge: Forge, rule: Rule) -> str | None:
    """Give the PR's URL, or None if the source has such a rule already."""
    mirror, identity = Mirror(run.mirror.mirrors, forge.url), run.config.identity
    (base_branch, base), git = await reach_repo(forge, mirror, source), mirror.git
    shared = rules_in(await read_commit(git, base, "global"), "global", "global")
    if any(is_same_lesson(rule, each) for each in shared):
        return None
    name = Slug.of(rule.id).unique({each.id for each in shared} | {"index", "log", "readme"})
    branch, title = f"{source.branch_prefix}docs/shared-rule-{name}", f"docs: propose the shared rule {name}"
    if branch not in await mirror.branches():
        rules = await forge.rules(branch) or PushRules()
        committer = await choose_committer(identity, forge, rules, git, base)
        check_rules(rules, committer, branch, identity.signing_key)
        text = global_file(rule, name, datetime.fromtimestamp(int(run.row.created_at), UTC))
        tree = await tree_with(git, base, {f"global/{name}.md": text})
        before, after = signing_options(identity.signing_key)
        commit = await replace(git, env=committer.variables)(
            *before, "commit-tree", *after, tree, f"-p{base}", stdin=committer.signed_off(title).encode()
        )
        await git.online(await forge.git_config())("push", forge.url, f"{commit}:refs/heads/{branch}")
    body = prompts.render("pull_request/shared_rule.md", rule=fenced(rule.text))
    pull = await forge.publish(branch=branch, base=base_branch, title=title, body=body, draft=False)
    return pull.url if pull else None
