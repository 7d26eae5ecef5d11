"""Which run put a pull request in a merge queue."""

import sqlalchemy as sa
from alembic import op

revision = "10"
down_revision = "9"


def upgrade() -> None:
    op.add_column("pulls", sa.Column("queued_by", sa.Integer(), nullable=True))
