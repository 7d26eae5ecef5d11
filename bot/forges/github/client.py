"""A repo on GitHub and its pull requests."""

import asyncio
import re
import time
from collections.abc import Callable, Sequence
from urllib.parse import urlsplit

import httpx
from cachetools import LRUCache

from bot.forges.addresses import address, is_github
from bot.forges.calls import Sleep
from bot.forges.forge import (
    Access,
    Ci,
    CiFailure,
    ForgeError,
    PullRequest,
    ignoring,
)
from bot.forges.github import merging
from bot.forges.github.ci import Checks
from bot.forges.github.conversation import BODY_LIMIT, GitHubComments, fitted_title
from bot.forges.github.login import App, Token
from bot.forges.github.rules import push_rules, rules_of
from bot.forges.github.session import GitHubApi
from bot.forges.github.shapes import Comparison, Pull
from bot.forges.once import publish_once
from bot.forges.rules import Author, PushRules
from bot.forges.text import cut

MERGE_BASES_KEPT = 1000
DRAFT_MARK = "[Draft] "
# It leads the body, because the cut may fall inside a code block.
SHORTENED = "_The end of this description was cut to fit GitHub's limit._\n\n"
MUTATION = "mutation($id: ID!) { %s(input: {pullRequestId: $id}) { pullRequest { isDraft } } }"


class GitHub(GitHubComments):
    """A repo on GitHub. Keep one for each repo: it holds the App's token and the response cache."""

    def __init__(
        self,
        url: str,
        login: Token | App,
        http: httpx.AsyncClient,
        api_url: str | None = None,
        *,
        sleep: Sleep = asyncio.sleep,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        where = address(url)
        if where is None or not re.fullmatch(r"\w[\w.-]*/(?!\.\.?$)[\w.-]+", where.path, re.ASCII):
            raise ForgeError(
                "missing", "That is not a GitHub repo's URL. Write it as https://HOST/OWNER/NAME."
            )
        usual = where.root.replace("://", "://api.") if is_github(url) else f"{where.root}/api/v3"
        self.url = f"{where.root}/{where.path}.git"
        self._root = where.root
        super().__init__(GitHubApi(api_url or usual, where.path, login, http, sleep), clock)
        self._checks = Checks(self._api, clock)
        self._merge_bases = LRUCache[str, str](MERGE_BASES_KEPT)

    async def git_config(self) -> dict[str, str]:
        return await self._api.git_config(self._root)

    async def access(self) -> Access:
        repo = await self._api.repo()
        if installation := self._api.installation:
            # The repo's `permissions` describe a user's role, and an App has none.
            can_push = (await installation.grant()).can_publish
        else:
            can_push = repo.permissions.get("push", False)
        return Access(
            public=not repo.private,
            can_push=can_push and not repo.archived,
            internal=repo.visibility == "internal",
        )

    async def author(self) -> Author:
        me, host = await self._api.account(), urlsplit(self._root).hostname
        return Author(name=me.name or me.login, email=f"{me.id}+{me.login}@users.noreply.{host}")

    async def rules(self, branch: str) -> PushRules | None:
        rules = await rules_of(self._api, branch)
        return None if rules is None else push_rules(rules)

    async def is_protected(self, branch: str) -> bool:
        return await self._api.is_protected("/branches", branch)

    async def retarget(self, number: int, base: str) -> None:
        await self._edit(number, base=base)

    async def retitle(self, number: int, title: str) -> PullRequest:
        pull = await self._api.call(Pull, "GET", f"/pulls/{number}")
        mark = DRAFT_MARK if pull.title.startswith(DRAFT_MARK) else ""
        return (await self._edit(number, title=fitted_title(mark + title))).summary()

    async def set_draft(self, number: int, draft: bool) -> PullRequest:
        """Where the plan has no drafts this is refused, because a mark in the title holds up no merge."""
        pull = await self._api.call(Pull, "GET", f"/pulls/{number}")
        if not draft and pull.title.startswith(DRAFT_MARK):
            await self._edit(number, title=pull.title.removeprefix(DRAFT_MARK))
        if pull.draft != draft:
            await self._mutate(
                "convertPullRequestToDraft" if draft else "markPullRequestReadyForReview", pull
            )
        return (await self._api.call(Pull, "GET", f"/pulls/{number}")).summary()

    async def set_open(self, number: int, is_open: bool) -> PullRequest:
        return (await self._edit(number, state="open" if is_open else "closed")).summary()

    async def _edit(self, number: int, **fields: str) -> Pull:
        return await self._api.call(Pull, "PATCH", f"/pulls/{number}", json=fields)

    async def publish(self, *, branch: str, base: str, title: str, body: str, draft: bool) -> PullRequest:
        """Open the branch's PR, or update the open one. That keeps its base: a person may have moved it."""
        # After a transfer the old URL still works, but the search needs the new owner.
        owner = (await self._api.repo()).owner.login
        pull = await publish_once(
            lambda: self._find(f"{owner}:{branch}"),
            lambda: self._create(branch, base, title, body, draft),
            lambda found: self._update(found, title, body, draft),
        )
        return pull.summary()

    async def pull_request(self, number: int) -> PullRequest | None:
        pull = await self._api.find(Pull, f"/pulls/{number}")
        return pull.summary().model_copy(update={"start": await self._merge_base(pull)}) if pull else None

    async def _merge_base(self, pull: Pull) -> str | None:
        """Find the merge base. A merged PR keeps, as its base's commit, one from before the merge."""
        path = f"/compare/{pull.base.sha}...{pull.head.sha}"
        if path not in self._merge_bases:
            # Only the first page carries the whole diff.
            if (found := await self._api.find_if_allowed(Comparison, path, per_page=1, page=2)) is None:
                return None
            self._merge_bases[path] = found.merge_base_commit.sha
        return self._merge_bases[path]

    async def open_pulls(self) -> list[PullRequest]:
        # Oldest first, so that a new PR spoils the cache for the last page alone.
        pulls = self._api.each(list[Pull], "/pulls", state="open", sort="created", direction="asc")
        return [pull.summary() async for pull in pulls]

    async def ci(self, commit: str, *, logs: bool = False) -> Ci:
        return await self._checks.ci(commit, logs)

    async def rerun(self, commit: str, failures: Sequence[CiFailure]) -> list[str]:
        return await self._checks.rerun(commit, failures)

    async def merge(self, number: int, commit: str) -> str | None:
        return await merging.merge(self._api, number, commit)

    async def is_queued(self, number: int) -> bool:
        return await merging.is_queued(self._api, number)

    async def request_reviewers(self, number: int, logins: Sequence[str]) -> list[str]:
        # One call each, because GitHub refuses a whole list for one bad login.
        return [login for login in dict.fromkeys(logins) if not await self._request_review(number, login)]

    async def _request_review(self, number: int, login: str) -> bool:
        url = f"/pulls/{number}/requested_reviewers"
        with ignoring("refused"):
            pull = await self._api.call(Pull, "POST", url, json={"reviewers": [login]})
            return any(user.login.lower() == login.lower() for user in pull.requested_reviewers or [])
        return False

    async def _find(self, head: str) -> Pull | None:
        search = {"head": head, "state": "open"}
        pulls = await self._api.call(list[Pull], "GET", "/pulls", params=search)
        return pulls[0] if pulls else None

    async def _create(self, branch: str, base: str, title: str, body: str, draft: bool) -> Pull:
        fields = {"head": branch, "base": base, "draft": draft, **_fitted(title, body)}
        try:
            return await self._api.call(Pull, "POST", "/pulls", json=fields)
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
        pull = await self._edit(pull.number, **_fitted(title, body))
        # Last, so that the reviewers whom this notifies find the new text.
        if pull.draft and not draft:
            await self._mutate("markPullRequestReadyForReview", pull)
            pull.draft = False
        return pull

    async def _mutate(self, name: str, pull: Pull) -> None:
        await self._api.graphql(MUTATION % name, id=pull.node_id)


def _has_no_drafts(error: ForgeError) -> bool:
    """Drafts in private repos depend on the owner's plan, and the refusal has no code of its own."""
    return error.kind == "refused" and "draft pull requests" in error.message.lower()


def _fitted(title: str, body: str) -> dict[str, str]:
    if len(body) > BODY_LIMIT:
        body = SHORTENED + cut(body, BODY_LIMIT - len(SHORTENED))
    return {"title": fitted_title(title), "body": body}
