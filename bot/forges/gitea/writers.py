"""Who may write to a repo. Gitea says so outright only to the repo's admins."""

from typing import TypeVar
from urllib.parse import quote

from pydantic import BaseModel

from bot.forges.conversation import Permission, User
from bot.forges.forge import ignoring
from bot.forges.rest import RestClient

T = TypeVar("T")
WRITING = ("write", "admin", "owner")


class Team(BaseModel):
    id: int
    permission: str
    units_map: dict[str, str] | None = None

    @property
    def writes(self) -> bool:
        return self.permission in ("admin", "owner") or (self.units_map or {}).get("repo.code") in WRITING


async def can_write(api: RestClient, login: str) -> bool:
    if rights := await _get_if_allowed(api, Permission, f"/collaborators/{quote(login, safe='')}/permission"):
        return rights.permission in WRITING
    if login not in [user.login for user in await api.call(list[User], "GET", "/assignees")]:
        return False
    # Besides the writers, the assignees are the members of teams that only read.
    teams = await _get_if_allowed(api, list[Team], "/teams") or []
    members = {team.id: await _is_member(api, team, login) for team in teams}
    if any(members[team.id] for team in teams if team.writes):
        return True
    return all(members[team.id] is False for team in teams if not team.writes)


async def _is_member(api: RestClient, team: Team, login: str) -> bool | None:
    """Tell whether the user is in the team. None if the bot may not see the team's members."""
    with ignoring("rights", "missing"):
        members = api.each(list[User], f"{api.url}/teams/{team.id}/members")
        return login in [user.login async for user in members]
    return None


async def _get_if_allowed(api: RestClient, shape: type[T], path: str) -> T | None:
    with ignoring("rights", "missing", "refused"):
        return await api.call(shape, "GET", path)
    return None
