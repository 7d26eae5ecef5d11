"""The fields that the bot reads. The others hold agents' settings and runners' folders, and are dropped."""

from pydantic import BaseModel

TICKS_A_DOLLAR = 10**10


class Named(BaseModel):
    id: str
    name: str


class Repository(BaseModel):
    url: str


class Workspace(Named):
    slug: str
    repos: list[Repository] | None = None


class Target(BaseModel):
    target_type: str
    target_id: str | None = None


class Agent(Named):
    owner_id: str | None = None
    permission_mode: str | None = None
    invocation_targets: list[Target] | None = None
    runtime_id: str | None = None
    runtime_bound: bool = True

    def refuses(self, member: str) -> bool:
        """Whether multica won't let this member run it. Being an admin is no exception."""
        if self.permission_mode is None or self.owner_id == member:
            return False
        targets = self.invocation_targets or [] if self.permission_mode == "public_to" else []
        return not any(each.target_type == "workspace" or each.target_id == member for each in targets)


class Runtime(BaseModel):
    id: str
    status: str


class Issue(BaseModel):
    id: str
    identifier: str
    title: str
    status: str
    status_category: str | None = None

    @property
    def category(self) -> str:
        """A workspace can add statuses of its own, each in a built-in category."""
        return self.status_category or self.status


class Issues(BaseModel):
    issues: list[Issue]


class Comment(BaseModel):
    id: str
    author_type: str
    content: str
    type: str = "comment"
    source_task_id: str | None = None  # the run that wrote it


class Usage(BaseModel):
    cost_usd_ticks: int | None = None


class Output(BaseModel):
    output: str | None = None
    pr_url: str | None = None


class AgentRun(BaseModel):
    """What multica calls a task: one go of an agent at an issue."""

    id: str
    status: str
    parent_task_id: str | None = None  # the run that it retries
    trigger_comment_id: str | None = None
    coalesced_comment_ids: list[str] | None = None  # earlier comments, merged into it while it was queued
    started_at: str | None = None
    result: Output | None = None
    error: str | None = None
    failure_reason: str | None = None
    usage: list[Usage] | None = None

    @property
    def ended(self) -> bool:
        return self.status in ("completed", "failed", "cancelled")

    @property
    def usd(self) -> float:
        """The part of its cost that is known."""
        return sum(max(0, each.cost_usd_ticks or 0) for each in self.usage or []) / TICKS_A_DOLLAR

    @property
    def priced(self) -> bool:
        """Most agents report no price, so no ticks means unknown. Only a run that never began is free."""
        if self.usage:
            return all(each.cost_usd_ticks for each in self.usage)
        return self.status == "cancelled" and not self.started_at


class LinkedPull(BaseModel):
    html_url: str
    state: str


class LinkedPulls(BaseModel):
    pull_requests: list[LinkedPull]
