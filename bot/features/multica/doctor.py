"""The doctor's checks of multica."""

from collections.abc import Iterator

from bot.config import Repo
from bot.domain.problems import Stop
from bot.features.multica.account import as_problem, check_repo, sign_in
from bot.features.multica.readiness import REACHED, check_index, check_key
from bot.runtime.probes import Caution, Probe, Query
from bot.runtime.services import Services
from bot.workspace.git import Git


def host_probes(services: Services, query: Query) -> Iterator[Probe]:
    config, secrets = services.config, services.secrets
    if not config.multica:
        return
    roles, own = list(config.agents.in_multica), list(secrets.own_multica_keys)
    uids = ["", *own] if secrets.multica_token or not own else own
    for uid in uids:
        # One person's bad key stops nobody else.
        required = bool(roles) and (not uid or len(uids) == 1)
        yield Probe(
            "multica personal key" if uid else "multica key", check_key(services, uid, roles), required
        )
    if roles:
        yield Probe("multica notify target", _check_reached(services, query))


def repo_probes(services: Services, repo: Repo, git: Git, base: str) -> Iterator[Probe]:
    if services.config.agents.in_multica:
        yield Probe("rule index for multica", check_index(repo, git, base))
        yield Probe("in multica's workspace", _check_workspace(services, repo))


async def _check_reached(services: Services, query: Query) -> str:
    """Count the targets that earlier test messages reached. The doctor sends none."""
    if not services.octo:
        raise Stop("multica.no_target")
    count = query("marks", "SELECT count(*) FROM marks WHERE name LIKE :mark", mark=f"{REACHED}%")
    if not count:
        raise Caution("multica.target_untested")
    return f"{count:.0f} reached"


async def _check_workspace(services: Services, repo: Repo) -> str:
    secrets = services.secrets
    uid = "" if secrets.multica_token else next(iter(secrets.own_multica_keys), "")
    try:
        with as_problem():
            workspace = (await sign_in(services, uid)).workspace
    except Stop:
        workspace = None
    if not (workspace and workspace.repos is not None):
        raise Caution("multica.repos_unknown")
    check_repo(workspace, repo.url)
    return workspace.slug
