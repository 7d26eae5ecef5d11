"""A repo on GitHub and its pull requests."""

import asyncio
import re
import time
from collections.abc import Callable, Sequence
from urllib.parse import urlsplit

import httpx

from bot.forges.addresses import address, is_github
from bot.forges.calls import Sleep
from bot.forges.forge import Access, Ci, CiFailure, Comment, ForgeError, Issue, LineNote, Posted, PullRequest
from bot.forges.github import merging
from bot.forges.github.ci import Checks
from bot.forges.github.conversation import BODY_LIMIT, Conversation, fitted_title
from bot.forges.github.login import App, Token
from bot.forges.github.rules import push_rules, rules_of
from bot.forges.github.session import Session
from bot.forges.github.shapes import Comparison, Pull
from bot.forges.rules import Author, PushRules
from bot.forges.text import cut

STARTS_KEPT = 1000
DRAFT_MARK = "[Draft] "
# It leads the body, because the cut may fall inside a code block.
SHORTENED = "_The end of this description was cut to fit GitHub's limit._\n\n"
MUTATION = "mutation($id: ID!) { %s(input: {pullRequestId: $id}) { pullRequest { isDraft } } }"


class GitHub:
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
        self._session = Session(api_url or usual, where.path, login, http, sleep)
        self._conversation = Conversation(self._session, clock)
        self._checks = Checks(self._session, clock)
        self._starts: dict[str, str] = {}

    async def git_config(self) -> dict[str, str]:
        return await self._session.git_config(self._root)

    async def access(self) -> Access:
        repo = await self._session.repo()
        if installation := self._session.installation:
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
        me, host = await self._session.account(), urlsplit(self._root).hostname
        return Author(name=me.name or me.login, email=f"{me.id}+{me.login}@users.noreply.{host}")

    async def login(self) -> str:
        return await self._session.me()

    async def rules(self, branch: str) -> PushRules | None:
        rules = await rules_of(self._session, branch)
        return None if rules is None else push_rules(rules)

    async def is_protected(self, branch: str) -> bool:
        return await self._session.is_protected("/branches", branch)

    async def retarget(self, number: int, base: str) -> None:
        await self._edit(number, base=base)

    async def retitle(self, number: int, title: str) -> PullRequest:
        pull = await self._session.call(Pull, "GET", f"/pulls/{number}")
        mark = DRAFT_MARK if pull.title.startswith(DRAFT_MARK) else ""
        return (await self._edit(number, title=fitted_title(mark + title))).summary()

    async def set_draft(self, number: int, draft: bool) -> PullRequest:
        """Where the plan has no drafts this is refused, because a mark in the title holds up no merge."""
        pull = await self._session.call(Pull, "GET", f"/pulls/{number}")
        if not draft and pull.title.startswith(DRAFT_MARK):
            await self._edit(number, title=pull.title.removeprefix(DRAFT_MARK))
        if pull.draft != draft:
            await self._mutate(
                "convertPullRequestToDraft" if draft else "markPullRequestReadyForReview", pull
            )
        return (await self._session.call(Pull, "GET", f"/pulls/{number}")).summary()

    async def set_open(self, number: int, is_open: bool) -> PullRequest:
        return (await self._edit(number, state="open" if is_open else "closed")).summary()

    async def _edit(self, number: int, **fields: str) -> Pull:
        return await self._session.call(Pull, "PATCH", f"/pulls/{number}", json=fields)

    async def publish(self, *, branch: str, base: str, title: str, body: str, draft: bool) -> PullRequest:
        """Open the branch's PR, or update the open one. That keeps its base: a person may have moved it."""
        # After a transfer the old URL still works, but the search needs the new owner.
        owner = (await self._session.repo()).owner.login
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
        pull = await self._session.find(Pull, f"/pulls/{number}")
        return pull.summary().model_copy(update={"start": await self._start(pull)}) if pull else None

    async def _start(self, pull: Pull) -> str | None:
        """Find the merge base. A merged PR keeps, as its base's commit, one from before the merge."""
        path = f"/compare/{pull.base.sha}...{pull.head.sha}"
        if path not in self._starts:
            # Only the first page carries the whole diff.
            if (found := await self._session.shown(Comparison, path, per_page=1, page=2)) is None:
                return None
            self._starts[path] = found.merge_base_commit.sha
            if len(self._starts) > STARTS_KEPT:
                del self._starts[next(iter(self._starts))]
        return self._starts[path]

    async def open_pulls(self) -> list[PullRequest]:
        # Oldest first, so that a new PR spoils the cache for the last page alone.
        pulls = self._session.each(list[Pull], "/pulls", state="open", sort="created", direction="asc")
        return [pull.summary() async for pull in pulls]

    async def feedback(self, number: int) -> list[Comment]:
        return await self._conversation.feedback(number)

    async def recent_comments(self, since: float) -> list[Posted]:
        return await self._conversation.recent(since)

    async def ci(self, commit: str, *, logs: bool = False) -> Ci:
        return await self._checks.ci(commit, logs)

    async def rerun(self, commit: str, failures: Sequence[CiFailure]) -> list[str]:
        return await self._checks.rerun(commit, failures)

    async def comment(self, number: int, text: str, *, key: str, on_issue: bool = False) -> None:
        await self._conversation.comment(number, text, key)

    async def review(
        self, number: int, commit: str, text: str, notes: Sequence[LineNote], *, key: str
    ) -> None:
        await self._conversation.review(number, commit, text, notes, key)

    async def merge(self, number: int, commit: str) -> str | None:
        return await merging.merge(self._session, number, commit)

    async def is_queued(self, number: int) -> bool:
        return await merging.is_queued(self._session, number)

    async def open_ticket(self, title: str, body: str, *, key: str) -> str | None:
        return await self._conversation.open_ticket(title, body, key)

    async def issue(self, number: int, *, pull: bool = False) -> Issue | None:
        return await self._conversation.issue(number)

    async def request_reviewers(self, number: int, logins: Sequence[str]) -> list[str]:
        # One call each, because GitHub refuses a whole list for one bad login.
        return [login for login in dict.fromkeys(logins) if not await self._request_review(number, login)]

    async def _request_review(self, number: int, login: str) -> bool:
        url = f"/pulls/{number}/requested_reviewers"
        try:
            pull = await self._session.call(Pull, "POST", url, json={"reviewers": [login]})
        except ForgeError as error:
            if error.kind != "refused":
                raise
            return False
        return any(user.login.lower() == login.lower() for user in pull.requested_reviewers or [])

    async def _find(self, head: str) -> Pull | None:
        search = {"head": head, "state": "open"}
        pulls = await self._session.call(list[Pull], "GET", "/pulls", params=search)
        return pulls[0] if pulls else None

    async def _create(self, branch: str, base: str, title: str, body: str, draft: bool) -> Pull:
        fields = {"head": branch, "base": base, "draft": draft, **_fitted(title, body)}
        try:
            return await self._session.call(Pull, "POST", "/pulls", json=fields)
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
        await self._session.graphql(MUTATION % name, id=pull.node_id)


def _has_no_drafts(error: ForgeError) -> bool:
    """Drafts in private repos depend on the owner's plan, and the refusal has no code of its own."""
    return error.kind == "refused" and "draft pull requests" in error.message.lower()


def _fitted(title: str, body: str) -> dict[str, str]:
    if len(body) > BODY_LIMIT:
        body = SHORTENED + cut(body, BODY_LIMIT - len(SHORTENED))
    return {"title": fitted_title(title), "body": body}
