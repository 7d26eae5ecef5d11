"""What a request asks of its task, besides the change itself."""

from enum import StrEnum

from pydantic import BaseModel

from bot.domain.slug import Slug


class GitAction(StrEnum):
    """A change that git makes, so that the coder is needed only for conflicts."""

    BACKPORT = "backport"
    REVERT = "revert"
    MERGE_BASE = "merge_base"


class Applied(BaseModel, frozen=True):
    """What git made of a `GitAction`."""

    digest: str  # of the change, without the files that conflicted
    conflicts: list[str]


class TaskOptions(BaseModel, frozen=True):
    # It was started by rule, and the dispatcher has yet to read it.
    unread: bool = False
    slug: Slug | None = None
    plan_first: bool = False
    no_test: bool = False
    model: str | None = None
    # The earlier task whose request, result and diff it carries.
    follows: int | None = None

    # The branch to start from, if that is not the repo's base.
    base: str | None = None
    # Where the gates, rules and guides come from, if that branch is not trusted.
    trusted_commit: str | None = None
    # The person's PR that it works on. With `own_pull`, that is looked up among the requester's.
    pull: int | None = None
    own_pull: bool = False
    action: GitAction | None = None
    # The PR to review, backport or revert. Without one, git takes the change of the task that it follows.
    source_pull: int | None = None
    applied: Applied | None = None

    @property
    def is_on_pull(self) -> bool:
        return self.own_pull or self.pull is not None
