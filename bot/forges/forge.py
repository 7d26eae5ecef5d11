"""What every forge offers."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Literal, Protocol

from pydantic import BaseModel

from bot.forges.rules import Author, PushRules

ErrorKind = Literal["login", "rights", "missing", "unavailable", "refused"]


class Access(BaseModel):
    public: bool
    can_push: bool
    internal: bool = False
    """Everyone who can sign in to the forge can read it."""

    @property
    def openness(self) -> int:
        """Higher for a repo that more people can read."""
        return 1 if self.internal else 2 if self.public else 0


class PullRequest(BaseModel):
    number: int
    url: str
    state: Literal["open", "merged", "closed"]
    draft: bool
    title: str
    body: str
    author: str
    branch: str
    base: str
    """A branch name."""
    head: str
    """A commit."""
    merge_commit: str | None
    """None until it is merged."""
    updated: str
    """Opaque. It changes when a comment, review or push arrives, and may change without one."""
    ref: str
    """What git can fetch for it, also when it comes from a fork."""
    start: str | None = None
    """The commit that its changes start from, also once it is merged. Only `pull_request` is sure to tell."""
    from_fork: bool = False
    """Its branch is in another repo, so `branch` names nothing here."""
    checks_pass: bool = False
    """The forge itself vouches for every check, also those that the bot may not read."""


class Comment(BaseModel):
    """A review, a comment on a line, or a comment in the conversation."""

    id: str
    author: str
    body: str
    path: str | None = None
    line: int | None = None
    hunk: str = ""
    verdict: Literal["approved", "changes"] | None = None
    trusted: bool
    """Written by a person with write access."""
    ours: bool = False
    """Written by `Forge.comment`. The author can't tell: the bot's token may be a person's own."""
    robot: bool = False
    """Written by an app or a service account, such as a review bot."""
    written_at: float | None = None
    """Only for a comment in the conversation that was never edited, since others can edit it too."""

    @property
    def in_words(self) -> str:
        """Who said what about which lines, for a model to read."""
        place = f" on {self.path}:{self.line or ''}" if self.path else ""
        return f"{self.author}{place}:\n{self.body}\n{self.hunk}".strip()


class Posted(BaseModel):
    """A comment in the conversation of an issue or a PR."""

    comment: Comment
    number: int
    on_pull: bool
    changed_at: float


class LineNote(BaseModel):
    """What a review says about one line of a PR's diff."""

    path: str
    line: int
    text: str
    old_path: str | None = None
    """If the file was renamed."""
    old_line: int | None = None
    """If the line is unchanged."""


class CiFailure(BaseModel):
    name: str
    url: str
    log: str
    """The useful tail. Empty if it was not asked for or can't be had."""
    runner_failed: bool = False
    """The forge blames the CI system, and not the code."""


class Ci(BaseModel):
    state: Literal["none", "pending", "green", "red", "stopped", "unknown"]
    """Red: a check failed and no job is running. Stopped: one was cancelled, or waits for a person.

    Unknown: nothing bad was seen, but the login may not read every check.
    """
    failures: list[CiFailure] = []
    passed: list[str] = []
    unfinished: list[str] = []
    """The names of the checks that are pending or stopped."""
    unreadable: list[str] = []
    """The grants that the login lacks."""


class Issue(BaseModel):
    number: int
    url: str
    title: str
    body: str
    comments: list[tuple[str, str]]
    """Author and text, oldest first."""


class ForgeError(Exception):
    """A call failed for good. The message can be shown to people: it holds no credential."""

    def __init__(self, kind: ErrorKind, message: str) -> None:
        # Pickle rebuilds an exception from its args, and durable workflows pickle errors.
        super().__init__(kind, message)
        self.kind = kind
        self.message = message

    def __str__(self) -> str:
        return self.message


@contextlib.contextmanager
def ignoring(*kinds: ErrorKind) -> Iterator[None]:
    """Suppress a ForgeError of these kinds, as `contextlib.suppress` does by type."""
    try:
        yield
    except ForgeError as error:
        if error.kind not in kinds:
            raise


class Forge(Protocol):
    """One repo at its host."""

    url: str
    """What git fetches and pushes."""

    async def git_config(self) -> dict[str, str]:
        """Git settings that carry the credential. They may expire, so ask before each use."""

    async def access(self) -> Access:
        """Who can see the repo, and whether the bot may push to it."""

    async def author(self) -> Author | None:
        """The name and address under which the forge knows the login's commits, if it says."""

    async def login(self) -> str:
        """The name under which the bot's comments appear. Empty where there are none."""

    async def rules(self, branch: str) -> PushRules | None:
        """What the forge demands of a push to the branch. None if the login can't see that."""

    async def is_protected(self, branch: str) -> bool:
        """Whether the forge protects the branch. False if it is missing, or the login can't tell."""

    async def retarget(self, number: int, base: str) -> None:
        """Aim a PR at another base branch."""

    async def retitle(self, number: int, title: str) -> PullRequest:
        """Give a PR another title. A draft stays one."""

    async def set_draft(self, number: int, draft: bool) -> PullRequest:
        """Make a PR a draft, or ready for review."""

    async def set_open(self, number: int, is_open: bool) -> PullRequest:
        """Close a PR without merging it, or open it again."""

    async def publish(
        self, *, branch: str, base: str, title: str, body: str, draft: bool
    ) -> PullRequest | None:
        """Open the branch's PR, or update the open one. None where there are no PRs."""

    async def pull_request(self, number: int) -> PullRequest | None:
        """The PR as it is now, or None if the repo has no such PR."""

    async def request_reviewers(self, number: int, logins: Sequence[str]) -> list[str]:
        """Ask for reviews, and return the logins that were refused."""

    async def open_pulls(self) -> list[PullRequest]:
        """Every open PR. Cheap enough to poll."""

    async def feedback(self, number: int) -> list[Comment]:
        """What was said on a PR, oldest first, without pending or dismissed reviews."""

    async def recent_comments(self, since: float) -> list[Posted]:
        """The comments on all issues and PRs since a time, oldest first. Cheap enough to poll."""

    async def ci(self, commit: str, *, logs: bool = False) -> Ci:
        """All the checks of a commit as one verdict. Cheap enough to poll, without `logs`."""

    async def rerun(self, commit: str, failures: Sequence[CiFailure]) -> list[str]:
        """Start a commit's failed checks again, and return the names of those that the forge could start."""

    async def comment(self, number: int, text: str, *, key: str, on_issue: bool = False) -> None:
        """Post on a PR or an issue, once for a key. The text goes as it is: see `sanitize`.

        GitLab numbers the two apart, and there the PR wins unless `on_issue` is set.
        """

    async def review(
        self, number: int, commit: str, text: str, notes: Sequence[LineNote], *, key: str
    ) -> None:
        """Post a review that gives no verdict, once for a key. A note that is refused goes into its text."""

    async def merge(self, number: int, commit: str) -> str | None:
        """Merge if the PR's head is `commit`, and return the merge commit. Safe to repeat.

        None: the PR has joined the repo's merge queue, and is not merged yet.
        """

    async def is_queued(self, number: int) -> bool:
        """Whether the PR is in the repo's merge queue."""

    async def open_ticket(self, title: str, body: str, *, key: str) -> str | None:
        """Open an issue, once for a key, and return its URL. None where issues are off."""

    async def issue(self, number: int, *, pull: bool = False) -> Issue | None:
        """An issue or a PR, cut to a bounded size. None if the repo has neither.

        GitLab numbers the two apart, and there the issue wins unless `pull` is set.
        """
