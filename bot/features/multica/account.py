"""Whose key is used, and finding the workspace and the agents by name."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.domain.problems import Stop
from bot.features.multica.api.client import Multica, MulticaError
from bot.features.multica.api.shapes import Agent, Workspace
from bot.forges import address
from bot.runtime.services import Services

SHOWN_NAMES = 10
KEY_REFUSED = "multica.key_refused"


async def sign_in(services: Services, uid: str) -> Multica:
    """Sign in with the person's own key, or else the operator's."""
    settings = services.config.multica
    variable, token = services.secrets.multica_key(uid)
    if not (settings and token):
        raise Stop("multica.no_key")
    client = Multica(settings.api_url, token.get_secret_value(), services.http)
    try:
        await client.me()
    except MulticaError as error:
        if error.status == 401:
            raise Stop(KEY_REFUSED, variable=variable) from None
        raise
    return replace(client, workspace=choose_workspace(await client.workspaces(), settings.workspace))


def choose_workspace(known: Sequence[Workspace], name: str | None) -> Workspace:
    """Find the workspace of this name or, with no name, the only one."""
    found = [each for each in known if each.slug == name] or [
        each for each in known if name is None or each.name.casefold() == name.casefold()
    ]
    if len(found) != 1:
        raise Stop("multica.which_workspace", known=[each.slug for each in known[:SHOWN_NAMES]])
    return found[0]


def choose_agent(known: Sequence[Agent], name: str, role: str) -> Agent:
    found = [each for each in known if each.name == name] or [
        each for each in known if each.name.casefold() == name.casefold()
    ]
    if len(found) != 1:
        names = [each.name for each in known[:SHOWN_NAMES]]
        raise Stop("multica.which_agent", name=name, role=role, known=names)
    return found[0]


async def find_agents(services: Services, client: Multica, roles: Sequence[str]) -> list[Agent]:
    known, mapped = await client.agents(), services.config.agents.in_multica
    return [choose_agent(known, mapped[role], role) for role in roles]


def check_repo(workspace: Workspace, url: str) -> None:
    """Stop if the workspace lists its repos and this is not among them: an agent could not check it out."""
    if workspace.repos is not None and _place(url) not in [_place(each.url) for each in workspace.repos]:
        raise Stop("multica.repo_missing", url=url, workspace=workspace.slug)


def _place(url: str) -> str:
    return f"{found.hostname}/{found.path}".lower() if (found := address(url)) else url


@contextlib.contextmanager
def as_problem() -> Iterator[None]:
    try:
        yield
    except MulticaError as error:
        code = "multica.unreachable" if error.is_transient else "multica.refused"
        raise Stop(code, detail=str(error)) from None
