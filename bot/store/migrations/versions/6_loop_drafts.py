"""The history of a loop's drafts, and when the loop was made."""

import sqlalchemy as sa
from alembic import op

revision = "6"
down_revision = "5"


def upgrade() -> None:
    op.add_column("loops", sa.Column("created_at", sa.Double(), nullable=False, server_default="0"))
    op.create_table(
        "loop_drafts",
        sa.Column("slug", sa.Text(), sa.ForeignKey("loops.slug"), primary_key=True),
        sa.Column("revision", sa.Integer(), primary_key=True),
        sa.Column("definition", sa.JSON(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
    )
    # Who saved a draft was not recorded.
    op.execute("INSERT INTO loop_drafts SELECT slug, revision, draft, '', updated_at FROM loops")
