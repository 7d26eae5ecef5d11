"""The bot's own copy of a remote. It holds nothing that the remote doesn't."""

import contextlib
import hashlib
import re
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path

from filelock import AsyncFileLock

from bot.domain.concurrency import both
from bot.domain.problems import Stop
from bot.workspace.git import Git, GitError

# For a repo's URL: the address and git login under which a forge serves it to the bot, if one does.
Logins = Callable[[str], Awaitable[tuple[str, Mapping[str, str]] | None]]


class Mirror:
    def __init__(self, mirrors: Path, url: str) -> None:
        self.url = url
        self.mirrors = mirrors
        self.key = hashlib.sha256(url.encode()).hexdigest()[:16]
        self.folder = mirrors / f"{self.key}.git"
        self.git = Git(self.folder)

    async def fetch(self, login: Mapping[str, str], *options: str, url: str | None = None) -> None:
        self.mirrors.mkdir(parents=True, exist_ok=True)
        async with AsyncFileLock(self.folder.with_suffix(".lock"), run_in_executor=False):
            if not (self.folder / "objects").exists():
                await Git()("init", "--bare", "--template=", self.folder)
            refs = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
            try:
                await self.git.online(login)(
                    "fetch", "--prune", "--update-shallow", "-q", *options, url or self.url, *refs
                )
            except GitError as error:
                raise Stop("repo_unreachable", detail=str(error)) from None

    async def fetch_with(self, logins: Logins | None, otherwise: Mapping[str, str]) -> None:
        """Fetch with a forge's login. If there is none or it is refused, use the URL as it is written."""
        if logins and (found := await logins(self.url)):
            with contextlib.suppress(Stop):
                await self.fetch(found[1], url=found[0])
                return
        await self.fetch(otherwise)

    async def remote_tips(self, login: Mapping[str, str], *branches: str) -> dict[str, str]:
        """The commits of those of these branches that the remote has now. Nothing is fetched."""
        try:
            listing = await Git().online(login)("ls-remote", self.url, *(f"refs/heads/{b}" for b in branches))
        except GitError as error:
            raise Stop("repo_unreachable", detail=str(error)) from None
        return {name: commit for commit, name in re.findall(r"(\w+)\trefs/heads/(.+)", listing)}

    async def branches(self) -> dict[str, str]:
        listing = await self.git("for-each-ref", "--format=%(refname:strip=2) %(objectname)", "refs/heads")
        return dict(line.rsplit(" ", 1) for line in listing.split("\n") if line)

    async def update(self, named: str | None, login: Mapping[str, str], *options: str) -> tuple[str, str]:
        """Fetch, and return the base branch (the one named, or the remote's default) and its commit."""
        if named:
            await self.fetch(login, *options)
            return await self._base(named, None)
        _, default = await both(self.fetch(login, *options), self.default_branch(login))
        return await self._base(None, default)

    async def base(self, named: str | None, login: Mapping[str, str]) -> tuple[str, str]:
        """Like `update`, for a mirror that has just been fetched."""
        return await self._base(named, None if named else await self.default_branch(login))

    async def _base(self, named: str | None, default: str | None) -> tuple[str, str]:
        branches = await self.branches()
        if (
            named
            and named not in branches
            and not await self.git.succeeds("check-ref-format", f"refs/heads/{named}")
        ):
            raise Stop("bad_base", base=named)
        if not branches:
            raise Stop("empty_repo")
        branch = named or default or (len(branches) == 1 and next(iter(branches)))
        if not branch:
            raise Stop("no_default_branch")
        if branch not in branches:
            raise Stop("no_base", base=branch)
        return branch, branches[branch]

    async def check_push(self, commit: str, login: Mapping[str, str]) -> None:
        """Check that the token may push. A forge's permissions describe only the user."""
        try:
            await self.git.online(login)(
                "push", "--dry-run", self.url, f"{commit}:refs/heads/octo-code-probe"
            )
        except GitError as error:
            raise Stop("no_push_rights", detail=str(error)) from None

    async def default_branch(self, login: Mapping[str, str]) -> str | None:
        try:
            head = await Git().online(login)("ls-remote", "--symref", self.url, "HEAD")
        except GitError as error:
            raise Stop("repo_unreachable", detail=str(error)) from None
        match = re.match(r"ref: refs/heads/(.+)\tHEAD", head)
        return match[1] if match else None


async def remote_of(place: str) -> str:
    """The remote that a URL or a person's folder stands for: a clone stands for its origin."""
    folder = Path(place).expanduser()
    if not folder.is_dir():
        if re.match(r"[^/]+:", place):
            return place
        raise Stop("no_such_repo", place=place)
    git = Git().online({})
    try:
        common = Path(
            await git("-C", folder.resolve(), "rev-parse", "--path-format=absolute", "--git-common-dir")
        )
    except GitError:
        raise Stop("no_such_repo", place=place) from None
    if common.name != ".git":
        return str(common)
    origin = await git("-C", common, "config", "--default=", "--get", "remote.origin.url")
    return origin if re.match(r"[^/]+:", origin) else str((common.parent / origin).resolve())
