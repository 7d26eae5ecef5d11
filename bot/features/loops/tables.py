"""Loops, their versions and their drafts. A loop can be deleted, so a run keeps its own definition."""

import time
from collections.abc import Sequence
from typing import TypeVar

from sqlalchemy import ForeignKey, Select
from sqlalchemy.orm import Mapped, Session, mapped_column

from bot.domain.request import Asker
from bot.features.loops.graph import Definition
from bot.store.tables import Model, Table

Row = TypeVar("Row")


class Loop(Table):
    __tablename__ = "loops"

    slug: Mapped[str] = mapped_column(primary_key=True)
    owner: Mapped[Asker] = mapped_column(Model(Asker))
    revision: Mapped[int] = mapped_column(default=0)  # every write adds one
    draft: Mapped[Definition] = mapped_column(Model(Definition))
    published: Mapped[int | None]  # the number of the version that runs
    enabled: Mapped[bool] = mapped_column(default=False)  # never while archived or unpublished
    archived: Mapped[bool] = mapped_column(default=False)
    copied_from: Mapped[str | None]
    # Tells a loop from an earlier one of the same slug. 0 for one from before it was recorded.
    created_at: Mapped[float] = mapped_column(default=time.time, server_default="0")
    updated_at: Mapped[float] = mapped_column(default=time.time)


class Version(Table):
    """Written once."""

    __tablename__ = "loop_versions"

    slug: Mapped[str] = mapped_column(ForeignKey("loops.slug"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    definition: Mapped[Definition] = mapped_column(Model(Definition))
    author: Mapped[str]
    note: Mapped[str]
    created_at: Mapped[float] = mapped_column(default=time.time)


class SavedDraft(Table):
    """What one write made of the draft. The latest is the loop's draft."""

    __tablename__ = "loop_drafts"

    slug: Mapped[str] = mapped_column(ForeignKey("loops.slug"), primary_key=True)
    revision: Mapped[int] = mapped_column(primary_key=True)
    definition: Mapped[Definition] = mapped_column(Model(Definition))
    author: Mapped[str]
    created_at: Mapped[float] = mapped_column(default=time.time)


def read_page(
    session: Session, query: Select[Row], offset: int, limit: int
) -> tuple[Sequence[Row], int | None]:
    """Give a page of rows, and the offset of the next page if there is one."""
    rows = session.scalars(query.offset(offset).limit(limit + 1)).all()
    return rows[:limit], offset + limit if len(rows) > limit else None
