"""The fields that the bot reads from GitLab's replies."""

from datetime import UTC, datetime, timedelta
from typing import Literal

from pydantic import AwareDatetime, BaseModel

from bot.forges.forge import PullRequest
from bot.forges.rules import Pattern, PushRules

DEVELOPER = 30
# A note moves the MR's time only if that is over a minute old.
SETTLES_AFTER = timedelta(seconds=90)
STATES: dict[str, Literal["merged", "closed"]] = {"merged": "merged", "closed": "closed"}


class User(BaseModel):
    id: int
    username: str


class Account(User):
    name: str | None = None
    commit_email: str | None = None
    email: str | None = None


class PushRule(BaseModel):
    reject_unsigned_commits: bool | None = None
    reject_non_dco_commits: bool | None = None
    author_email_regex: str | None = None
    branch_name_regex: str | None = None

    def summary(self) -> PushRules:
        return PushRules(
            signed=bool(self.reject_unsigned_commits),
            signed_off=bool(self.reject_non_dco_commits),
            emails=[Pattern(pattern=f"(?i){self.author_email_regex}")] if self.author_email_regex else [],
            branches=[Pattern(pattern=self.branch_name_regex)] if self.branch_name_regex else [],
        )


class Member(BaseModel):
    access_level: int


class Project(BaseModel):
    visibility: str = "private"
    archived: bool = False
    permissions: dict[str, Member | None] = {}
    issues_enabled: bool = True
    builds_access_level: str = "enabled"
    squash_option: str = "default_off"
    merge_pipelines_enabled: bool | None = None
    merge_trains_enabled: bool | None = None

    @property
    def can_push(self) -> bool:
        levels = [member.access_level for member in self.permissions.values() if member]
        # Access through a shared group shows as none at all. Git's own check then decides.
        return not self.archived and max(levels, default=DEVELOPER) >= DEVELOPER


class Position(BaseModel):
    base_sha: str | None = None
    head_sha: str | None = None
    old_path: str | None = None
    new_path: str | None = None
    old_line: int | None = None
    new_line: int | None = None


class Note(BaseModel):
    id: int
    body: str
    author: User
    created_at: AwareDatetime
    updated_at: AwareDatetime
    noteable_type: str | None = None
    noteable_iid: int | None = None
    system: bool
    internal: bool = False
    confidential: bool | None = None
    position: Position | None = None

    @property
    def secret(self) -> bool:
        return self.internal or bool(self.confidential)


class Event(BaseModel):
    created_at: AwareDatetime
    note: Note | None = None


class Ticket(BaseModel):
    iid: int
    web_url: str
    title: str
    description: str | None
    author: User
    confidential: bool = False


class Pipeline(BaseModel):
    id: int
    project_id: int
    sha: str
    status: str
    web_url: str


class DiffRefs(BaseModel):
    base_sha: str | None = None
    """The merge base. `start_sha` is the target branch's commit."""
    start_sha: str | None = None
    head_sha: str | None = None


class MergeRequest(Ticket):
    state: str
    draft: bool = False
    source_branch: str
    target_branch: str
    source_project_id: int | None
    target_project_id: int
    sha: str | None
    merge_commit_sha: str | None = None
    squash_commit_sha: str | None = None
    updated_at: AwareDatetime
    reviewers: list[User] | None = None
    detailed_merge_status: str = ""
    head_pipeline: Pipeline | None = None
    diff_refs: DiffRefs | None = None
    """Missing in lists, and for a moment after the MR is opened."""

    def summary(self) -> PullRequest:
        now = datetime.now(UTC)
        unsettled = "" if now - self.updated_at > SETTLES_AFTER else now.isoformat()
        # A fast-forward makes no merge commit.
        landed = self.merge_commit_sha or self.squash_commit_sha or self.sha
        return PullRequest(
            number=self.iid,
            url=self.web_url,
            state=STATES.get(self.state, "open"),
            draft=self.draft,
            title=self.title,
            body=self.description or "",
            author=self.author.username,
            branch=self.source_branch,
            base=self.target_branch,
            head=self.sha or "",
            merge_commit=landed if self.state == "merged" else None,
            updated=f"{self.updated_at.isoformat()} {self.sha} {unsettled}",
            ref=f"refs/merge-requests/{self.iid}/head",
            start=self.diff_refs.base_sha if self.diff_refs else None,
            from_fork=self.source_project_id != self.target_project_id,
        )
