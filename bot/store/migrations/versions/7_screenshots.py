"""The screenshots of a demonstration, and messages that carry one."""

import sqlalchemy as sa
from alembic import op

revision = "7"
down_revision = "6"


def upgrade() -> None:
    op.create_table(
        "screenshots",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("task_id", sa.Integer(), sa.ForeignKey("tasks.id"), nullable=False, index=True),
        sa.Column("png", sa.LargeBinary(), nullable=False),
    )
    op.add_column("outbox", sa.Column("screenshot_id", sa.Integer(), nullable=True))
