"""The fields that the bot reads from Gitea's replies."""

from datetime import UTC, datetime, timedelta
from typing import Literal

from pydantic import AwareDatetime, BaseModel

from bot.forges.conversation import Post, Ticket, User
from bot.forges.forge import PullRequest

# Gitea's times are whole seconds, so a second comment can arrive under the time of the first.
SETTLES_AFTER = timedelta(seconds=10)


class Account(User):
    full_name: str = ""
    email: str = ""


class ReviewComment(Post):
    path: str
    diff_hunk: str
    position: int
    original_position: int


class Review(Post):
    state: str
    dismissed: bool
    comments_count: int
    submitted_at: AwareDatetime


class Owner(User):
    visibility: str = "public"


class Repo(BaseModel):
    owner: Owner
    private: bool
    archived: bool
    mirror: bool = False
    permissions: dict[str, bool] = {}
    has_issues: bool
    external_tracker: object = None
    allow_squash_merge: bool
    default_merge_style: str


class BranchRef(BaseModel):
    label: str
    """The branch's name. `ref` loses it once the branch is deleted."""
    sha: str
    repo_id: int


class Pull(Ticket):
    state: Literal["open", "closed"]
    draft: bool = False
    head: BranchRef
    base: BranchRef
    merged: bool
    merge_base: str = ""
    merge_commit_sha: str | None
    updated_at: AwareDatetime

    def summary(self) -> PullRequest:
        now = datetime.now(UTC)
        unsettled = "" if now - self.updated_at > SETTLES_AFTER else now.isoformat()
        return PullRequest(
            number=self.number,
            url=self.html_url,
            state="merged" if self.merged else self.state,
            draft=self.draft,
            title=self.title,
            body=self.text,
            author=self.author.login,
            branch=self.head.label,
            base=self.base.label,
            head=self.head.sha,
            merge_commit=self.merge_commit_sha if self.merged else None,
            updated=f"{self.updated_at.isoformat()} {self.head.sha} {unsettled}",
            ref=f"refs/pull/{self.number}/head",
            start=self.merge_base or None,
            from_fork=self.head.repo_id != self.base.repo_id,
        )
