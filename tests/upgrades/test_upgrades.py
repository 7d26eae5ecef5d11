"""Whatever a release stored opens in this version, and its runs finish."""

import contextlib
import gzip
import sqlite3

import pytest
import sqlalchemy as sa
from alembic import command, config

from bot.features.loops.tables import SavedDraft
from bot.store.database import FILE_NAME, MIGRATIONS, Database
from bot.store.tables import Pull, Task
from tests.repos import changed
from tests.scripts import ALREADY_SO, DONE, HONEST, MEND
from tests.servers.postgres import postgres
from tests.upgrades.record import FOLDER, add_shop

# The first release's dump has no loop and no pull request.
MORE_ROWS = """
INSERT INTO loops VALUES ('notes', '{}', 4, '{"name": "Notes", "nodes": []}', NULL, 0, 0, 7);
INSERT INTO pulls VALUES (1, 1, 1, 'a', 'open', 'a1b2c3d', NULL, NULL, 0, 0, NULL, '[]');
INSERT INTO pulls VALUES (2, 2, 2, 'b', 'open', NULL, NULL, NULL, 0, 0, NULL, '[]');
UPDATE tasks SET title = 'Greet Émile' WHERE id = 1;
"""


def load(dump, path):
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript(gzip.decompress(dump.read_bytes()).decode())


def copy_to_postgres(path, url):
    """Make the tables as that release did on PostgreSQL, and fill them with its records."""
    source, target = (sa.create_engine(each, poolclass=sa.NullPool) for each in (f"sqlite:///{path}", url))
    with source.connect() as reading, target.begin() as writing:
        settings = config.Config(attributes={"connection": writing})
        settings.set_main_option("script_location", str(MIGRATIONS))
        command.upgrade(settings, reading.scalar(sa.text("SELECT version_num FROM alembic_version")))
        tables = sa.MetaData()
        tables.reflect(writing, only=lambda name, _: name != "alembic_version")
        for table in tables.sorted_tables:
            for row in reading.execute(table.select()).mappings():
                writing.execute(
                    table.insert(), {key: value for key, value in row.items() if value is not None}
                )
            if table.autoincrement_column is not None:
                serial = sa.func.pg_get_serial_sequence(table.name, table.autoincrement_column.name)
                writing.execute(sa.select(sa.func.setval(serial, sa.func.max(table.autoincrement_column))))


@pytest.fixture(params=["sqlite", "postgres"])
async def restore(request, team):
    """Gives the team the database of a dump."""

    def restore(dump):
        team.data.mkdir()
        load(dump, path := (team.folder if url else team.data) / "octo-code.db")
        if url:
            copy_to_postgres(path, url.replace("://", "+psycopg://"))
            team.config["database_url"] = url

    with postgres() if request.param == "postgres" else contextlib.nullcontext() as url:
        yield restore
        await team.stop()


@pytest.mark.parametrize("server", [contextlib.nullcontext, postgres], ids=["sqlite", "postgres"])
def test_what_the_console_reads_is_filled_in_for_old_records(tmp_path, server):
    load(FOLDER / "0.1.0.sql.gz", path := tmp_path / FILE_NAME)
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript(MORE_ROWS)
    with server() as url:
        if url := url and url.replace("://", "+psycopg://"):
            copy_to_postgres(path, url)
        with contextlib.closing(Database(tmp_path, url)) as db, db.read() as session:
            assert session.get(SavedDraft, ("notes", 4)).definition.name == "Notes"
            assert [session.get(Pull, each).draft for each in (1, 2)] == [False, True]
            assert session.get(Task, 1).folded_title == "greet emile"


@pytest.mark.parametrize("dump", sorted(FOLDER.glob("*.sql.gz")), ids=lambda path: path.name)
async def test_runs_that_waited_or_were_under_way_go_on(team, restore, dump):
    remote = add_shop(team)
    restore(dump)
    # The stand-in counts message ids from the start again, and the bot has seen the first ones.
    for _ in range(100):
        team.dm("", uid="u_bob", queue=False)
    team.model.script(MEND, DONE, when="900 != 899")
    team.model.script(ALREADY_SO, when="third thing")
    await team.start()
    assert [(await team.result(number)).text[:4] for number in (1, 2)] == ["✅ T2", "✅ T3"]
    assert len(team.prompts("planner")) == 1

    team.model.script(*HONEST)
    team.dm("approve T1")
    assert (await team.result(3)).text.startswith("✅ T1")
    for name in ("T1", "T2"):
        assert changed(remote, (await team.task(name))["branch"]) == ["shop/cart.py", "tests/test_cart.py"]
