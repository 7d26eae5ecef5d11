"""The tables of improvements. A change here needs a migration in `bot/store/migrations`."""

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from bot.features.improve.loop import Loop
from bot.store.tables import Model, Table


class Improvement(Table):
    """The loop of a task that improves a score."""

    __tablename__ = "improvements"

    task_id: Mapped[int] = mapped_column(ForeignKey("tasks.id"), primary_key=True)
    loop: Mapped[Loop] = mapped_column(Model(Loop))
    commits: Mapped[bytes | None] = mapped_column(deferred=True)  # a git pack of the latest cycle's work


class Memory(Table):
    """A lesson or a friction that a loop left for later ones on its repo."""

    __tablename__ = "memories"

    id: Mapped[int] = mapped_column(primary_key=True)
    repo: Mapped[str] = mapped_column(index=True)  # its URL: a terminal may know it by another name
    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"))
    kind: Mapped[str]
    key: Mapped[str]
    text: Mapped[str]
