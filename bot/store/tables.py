"""The bot's own tables. A change here needs a migration in `migrations/versions`."""

import time
import uuid
from enum import StrEnum
from typing import Any, ClassVar

from pydantic import BaseModel
from sqlalchemy import JSON, Dialect, Double, ForeignKey, Index, Text, TypeDecorator, UniqueConstraint, false
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship, validates

from bot.config import Repo
from bot.domain.options import TaskOptions
from bot.domain.outcome import Result
from bot.domain.plan import Plan
from bot.domain.request import Context, Request
from bot.domain.search import folded
from bot.domain.verdict import Verification
from bot.forges.description import without_marks


class Model(TypeDecorator[BaseModel]):
    """A pydantic model, stored as JSON."""

    impl = JSON(none_as_null=True)
    cache_ok = True

    def __init__(self, model: type[BaseModel]) -> None:
        super().__init__()
        self.model = model

    def process_bind_param(self, value: BaseModel | None, dialect: Dialect) -> Any:
        return value and value.model_dump(mode="json")

    def process_result_value(self, value: Any, dialect: Dialect) -> BaseModel | None:
        return None if value is None else self.model.model_validate(value)


class Storable(TypeDecorator[str]):
    """Text without NUL, which PostgreSQL refuses and programs print."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", "")


class Table(DeclarativeBase):
    type_annotation_map: ClassVar = {
        str: Storable,
        float: Double,
        dict[str, Any]: JSON(none_as_null=True),
        list[str]: JSON,
    }


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting"
    ENDED = "ended"


class Task(Table):
    __tablename__ = "tasks"
    __table_args__ = (UniqueConstraint("repo", "slug", name="one_slug_a_repo"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[str]
    repo: Mapped[str]
    # Only for `ask --repo`, whose repo is in no config file.
    own_repo: Mapped[Repo | None] = mapped_column(Model(Repo))
    title: Mapped[str]
    # A search reads the index, which is far smaller than the table.
    folded_title: Mapped[str] = mapped_column(index=True, server_default="")
    requester: Mapped[str] = mapped_column(index=True)
    # Where it was asked, and where it lives: None until its thread has been opened.
    origin: Mapped[str] = mapped_column(index=True)
    thread: Mapped[str | None] = mapped_column(index=True)
    created_at: Mapped[float] = mapped_column(default=time.time)

    change_type: Mapped[str]
    slug: Mapped[str | None]
    branch: Mapped[str | None]
    base_branch: Mapped[str | None]
    base: Mapped[str | None]
    parents: Mapped[list[str]] = mapped_column(default=list)  # of the one commit that holds the unpushed work
    head: Mapped[str | None]  # the latest commit of the work
    candidate: Mapped[str | None]  # `head` with the octo-spec records: what is checked and pushed
    pushed: Mapped[str | None]  # the tip of the remote branch, as far as the work builds on it
    plan: Mapped[Plan | None] = mapped_column(Model(Plan))
    published_plan: Mapped[Plan | None] = mapped_column(Model(Plan))  # the revision that `pushed` follows
    least_tier: Mapped[str] = mapped_column(default="trivial")
    linked: Mapped[list[str]] = mapped_column(default=list)  # the same request's tasks in other repos
    pr_number: Mapped[int | None]
    pr_url: Mapped[str | None]
    pr_title: Mapped[str | None]
    pr_body: Mapped[str | None]
    # Its request was also for a repo that some readers of this one may not see.
    private: Mapped[bool] = mapped_column(default=False, server_default=false())
    erased_at: Mapped[float | None]
    options: Mapped[TaskOptions] = mapped_column(
        Model(TaskOptions), default=TaskOptions(), server_default="{}"
    )

    @validates("title")
    def _fold_title(self, _: str, title: str) -> str:
        self.folded_title = folded(title)
        return title

    def set_options(self, **values: Any) -> None:
        self.options = self.options.model_copy(update=values)

    @property
    def name(self) -> str:
        return f"T{self.id}"

    @property
    def pr_text(self) -> str | None:
        """`pr_body` for people to read."""
        return self.pr_body and without_marks(self.pr_body)


class Work(Table):
    """What a task's worktree is rebuilt from."""

    __tablename__ = "work"

    task_id: Mapped[int] = mapped_column(ForeignKey("tasks.id"), primary_key=True)
    commits: Mapped[bytes | None] = mapped_column(deferred=True)  # a small git pack
    pack: Mapped[str | None]  # or else the digest of a large one, which is in `PackPiece`
    diff: Mapped[str | None] = mapped_column(deferred=True)  # for people to read
    transcript: Mapped[bytes | None] = mapped_column(deferred=True)  # zlib
    session: Mapped[str | None]
    session_total: Mapped[float] = mapped_column(default=0)
    answer: Mapped[dict[str, Any] | None]  # the coder's last
    rules: Mapped[list[str]] = mapped_column(default=list)  # the ids that this conversation has been given
    contract: Mapped[dict[str, Any] | None]  # the subtasks of a full change, and how far they are
    learned: Mapped[str | None]  # the path of the lesson that the candidate adds


class TaskPicture(Table):
    """A screenshot of a task's demonstration, which is a PNG, or a picture attached in the console."""

    __tablename__ = "pictures"

    id: Mapped[int] = mapped_column(primary_key=True)
    task_id: Mapped[int] = mapped_column(ForeignKey("tasks.id"), index=True)
    content: Mapped[bytes]


class PackPiece(Table):
    __tablename__ = "pack_pieces"

    task_id: Mapped[int] = mapped_column(ForeignKey("tasks.id"), primary_key=True)
    pack: Mapped[str] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    data: Mapped[bytes]


class Progress(StrEnum):
    PENDING = "pending"
    DONE = "done"
    PUBLISHED = "published"
    WITHDRAWN = "withdrawn"


class Instruction(Table):
    """Something for the coder to act on: a request, an answer, a review comment, a red CI run, a conflict."""

    __tablename__ = "instructions"

    id: Mapped[int] = mapped_column(primary_key=True)
    task_id: Mapped[int] = mapped_column(ForeignKey("tasks.id"), index=True)
    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"))
    source: Mapped[str]
    request: Mapped[Request] = mapped_column(Model(Request))
    context: Mapped[Context | None] = mapped_column(Model(Context))
    planned: Mapped[bool] = mapped_column(default=False)
    progress: Mapped[str] = mapped_column(default=Progress.PENDING)


class Pull(Table):
    """A pull request that the bot opened, and how far it has followed it."""

    __tablename__ = "pulls"

    id: Mapped[int] = mapped_column(primary_key=True)
    task_id: Mapped[int] = mapped_column(ForeignKey("tasks.id"), index=True)
    task: Mapped[Task] = relationship(lazy="joined", innerjoin=True)
    number: Mapped[int]
    url: Mapped[str]
    state: Mapped[str] = mapped_column(default="open", index=True)
    draft: Mapped[bool] = mapped_column(default=False, server_default=false())  # as the forge last said
    verified: Mapped[str | None]  # the last commit that passed the completion check
    checked: Mapped[str | None]  # the last commit that a check was begun for
    merge_commit: Mapped[str | None]
    ci: Mapped[str | None]  # the state of the verified commit's CI at the last look
    rounds: Mapped[int] = mapped_column(default=0)
    capped: Mapped[bool] = mapped_column(default=False)
    updated: Mapped[str | None]  # the forge's stamp when its feedback was last read
    seen: Mapped[list[str]] = mapped_column(default=list)  # ids of comments, red checks, runs that pushed
    # What people have told the bot to set, and a later push must leave.
    retitled: Mapped[bool] = mapped_column(default=False, server_default=false())
    kept_draft: Mapped[bool] = mapped_column(default=False, server_default=false())
    # An approver's "merge when green", whose text is the commit, and the run that carries it out.
    merge_request: Mapped[Request | None] = mapped_column(Model(Request))
    merge_run: Mapped[int | None]
    queued_by: Mapped[int | None]  # the run that put it in the forge's merge queue, while it is there


class ForgeAction(Table):
    """Something to do on a forge, such as retitling a PR. It is deleted when its answer is stored."""

    __tablename__ = "forge_actions"

    id: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(default=lambda: uuid.uuid4().hex)
    kind: Mapped[str]
    repo: Mapped[str]
    task_id: Mapped[int | None] = mapped_column(ForeignKey("tasks.id"))
    task: Mapped[Task | None] = relationship(lazy="joined")
    request: Mapped[Request] = mapped_column(Model(Request))  # who asked, where and in which language
    facts: Mapped[dict[str, Any]]
    tries: Mapped[int] = mapped_column(default=0)
    created_at: Mapped[float] = mapped_column(default=time.time)


class Run(Table):
    __tablename__ = "runs"

    id: Mapped[int] = mapped_column(primary_key=True)
    task_id: Mapped[int] = mapped_column(ForeignKey("tasks.id"), index=True)
    task: Mapped[Task] = relationship(lazy="joined", innerjoin=True)
    cause: Mapped[str]  # a `Cause`
    pull_id: Mapped[int | None] = mapped_column(ForeignKey("pulls.id"))
    base: Mapped[str | None]  # where it is not the task's
    targets: Mapped[list[str]] = mapped_column(default=list)  # that the request named
    sealed: Mapped[bool] = mapped_column(default=False)  # it takes no more instructions
    request: Mapped[Request] = mapped_column(Model(Request))
    requester: Mapped[str]
    state: Mapped[str] = mapped_column(default=State.QUEUED, index=True)
    worker: Mapped[str]
    # Each stretch between waits is a workflow of its own.
    leg: Mapped[int] = mapped_column(default=0)
    # Rises each time that a worker takes up this leg. Only the holder of the latest token may write.
    fence: Mapped[int] = mapped_column(default=0, server_default="0")
    cap: Mapped[float]
    allowance: Mapped[float] = mapped_column(
        default=0
    )  # the cap, or less where a daily budget is nearly gone
    place: Mapped[int | None]  # in the queue, as last told
    cancelled_by: Mapped[str | None]
    held_by: Mapped[str | None]  # who has asked it to stop and wait
    verification: Mapped[Verification | None] = mapped_column(Model(Verification))
    result: Mapped[Result | None] = mapped_column(Model(Result))
    outcome: Mapped[str | None] = mapped_column(index=True)  # the result's, to count by
    created_at: Mapped[float] = mapped_column(default=time.time)
    active_seconds: Mapped[float] = mapped_column(default=0)
    ended_at: Mapped[float | None]


class CallRecord(Table):
    """One model call in the ledger of spend. `reply` is set once it has finished."""

    __tablename__ = "calls"

    id: Mapped[int] = mapped_column(primary_key=True)
    # None: the dispatcher read a message that started no run.
    run_id: Mapped[int | None] = mapped_column(ForeignKey("runs.id"), index=True)
    name: Mapped[str]
    role: Mapped[str]
    requester: Mapped[str]
    day: Mapped[str] = mapped_column(index=True)
    usd: Mapped[float] = mapped_column(default=0)
    priced: Mapped[bool] = mapped_column(default=True)  # False: `usd` is only the part that is known
    reply: Mapped[dict[str, Any] | None]


class Event(Table):
    __tablename__ = "events"

    id: Mapped[int] = mapped_column(primary_key=True)
    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"), index=True)
    at: Mapped[float] = mapped_column(default=time.time)
    kind: Mapped[str]
    facts: Mapped[dict[str, Any]]


class Wait(Table):
    """A run's wait for a person. An answer holds for `subject` alone."""

    __tablename__ = "waits"

    id: Mapped[int] = mapped_column(primary_key=True)
    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"), index=True)
    kind: Mapped[str]
    subject: Mapped[str]
    began_at: Mapped[float] = mapped_column(default=time.time)
    expires_at: Mapped[float | None] = mapped_column(index=True)  # None once it is over
    answer: Mapped[str | None]
    answered_by: Mapped[str | None]
    answered_at: Mapped[float | None]


class Question(Table):
    """A request that waits to hear which repo it is for."""

    __tablename__ = "questions"

    place: Mapped[str] = mapped_column(primary_key=True)
    uid: Mapped[str] = mapped_column(primary_key=True)
    request: Mapped[Request] = mapped_column(Model(Request))
    understood: Mapped[dict[str, Any]]
    asked_at: Mapped[float]


class Incoming(Table):
    __tablename__ = "inbox"

    id: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(unique=True)
    via: Mapped[str]
    event: Mapped[dict[str, Any]]
    received_at: Mapped[float] = mapped_column(default=time.time)
    handled: Mapped[bool] = mapped_column(default=False, index=True)


class Outgoing(Table):
    __tablename__ = "outbox"
    __table_args__ = (Index("outbox_due", "due_at"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(unique=True)
    task_id: Mapped[int | None] = mapped_column(ForeignKey("tasks.id"), index=True)
    target: Mapped[str | None] = mapped_column(index=True)  # None: the task's thread, once it is open
    text: Mapped[str]
    file_name: Mapped[str | None]  # the text goes as a file
    picture_id: Mapped[int | None]  # this picture is the file, and the text its caption
    wait_id: Mapped[int | None] = mapped_column(
        ForeignKey("waits.id"), index=True
    )  # it offers buttons for this
    is_card: Mapped[bool] = mapped_column(default=False)
    mention_uid: Mapped[str | None]
    mention_name: Mapped[str | None]
    created_at: Mapped[float] = mapped_column(default=time.time)
    due_at: Mapped[float | None]  # None: nothing left to send
    tries: Mapped[int] = mapped_column(default=0)
    message_id: Mapped[str | None] = mapped_column(index=True)
    sent_at: Mapped[float | None]
    error: Mapped[str | None]


class KeyValue(Table):
    """A named value, such as the time of the first start or who the bot is."""

    __tablename__ = "marks"

    name: Mapped[str] = mapped_column(primary_key=True)
    at: Mapped[float] = mapped_column(default=time.time)
    facts: Mapped[dict[str, Any] | None]
