"""A repo on GitHub and its pull requests."""

import asyncio
import re
from base64 import b64encode
from collections.abc import Sequence
from typing import Any, Literal, TypeVar

import httpx
from pydantic import BaseModel

from bot.forges.addresses import address, is_github
from bot.forges.forge import Access, ForgeError, PullRequest
from bot.forges.github.api import Api, Sleep
from bot.forges.github.login import App, Installation, Token
from bot.forges.text import cut

T = TypeVar("T")

TITLE_LIMIT = 256
BODY_LIMIT = 65_536
DRAFT_MARK = "[Draft] "
# It leads the body, because the cut may fall inside a code block.
SHORTENED = "_The end of this description was cut to fit GitHub's limit._\n\n"
MUTATION = "mutation($id: ID!) { %s(input: {pullRequestId: $id}) { pullRequest { isDraft } } }"


class User(BaseModel):
    login: str


class Repo(BaseModel):
    owner: User
    private: bool
    archived: bool
    permissions: dict[str, bool] = {}


class End(BaseModel):
    ref: str
    sha: str


class Pull(BaseModel):
    number: int
    node_id: str
    html_url: str
    state: Literal["open", "closed"]
    draft: bool = False
    merged_at: str | None
    title: str
    body: str | None
    user: User | None
    head: End
    base: End
    merge_commit_sha: str | None
    updated_at: str
    requested_reviewers: list[User] | None = None

    def summary(self) -> PullRequest:
        state: Literal["open", "merged", "closed"] = "merged" if self.merged_at else self.state
        return PullRequest(
            number=self.number,
            url=self.html_url,
            state=state,
            draft=self.draft,
            title=self.title,
            body=self.body or "",
            author=self.user.login if self.user else "ghost",
            branch=self.head.ref,
            base=self.base.ref,
            head=self.head.sha,
            merge_commit=self.merge_commit_sha if self.merged_at else None,
            updated=f"{self.updated_at} {self.head.sha}",
            ref=f"refs/pull/{self.number}/head",
        )


class GitHub:
    """Keep one for each repo: it holds the App's current token."""

    def __init__(
        self,
        url: str,
        login: Token | App,
        http: httpx.AsyncClient,
        api_url: str | None = None,
        *,
        sleep: Sleep = asyncio.sleep,
    ) -> None:
        where = address(url)
        if where is None or not re.fullmatch(r"\w[\w.-]*/(?!\.\.?$)[\w.-]+", where.path, re.ASCII):
            raise ForgeError(
                "missing", "That is not a GitHub repo's URL. Write it as https://HOST/OWNER/NAME."
            )
        usual = where.root.replace("://", "://api.") if is_github(url) else f"{where.root}/api/v3"
        self.url = f"{where.root}/{where.path}.git"
        self._root = where.root
        self._api = Api(http, api_url or usual, where.path, sleep)
        self._repo_url = f"{self._api.url}/repos/{where.path}"
        self._login = Installation(login, self._api, where.path) if isinstance(login, App) else login

    async def git_config(self) -> dict[str, str]:
        basic = b64encode(f"x-access-token:{await self._token()}".encode()).decode()
        return {f"http.{self._root}/.extraHeader": f"Authorization: Basic {basic}", "credential.helper": ""}

    async def access(self) -> Access:
        repo = await self._call(Repo, "GET", self._repo_url)
        if isinstance(self._login, Installation):
            # The repo's `permissions` describe a user's role, and an App has none.
            can_push = (await self._login.grant()).can_publish
        else:
            can_push = repo.permissions.get("push", False)
        return Access(public=not repo.private, can_push=can_push and not repo.archived)

    async def publish(self, *, branch: str, base: str, title: str, body: str, draft: bool) -> PullRequest:
        """Open the branch's PR, or update the open one. That keeps its base: a person may have moved it."""
        # After a transfer the old URL still works, but the search needs the new owner.
        owner = (await self._call(Repo, "GET", self._repo_url)).owner.login
        head = f"{owner}:{branch}"
        pull = await self._find(head)
        if pull is None:
            try:
                return (await self._create(branch, base, title, body, draft)).summary()
            except ForgeError as error:
                # A create whose reply was lost makes its own retry a duplicate.
                if error.kind not in ("refused", "unavailable") or not (pull := await self._find(head)):
                    raise
        return (await self._update(pull, title, body, draft)).summary()

    async def pull_request(self, number: int) -> PullRequest | None:
        try:
            return (await self._call(Pull, "GET", f"{self._repo_url}/pulls/{number}")).summary()
        except ForgeError as error:
            if error.kind != "missing":
                raise
        # Losing sight of the whole repo is a 404 too, and must not pass for "no such PR".
        await self._call(Repo, "GET", self._repo_url)
        return None

    async def request_reviewers(self, number: int, logins: Sequence[str]) -> list[str]:
        # One call each, because GitHub refuses a whole list for one bad login.
        return [login for login in dict.fromkeys(logins) if not await self._request_review(number, login)]

    async def _request_review(self, number: int, login: str) -> bool:
        url = f"{self._repo_url}/pulls/{number}/requested_reviewers"
        try:
            pull = await self._call(Pull, "POST", url, json={"reviewers": [login]})
        except ForgeError as error:
            if error.kind != "refused":
                raise
            return False
        return any(user.login.lower() == login.lower() for user in pull.requested_reviewers or [])

    async def _find(self, head: str) -> Pull | None:
        search = {"head": head, "state": "open"}
        pulls = await self._call(list[Pull], "GET", f"{self._repo_url}/pulls", params=search)
        return pulls[0] if pulls else None

    async def _create(self, branch: str, base: str, title: str, body: str, draft: bool) -> Pull:
        fields = {"head": branch, "base": base, "draft": draft, **_fitted(title, body)}
        try:
            return await self._call(Pull, "POST", f"{self._repo_url}/pulls", json=fields)
        except ForgeError as error:
            if not (draft and _has_no_drafts(error)):
                raise
        return await self._create(branch, base, DRAFT_MARK + title, body, draft=False)

    async def _update(self, pull: Pull, title: str, body: str, draft: bool) -> Pull:
        if draft and not pull.draft:
            try:
                await self._mutate("convertPullRequestToDraft", pull)
            except ForgeError as error:
                if not _has_no_drafts(error):
                    raise
                title = DRAFT_MARK + title
        url = f"{self._repo_url}/pulls/{pull.number}"
        pull = await self._call(Pull, "PATCH", url, json=_fitted(title, body))
        # Last, so that the reviewers whom this notifies find the new text.
        if pull.draft and not draft:
            await self._mutate("markPullRequestReadyForReview", pull)
            pull.draft = False
        return pull

    async def _mutate(self, name: str, pull: Pull) -> None:
        request = {"query": MUTATION % name, "variables": {"id": pull.node_id}}
        await self._call(dict[str, Any], "POST", self._api.graphql_url, json=request)

    async def _call(self, shape: type[T], method: str, url: str, **options: Any) -> T:
        token = await self._token()
        try:
            return await self._api.call(shape, method, url, token, **options)
        except ForgeError as error:
            if error.kind != "login" or not isinstance(self._login, Installation):
                raise
            self._login.forget(token)
        return await self._api.call(shape, method, url, await self._token(), **options)

    async def _token(self) -> str:
        if isinstance(self._login, Installation):
            return (await self._login.grant()).token
        return self._login.checked()


def _has_no_drafts(error: ForgeError) -> bool:
    """Drafts in private repos depend on the owner's plan, and the refusal has no code of its own."""
    return error.kind == "refused" and "draft pull requests" in error.message.lower()


def _fitted(title: str, body: str) -> dict[str, str]:
    title = " ".join(title.split())
    if len(title) > TITLE_LIMIT:
        title = cut(title, TITLE_LIMIT - 1) + "…"
    if len(body) > BODY_LIMIT:
        body = SHORTENED + cut(body, BODY_LIMIT - len(SHORTENED))
    return {"title": title, "body": body}
