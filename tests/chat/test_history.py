"""A long history must not slow chat down. SQLite's instructions are counted, so no clock is involved."""

from types import SimpleNamespace

import pytest

from benchmarks.seeding import seed_runs
from bot.domain.request import Request
from bot.store.tables import State
from handlers.chat.router import respond
from handlers.chat.turn import Turn
from tests.desk import asker, open_desk


async def instructions(folder, runs, who, place, text):
    seed_runs(SimpleNamespace(data=folder, octo=SimpleNamespace(group="g1")), runs, State.ENDED)
    request, counted = Request(asker=asker(who).model_copy(update={"place": place}), text=text), []
    async with open_desk(folder) as desk:
        with desk.worker.db.write() as session:
            session.connection().connection.set_progress_handler(lambda: counted.append(1), 1)
            respond(Turn(desk.worker, session, "key", request))
    return len(counted)


@pytest.mark.parametrize("text", ["/status", "cap discounts at 50% in shop"])
@pytest.mark.parametrize(
    ("who", "place"), [("ann", "thread:g1"), ("bob", "thread:g2"), ("ann", "dm:u_ann"), ("bob", "dm:u_bob")]
)
async def test_a_reply_takes_no_more_work_after_many_runs(tmp_path, who, place, text):
    few, many = [await instructions(tmp_path / str(runs), runs, who, place, text) for runs in (20, 1000)]
    assert many < few * 1.5
