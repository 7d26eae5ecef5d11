"""A project on GitLab and its merge requests."""

import asyncio
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

import httpx

from bot.forges.addresses import locate_repo
from bot.forges.calls import Sleep, TransientError, with_retries
from bot.forges.description import bare_title
from bot.forges.forge import Access, Ci, CiFailure, ForgeError, PullRequest
from bot.forges.gitlab.ci import read_ci, rerun_jobs
from bot.forges.gitlab.conversation import BODY_LIMIT, GitLabComments
from bot.forges.gitlab.shapes import Account, MergeRequest, Project, PushRule, User
from bot.forges.once import merge_once, publish_once
from bot.forges.posts import format_title, truncate
from bot.forges.rest import Dialect, RestClient, checked_token
from bot.forges.rules import Author, PushRules
from bot.forges.text import without_commands

DIALECT = Dialect("GitLab", {"per_page": 100}, "the Developer role or higher, and its token the scope api")
DRAFT_MARK = "Draft: "
UNDECIDED = ("unchecked", "checking", "preparing", "approvals_syncing")
# GitLab has been seen to take 37 s to notice a branch that was just pushed.
BRANCH_WAITS = (1, 2, 4, 8, 15, 15, 15)


class GitLab(GitLabComments):
    """A project on GitLab."""

    def __init__(
        self,
        url: str,
        token: str,
        http: httpx.AsyncClient,
        api_url: str | None = None,
        *,
        sleep: Sleep = asyncio.sleep,
    ) -> None:
        if (where := locate_repo(url, api_url, "/api/v4")) is None:
            raise ForgeError(
                "missing", "That is not a GitLab project's URL. Write it as https://HOST/GROUP/NAME."
            )
        self._root, self.url = where.root, f"{where.root}/{where.path}.git"
        api, home = (api_url or f"{where.root}/api/v4").rstrip("/"), f"/projects/{quote(where.path, safe='')}"
        token = checked_token(DIALECT.name, token)
        super().__init__(RestClient(DIALECT, api, home, where.path, token, http, sleep))
        self._publishing = asyncio.Lock()

    async def git_config(self) -> dict[str, str]:
        return await self._api.git_config(self._root)

    async def access(self) -> Access:
        project = await self._api.call(Project, "GET", "")
        return Access(
            public=project.visibility == "public",
            can_push=project.can_push,
            internal=project.visibility == "internal",
        )

    async def author(self) -> Author | None:
        me = await self._api.call(Account, "GET", f"{self._api.url}/user")
        email = me.commit_email or me.email
        return Author(name=me.name or me.username, email=email) if email else None

    async def rules(self, branch: str) -> PushRules | None:
        try:
            response = await with_retries(lambda _: self._api.send("GET", "/push_rule"), self._api.sleep)
        except ForgeError as error:
            if error.kind not in ("rights", "missing"):
                raise
            # The free tier has no push rules.
            return PushRules() if error.kind == "missing" else None
        is_unset = response.content.strip() == b"null"
        return PushRules() if is_unset else self._api.parse(PushRule, response).summary()

    async def is_protected(self, branch: str) -> bool:
        return await self._api.is_protected("/repository/branches", branch)

    async def retarget(self, number: int, base: str) -> None:
        await self._edit(number, target_branch=base)

    async def retitle(self, number: int, title: str) -> PullRequest:
        now = await self._api.call(MergeRequest, "GET", f"/merge_requests/{number}")
        return await self._edit(number, title=format_title(title, DRAFT_MARK if now.draft else ""))

    async def set_draft(self, number: int, draft: bool) -> PullRequest:
        now = await self._api.call(MergeRequest, "GET", f"/merge_requests/{number}")
        if now.draft == draft:
            return now.summary()
        return await self._edit(
            number, title=format_title(bare_title(now.title), DRAFT_MARK if draft else "")
        )

    async def set_open(self, number: int, is_open: bool) -> PullRequest:
        return await self._edit(number, state_event="reopen" if is_open else "close")

    async def _edit(self, number: int, **fields: str) -> PullRequest:
        return (await self._api.call(MergeRequest, "PUT", f"/merge_requests/{number}", json=fields)).summary()

    async def publish(self, *, branch: str, base: str, title: str, body: str, draft: bool) -> PullRequest:
        api, path = self._api, "/merge_requests"
        description = without_commands(truncate(body, BODY_LIMIT))
        text = {"title": format_title(title, DRAFT_MARK if draft else ""), "description": description}

        async def find() -> int | None:
            async for each in api.each(list[MergeRequest], path, source_branch=branch, state="opened"):
                # A fork can have a branch of the same name.
                if each.source_project_id == each.target_project_id:
                    return each.iid
            return None

        async def create() -> PullRequest:
            fields = {"source_branch": branch, "target_branch": base, **text}
            for wait in BRANCH_WAITS:
                try:
                    return (await api.call(MergeRequest, "POST", path, json=fields)).summary()
                except ForgeError as error:
                    if not ("source_branch" in error.message and "does not exist" in error.message):
                        raise
                await api.sleep(wait)
            return (await api.call(MergeRequest, "POST", path, json=fields)).summary()

        async with self._publishing:
            return await publish_once(find, create, lambda number: self._edit(number, **text))

    async def pull_request(self, number: int) -> PullRequest | None:
        found = await self._api.find(MergeRequest, f"/merge_requests/{number}")
        return found.summary() if found else None

    async def open_pulls(self) -> list[PullRequest]:
        found = self._api.each(list[MergeRequest], "/merge_requests", state="opened", sort="asc")
        return [each.summary() async for each in found]

    async def request_reviewers(self, number: int, logins: Sequence[str]) -> list[str]:
        api, path = self._api, f"/merge_requests/{number}"
        users = (await api.call(MergeRequest, "GET", path)).reviewers or []
        for login in dict.fromkeys(logins):
            users += await api.call(list[User], "GET", f"{api.url}/users", params={"username": login})
        # This replaces the set, and drops without a word whoever has no access or exceeds the plan's count.
        fields = {"reviewer_ids": list(dict.fromkeys(user.id for user in users))}
        kept = (await api.call(MergeRequest, "PUT", path, json=fields)).reviewers or [] if users else []
        names = {user.username.lower() for user in kept}
        return [login for login in dict.fromkeys(logins) if login.lower() not in names]

    async def ci(self, commit: str, *, logs: bool = False) -> Ci:
        return await read_ci(self._api, commit, logs)

    async def rerun(self, commit: str, failures: Sequence[CiFailure]) -> list[str]:
        return await rerun_jobs(self._api, commit)

    async def merge(self, number: int, commit: str) -> str | None:
        api, path = self._api, f"/merge_requests/{number}"
        project = await api.call(Project, "GET", "")
        fields = {"sha": commit, "squash": project.squash_option != "never"}

        async def read() -> PullRequest:
            return (await api.call(MergeRequest, "GET", path)).summary()

        async def merge() -> None:
            try:
                await api.send("PUT", f"{path}/merge", json=fields)
            except ForgeError as error:
                if error.kind not in ("login", "refused"):
                    raise
                raise _explain_refusal(error, await api.call(MergeRequest, "GET", path)) from None

        # The plain call would merge past the train.
        has_train = project.merge_trains_enabled and project.merge_pipelines_enabled
        if has_train and (await read()).state == "open":
            await self._join_train(number, fields)
            return None
        return await merge_once(read, merge, commit, api.sleep)

    async def is_queued(self, number: int) -> bool:
        return await self._api.find(dict[str, Any], f"/merge_trains/merge_requests/{number}") is not None

    async def _join_train(self, number: int, fields: dict[str, Any]) -> None:
        api, path = self._api, f"/merge_trains/merge_requests/{number}"
        try:
            await api.call(object, "POST", path, json=fields)
        except ForgeError as error:
            if error.kind not in ("login", "refused"):
                raise
            # A call whose answer was lost makes its own retry fail.
            if not await self.is_queued(number):
                why = _explain_refusal(
                    error, await api.call(MergeRequest, "GET", f"/merge_requests/{number}")
                )
                raise why if isinstance(why, ForgeError) else ForgeError("unavailable", str(why)) from None


def _explain_refusal(refusal: ForgeError, request: MergeRequest) -> Exception:
    """Explain a refused merge from the MR as read just after it. The refusal itself gives no reason."""
    status, name = request.detailed_merge_status, f"!{request.iid}"
    if refusal.kind == "login":
        # That read worked, so the token is good.
        return ForgeError(
            "rights",
            f"GitLab does not let the bot merge into {request.target_branch}. "
            f"Merge at {request.web_url}, or allow the bot's role to merge into that branch.",
        )
    if status in UNDECIDED or request.state == "locked":
        return TransientError(f"GitLab is still working out whether {name} can merge. Try again in a minute.")
    if status in ("", "mergeable"):
        return refusal
    return ForgeError(
        "refused",
        f"GitLab will not merge {name}: {status.replace('_', ' ')}. "
        f"See what is missing at {request.web_url}, then try again.",
    )
