"""What the list of tasks searches and filters by: a folded title, and whether a pull request is a draft."""

import sqlalchemy as sa
from alembic import op

from bot.domain.search import folded

revision = "8"
down_revision = "7"


def upgrade() -> None:
    op.add_column("pulls", sa.Column("draft", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.execute("UPDATE pulls SET draft = (kept_draft OR verified IS NULL)")
    op.add_column("tasks", sa.Column("folded_title", sa.Text(), nullable=False, server_default=""))
    connection = op.get_bind()
    titles = connection.execute(sa.text("SELECT id, title FROM tasks"))
    if rows := [{"id": number, "title": folded(title)} for number, title in titles]:
        connection.execute(sa.text("UPDATE tasks SET folded_title = :title WHERE id = :id"), rows)
    op.create_index("ix_tasks_folded_title", "tasks", ["folded_title"])
