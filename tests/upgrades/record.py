"""Records this version's database, once for each release: `python -m tests.upgrades.record NAME`.

T1 waits for approval, T2 is killed in the middle of a repair, and T3 is queued behind it.
"""

import asyncio
import contextlib
import gzip
import sqlite3
import sys
import tempfile
from pathlib import Path
from unittest import mock

from handlers.demo.model import ScriptedModel
from handlers.demo.sample import GATE
from tests import repos
from tests.scripts import BREAK, DONE, FIX, REQUEST, TEST, UNDERSTOOD, Hold, plan
from tests.team import Team

FOLDER = Path(__file__).parent


def add_shop(team):
    """With fixed dates, so that the recorded commits find their base."""
    dates = {f"GIT_{who}_DATE": "@1700000000 +0000" for who in ("AUTHOR", "COMMITTER")}
    with mock.patch.dict(repos.ENV, dates):
        remote = repos.make_remote(team.folder / "shop.git")
    team.config["repos"]["shop"] = {"url": str(remote), "gates": [GATE], "octospec": False}
    team.config["limits"] |= {"runs": 1, "wait_hours": 1_000_000}
    return remote


async def record(name):
    with tempfile.TemporaryDirectory() as folder:
        async with ScriptedModel().serve() as model, Team(Path(folder), model).serve() as team:
            add_shop(team)
            hold = Hold()
            model.script(plan(comprehension=UNDERSTOOD), plan(), role="planner")
            model.script(FIX, TEST, BREAK, DONE, hold.at(DONE))
            await team.start()
            team.dm(f"P0: {REQUEST}")
            await team.hear("needs an approver")
            team.dm(f"{REQUEST} again")
            await hold.wait()
            team.dm("fix the third thing in shop")
            await team.hear("in the queue")
            await team.crash()
            with contextlib.closing(sqlite3.connect(team.data / "octo-code.db")) as database:
                dump = "\n".join(database.iterdump())
    (FOLDER / f"{name}.sql.gz").write_bytes(gzip.compress(dump.encode(), mtime=0))


if __name__ == "__main__":
    asyncio.run(record(sys.argv[1]))
