"""A repo on Gitea or Forgejo, and its pull requests."""

import asyncio
from collections.abc import Sequence

import httpx

from bot.forges.addresses import locate_repo
from bot.forges.calls import Sleep, TransientError
from bot.forges.description import bare_title
from bot.forges.forge import Access, Ci, CiFailure, ForgeError, PullRequest
from bot.forges.gitea.ci import read_ci, rerun_jobs
from bot.forges.gitea.conversation import BODY_LIMIT, GiteaComments
from bot.forges.gitea.shapes import Account, Pull, Repo
from bot.forges.once import merge_once, publish_once
from bot.forges.posts import format_title, truncate
from bot.forges.rest import Dialect, RestClient, checked_token
from bot.forges.rules import Author, PushRules

GRANTS = (
    "write access, and its token the scopes write:repository, write:issue, read:user and read:organization"
)
DRAFT_MARK = "WIP: "
DIALECT = Dialect("Gitea", {"limit": 50}, GRANTS)


class Gitea(GiteaComments):
    """A repo on Gitea or Forgejo."""

    def __init__(
        self,
        url: str,
        token: str,
        http: httpx.AsyncClient,
        api_url: str | None = None,
        *,
        sleep: Sleep = asyncio.sleep,
    ) -> None:
        if (where := locate_repo(url, api_url, "/api/v1")) is None:
            raise ForgeError(
                "missing", "That is not a Gitea repo's URL. Write it as https://HOST/OWNER/NAME."
            )
        # There are no nested groups, so whatever precedes the owner is the server's sub-path.
        *below, owner, name = where.path.split("/")
        self._root, repo = "/".join([where.root, *below]), f"{owner}/{name}"
        self.url = f"{self._root}/{repo}.git"
        api = (api_url or f"{self._root}/api/v1").rstrip("/")
        token = checked_token(DIALECT.name, token)
        super().__init__(RestClient(DIALECT, api, f"/repos/{repo}", repo, token, http, sleep))
        # Gitea checks for a duplicate and then inserts, so two creates at once can both pass.
        self._publishing = asyncio.Lock()

    async def git_config(self) -> dict[str, str]:
        return await self._api.git_config(self._root)

    async def access(self) -> Access:
        repo = await self._api.call(Repo, "GET", "")
        return Access(
            public=not repo.private and repo.owner.visibility != "private",
            can_push=repo.permissions.get("push", False) and not (repo.archived or repo.mirror),
            internal=not repo.private and repo.owner.visibility == "limited",
        )

    async def author(self) -> Author | None:
        me = await self._api.call(Account, "GET", f"{self._api.url}/user")
        return Author(name=me.full_name or me.login, email=me.email) if me.email else None

    async def rules(self, branch: str) -> PushRules | None:
        """Report no rules: Gitea has them only for protected branches, and the bot pushes to none."""
        return PushRules()

    async def is_protected(self, branch: str) -> bool:
        return await self._api.is_protected("/branches", branch)

    async def retarget(self, number: int, base: str) -> None:
        await self._edit(number, base=base)

    async def retitle(self, number: int, title: str) -> PullRequest:
        now = await self._api.call(Pull, "GET", f"/pulls/{number}")
        return await self._edit(number, title=format_title(title, DRAFT_MARK if now.draft else ""))

    async def set_draft(self, number: int, draft: bool) -> PullRequest:
        now = await self._api.call(Pull, "GET", f"/pulls/{number}")
        if now.draft == draft:
            return now.summary()
        return await self._edit(
            number, title=format_title(bare_title(now.title), DRAFT_MARK if draft else "")
        )

    async def set_open(self, number: int, is_open: bool) -> PullRequest:
        return await self._edit(number, state="open" if is_open else "closed")

    async def _edit(self, number: int, **fields: str) -> PullRequest:
        return (await self._api.call(Pull, "PATCH", f"/pulls/{number}", json=fields)).summary()

    async def publish(self, *, branch: str, base: str, title: str, body: str, draft: bool) -> PullRequest:
        api = self._api
        text = {"title": format_title(title, DRAFT_MARK if draft else ""), "body": truncate(body, BODY_LIMIT)}

        async def find() -> int | None:
            # Gitea ignores a `head` filter, and its look-up by branch can give an old merged PR.
            async for pull in api.each(list[Pull], "/pulls", state="open"):
                if pull.head.label == branch and pull.head.repo_id == pull.base.repo_id:
                    return pull.number
            return None

        async def create() -> PullRequest:
            pull = await api.call(Pull, "POST", "/pulls", json={"head": branch, "base": base, **text})
            return pull.summary()

        async with self._publishing:
            return await publish_once(find, create, lambda number: self._edit(number, **text))

    async def pull_request(self, number: int) -> PullRequest | None:
        pull = await self._api.find(Pull, f"/pulls/{number}")
        return pull.summary() if pull else None

    async def open_pulls(self) -> list[PullRequest]:
        return [p.summary() async for p in self._api.each(list[Pull], "/pulls", state="open", sort="oldest")]

    async def request_reviewers(self, number: int, logins: Sequence[str]) -> list[str]:
        refused = []
        # One call each, because Gitea refuses a whole list for one bad login.
        for login in dict.fromkeys(logins):
            try:
                path = f"/pulls/{number}/requested_reviewers"
                await self._api.call(object, "POST", path, json={"reviewers": [login]})
            except ForgeError as error:
                if error.kind not in ("refused", "missing"):
                    raise
                refused.append(login)
        return refused

    async def ci(self, commit: str, *, logs: bool = False) -> Ci:
        return await read_ci(self._api, self._root, commit, logs)

    async def rerun(self, commit: str, failures: Sequence[CiFailure]) -> list[str]:
        return await rerun_jobs(self._api, commit, failures)

    async def merge(self, number: int, commit: str) -> str:
        api, path = self._api, f"/pulls/{number}"
        repo = await api.call(Repo, "GET", "")
        # Under GitHub's name for the head, `sha`, Gitea would merge whatever is there.
        fields = {
            "Do": "squash" if repo.allow_squash_merge else repo.default_merge_style,
            "head_commit_id": commit,
        }

        async def read() -> PullRequest:
            return (await api.call(Pull, "GET", path)).summary()

        async def merge() -> None:
            try:
                await api.send("POST", f"{path}/merge", json=fields)
            except ForgeError as error:
                # The same words serve for a check in progress and for a conflict.
                if "try again later" in error.message.lower():
                    raise TransientError(
                        f"Gitea can't merge #{number}: it has a conflict, or is still being checked. "
                        "Resolve any conflict, then try again."
                    ) from None
                raise

        return await merge_once(read, merge, commit, api.sleep)

    async def is_queued(self, number: int) -> bool:
        return False
