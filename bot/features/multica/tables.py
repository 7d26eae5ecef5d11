"""The table of calls that went to multica. A change here needs a migration in `bot/store/migrations`."""

from sqlalchemy import JSON, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from bot.store.tables import CallRecord, Table


class Dispatch(Table):
    """A call that a multica agent answers."""

    __tablename__ = "dispatches"

    call_id: Mapped[int] = mapped_column(ForeignKey("calls.id"), primary_key=True)
    call: Mapped[CallRecord] = relationship(lazy="joined", innerjoin=True)
    task_id: Mapped[int] = mapped_column(ForeignKey("tasks.id"), index=True)
    key: Mapped[str]  # in the issue's title, or in the comment that starts a further run
    issue: Mapped[str | None]
    url: Mapped[str | None]  # the issue's page, or else its identifier
    earlier_runs: Mapped[list[str] | None] = mapped_column(JSON(none_as_null=True))  # None: nothing sent yet
    last_pull: Mapped[int] = mapped_column(default=0)  # the newest open PR before there was an issue
    handed_over: Mapped[bool] = mapped_column(default=False)
    open: Mapped[bool] = mapped_column(default=True)  # the agent may be working
    nudged: Mapped[bool] = mapped_column(default=False)
    status: Mapped[str] = mapped_column(default="todo")
    seen: Mapped[list[str]] = mapped_column(default=list)  # ids of comments
    told: Mapped[int] = mapped_column(default=0)  # messages to the thread
    pulls: Mapped[list[str]] = mapped_column(default=list)  # the URLs that came back
