import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import bot.app  # noqa: F401
from bot.domain.problems import Stop
from bot.runtime.feature import features
from bot.store.database import REVISION, Database
from bot.store.tables import Table


def test_the_migrations_make_exactly_the_tables_in_a_private_file(tmp_path):
    assert features(), "loading them declares their tables"
    db = Database(tmp_path / "data")
    with db.read() as session:
        context = MigrationContext.configure(session.connection())
        assert compare_metadata(context, Table.metadata) == [] and context.get_current_revision() == REVISION
    assert db.path.stat().st_mode & 0o077 == 0


def test_a_database_from_a_newer_version_is_left_alone(tmp_path):
    with Database(tmp_path).write() as session:
        session.execute(sa.text("UPDATE alembic_version SET version_num = '999'"))
    with pytest.raises(Stop, match="newer octo-code"):
        Database(tmp_path)


def test_a_damaged_file_is_named(tmp_path):
    (tmp_path / "octo-code.db").write_text("not a database" * 100)
    with pytest.raises(Stop, match="restore a backup"):
        Database(tmp_path)
