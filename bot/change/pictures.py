"""Putting a demonstration's screenshots where a pull request can show them."""

from bot.change.commits import commit_tree
from bot.domain.verdict import Verification
from bot.forges import address
from bot.runtime.active import ActiveRun
from bot.store.screenshots import screenshots_of
from bot.workspace.git import GitError


async def publish_screenshots(run: ActiveRun, verification: Verification) -> dict[str, str]:
    """Push the pictures, and give their addresses by name. Gives none if the forge doesn't take them.

    GitHub has no API for uploads. A commit under a ref that is no branch works on every forge, has the
    repo's own access rules, starts no CI, and is in nobody's clone.
    """
    with run.db.read() as session:
        pictures = screenshots_of(session, verification)
    if not (pictures and (place := address(run.repo.url))):
        return {}
    git, entries = (await run.workspace()).git, ""
    for name, picture in pictures.items():
        blob = await git("hash-object", "-w", "--stdin", stdin=picture.content)
        entries += f"100644 blob {blob}\t{name}.png\n"
    tree = await git("mktree", stdin=entries.encode())
    commit = await commit_tree(run, tree, f"docs: show {run.task.name} before and after\n")
    try:
        online = git.online(await run.forge.git_config())
        await online("push", "--no-follow-tags", run.forge.url, f"{commit}:refs/octo-code/pictures/{commit}")
    except GitError:
        return {}
    return {name: f"{place.root}/{place.path}/raw/{commit}/{name}.png" for name in pictures}
