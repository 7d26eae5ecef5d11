"""Whatever a release stored opens in this version, and its runs finish."""

import contextlib
import gzip
import sqlite3

import pytest

from tests.repos import changed
from tests.scripts import ALREADY_SO, DONE, HONEST, MEND
from tests.upgrades.record import FOLDER, add_shop


@pytest.mark.parametrize("dump", sorted(FOLDER.glob("*.sql.gz")), ids=lambda path: path.name)
async def test_runs_that_waited_or_were_under_way_go_on(team, dump):
    remote = add_shop(team)
    team.data.mkdir()
    with contextlib.closing(sqlite3.connect(team.data / "octo-code.db")) as database:
        database.executescript(gzip.decompress(dump.read_bytes()).decode())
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
