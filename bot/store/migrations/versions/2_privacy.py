"""Private and erased tasks, and the loop that a loop was copied from."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.add_column("tasks", sa.Column("private", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("tasks", sa.Column("erased_at", sa.Double(), nullable=True))
    op.add_column("loops", sa.Column("copied_from", sa.Text(), nullable=True))
