"""The fields that the bot reads from GitHub's replies about repos, PRs and issues."""

from datetime import UTC, datetime, timedelta
from typing import Literal

from pydantic import AwareDatetime, BaseModel

from bot.forges.conversation import IssueComment, Post, Ticket, User
from bot.forges.forge import PullRequest

# GitHub's times are whole seconds, so a second comment can arrive under the time of the first.
SETTLES_AFTER = timedelta(seconds=10)


class Account(User):
    name: str | None = None


class ReviewComment(IssueComment):
    pull_request_review_id: int | None
    path: str
    diff_hunk: str
    line: int | None = None
    original_line: int | None = None


class Review(Post):
    state: str
    submitted_at: AwareDatetime | None = None


class Repo(BaseModel):
    owner: User
    private: bool
    visibility: str = ""
    archived: bool
    permissions: dict[str, bool] = {}
    has_issues: bool = True
    # GitHub shows these three only to some logins.
    allow_squash_merge: bool = True
    allow_merge_commit: bool = True
    allow_rebase_merge: bool = True


class Commit(BaseModel):
    sha: str


class Comparison(BaseModel):
    merge_base_commit: Commit


class RepoId(BaseModel):
    id: int


class BranchRef(Commit):
    ref: str
    repo: RepoId | None
    """None once a fork is deleted."""


class Pull(Ticket):
    node_id: str
    state: Literal["open", "closed"]
    draft: bool = False
    head: BranchRef
    base: BranchRef
    updated_at: AwareDatetime
    merged_at: str | None
    merge_commit_sha: str | None
    mergeable_state: str = "unknown"
    requested_reviewers: list[User] | None = None

    def summary(self) -> PullRequest:
        settled = datetime.now(UTC) - self.updated_at > SETTLES_AFTER
        return PullRequest(
            number=self.number,
            url=self.html_url,
            state="merged" if self.merged_at else self.state,
            draft=self.draft,
            title=self.title,
            body=self.text,
            author=self.author.login,
            branch=self.head.ref,
            base=self.base.ref,
            head=self.head.sha,
            # Until the merge, this is only GitHub's trial commit.
            merge_commit=self.merge_commit_sha if self.merged_at else None,
            updated=f"{self.updated_at.isoformat()} {self.head.sha}{'' if settled else ' fresh'}",
            ref=f"refs/pull/{self.number}/head",
            from_fork=self.head.repo != self.base.repo,
            checks_pass=self.mergeable_state in ("clean", "has_hooks"),
        )
