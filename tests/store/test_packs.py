"""A task's commits are stored in short transactions, however large they are."""

import random
import shutil

import sqlalchemy as sa

from bot.app.erasing import erase_task
from bot.change.commits import Commits, commit_tree, tree_with
from bot.change.ending import finish
from bot.domain.outcome import Outcome, Result
from bot.runtime.active import ActiveRun
from bot.store import packs
from bot.store.tables import PackPiece, Task, Work
from tests.pulls.desk import open_desk


def sizes(desk):
    with desk.db.read() as session:
        return session.scalars(sa.select(sa.func.length(PackPiece.data))).all()


async def store(run, content):
    git = (await run.workspace()).git
    head = await commit_tree(run, await tree_with(git, run.base, {"model.bin": content}), "add", run.base)
    return await Commits.of(run, git, run.base, head)


async def test_a_large_pack_is_kept_in_pieces_until_another_replaces_it_or_it_is_erased(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(packs, "PIECE_BYTES", 1000)
    first, second, third = (random.Random(seed).randbytes(2000) for seed in range(3))
    async with open_desk(tmp_path) as desk:
        run = ActiveRun(desk.worker, 1, 0)
        with run.write():
            run.task.base = desk.repo.tip("main")
        for content in (first, second, second):
            commits = await store(run, content)
            with run.write() as session:
                commits.keep(session, run.task)
        await store(run, third)  # as if the bot died before it could keep this one
        assert len(sizes(desk)) == 9 and max(sizes(desk)) == 1000

        shutil.rmtree(desk.worker.run_folder(run.row))
        rebuilt = await ActiveRun(desk.worker, 1, 0).workspace()
        assert await rebuilt.git.read(run.head, "model.bin") == second

        await finish(run, Result(outcome=Outcome.SUCCEEDED))
        assert len(sizes(desk)) == 3
        with desk.db.write() as session:
            assert session.get_one(Work, 1).commits is None
            erase_task(session, session.get_one(Task, 1))
        assert not sizes(desk)
