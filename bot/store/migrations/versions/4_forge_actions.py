"""Things to do on a forge, and what people have asked of a pull request."""

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"


def upgrade() -> None:
    for name in ("retitled", "kept_draft"):
        op.add_column("pulls", sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("pulls", sa.Column("merge_request", sa.JSON(), nullable=True))
    op.add_column("pulls", sa.Column("merge_run", sa.Integer(), nullable=True))
    op.create_table(
        "forge_actions",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("task_id", sa.Integer(), sa.ForeignKey("tasks.id"), nullable=True),
        sa.Column("request", sa.JSON(), nullable=False),
        sa.Column("facts", sa.JSON(), nullable=False),
        sa.Column("tries", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
    )
