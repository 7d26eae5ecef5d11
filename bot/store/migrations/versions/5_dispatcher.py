"""A task's options, runs on hold, a pull request's CI, and model calls that belong to no run."""

import sqlalchemy as sa
from alembic import op

revision = "5"
down_revision = "4"


def upgrade() -> None:
    op.add_column("tasks", sa.Column("options", sa.JSON(), nullable=False, server_default="{}"))
    op.add_column("runs", sa.Column("held_by", sa.Text(), nullable=True))
    op.add_column("pulls", sa.Column("ci", sa.Text(), nullable=True))
    # SQLite changes a column by making the table anew, which it refuses while rows refer to the old one.
    op.execute("CREATE TEMPORARY TABLE kept AS SELECT * FROM dispatches")
    op.execute("DELETE FROM dispatches")
    with op.batch_alter_table("calls") as calls:
        calls.alter_column("run_id", existing_type=sa.Integer(), nullable=True)
    op.execute("INSERT INTO dispatches SELECT * FROM kept")
    op.execute("DROP TABLE kept")
