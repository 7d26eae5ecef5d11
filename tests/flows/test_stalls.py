"""A database that stops answering, a bot that is killed, and a clock that goes back."""

import contextlib
import os
import signal
import sqlite3
import tempfile
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
import sqlalchemy as sa

from benchmarks.stage import family
from bot.agents.cost import Spend
from bot.config.model import Budget
from bot.domain.request import Context, Picture, Request
from bot.features.loops.graph import Schedule
from bot.features.loops.running.scheduling import next_tick
from bot.runtime.ledger import charge_person
from bot.store import database
from bot.store.database import Database
from bot.store.postgres import Connection
from bot.store.tables import Instruction, KeyValue
from bot.store.tasks import instructions_of, open_run, open_task
from handlers.terminal import terminal_asker
from tests.scripts import DONE, FIX, HONEST, REQUEST, TEST, Hold
from tests.servers.postgres import postgres
from tests.team import until


def freeze(url):
    """Stop the server, and give its processes."""
    with sa.create_engine(url.replace("://", "+psycopg://"), poolclass=sa.NullPool).connect() as connection:
        folder = connection.scalar(sa.text("SHOW data_directory"))
    # The first one first, so that it starts no more.
    send([first := int(Path(folder, "postmaster.pid").read_text().split()[0])], signal.SIGSTOP)
    send(frozen := family(first), signal.SIGSTOP)
    return frozen


def send(pids, number):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


async def test_a_frozen_postgres_stops_neither_the_engine_nor_health_nor_sigterm(team):
    hold = Hold()
    team.add_repo()
    team.model.script(hold.at(FIX), TEST, DONE)
    with postgres() as url:
        team.config["database_url"] = url
        await team.start()
        team.say(REQUEST)
        await hold.wait()
        frozen = freeze(url)
        try:
            hold.release()
            await until(lambda: len(team.prompts()) == 3)
            async with httpx.AsyncClient(trust_env=False, timeout=60) as http:
                assert (await http.get(f"{team.url}/healthz")).status_code == 503
            assert await team.stop() == 0
        finally:
            send(frozen, signal.SIGCONT)


async def test_while_another_process_holds_the_lock_writes_are_refused_and_then_work_again(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(database, "SERVER_PATIENCE_SECONDS", 0)
    db = Database(tmp_path, serving=True)
    other = sqlite3.connect(db.path, isolation_level=None)
    other.execute("BEGIN IMMEDIATE")

    def writes():
        with database.despite_outage(), db.write() as session:
            return session.merge(KeyValue(name="x"))
        return False

    assert not writes() and not writes()
    with db.read() as session:
        assert session.get(KeyValue, "x") is None
    other.close()
    await until(writes)


async def test_the_cost_of_a_call_that_ended_during_an_outage_is_stored_afterwards(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "SERVER_PATIENCE_SECONDS", 0)
    db = Database(tmp_path, serving=True)
    entry = charge_person(db, Budget(), "u_ann", "coder")
    with contextlib.closing(sqlite3.connect(db.path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        entry.spend(Spend(0.25))
        other.execute("ROLLBACK")
        await until(lambda: other.execute("SELECT usd FROM calls").fetchall() == [(0.25,)])
    db.close()


def test_a_worker_that_wakes_does_not_take_its_own_silence_for_the_databases():
    def exchange():
        yield "readable"
        return "rows"

    waiting = Connection._with_deadline(SimpleNamespace(patience=0), exchange())
    assert next(waiting) == "readable"
    with pytest.raises(StopIteration, match="rows"):
        waiting.send(True)


def test_postgres_can_read_back_json_in_which_a_program_printed_a_nul(tmp_path):
    with postgres() as url:
        db = Database(tmp_path, url.replace("://", "+psycopg://"))
        with db.write() as session:
            session.add(KeyValue(name="x", facts={"output": "a\0b \\u0000"}))
        with db.read() as session:
            assert session.scalar(sa.select(KeyValue.facts["output"].as_string())) == "ab \\u0000"
        db.close()


def test_a_connection_asks_for_nothing_that_pgbouncer_refuses(tmp_path):
    with postgres() as url:
        db = Database(tmp_path, url.replace("://", "+psycopg://"))
        with db.write() as session:
            # The driver's default is to prepare a statement at its sixth use.
            for number in range(10):
                session.get(KeyValue, str(number))
            assert not session.scalar(sa.text("SELECT count(*) FROM pg_prepared_statements"))
            assert not session.connection().connection.driver_connection.info.options
        db.close()


def test_instructions_are_read_without_their_pictures(tmp_path):
    db, request = Database(tmp_path), Request(asker=terminal_asker("x"), text="fix this")
    context = Context(pictures=[Picture(media_type="image/png", data="AAAA")])
    with db.write() as session:
        task = open_task(
            session, request, kind="change", repo="a", title="A", change_type="fix", own_repo=None
        )
        run = open_run(session, task, request, cause="request", cap=1, worker="w")
        session.add(
            Instruction(task_id=task.id, run_id=run.id, source="request", request=request, context=context)
        )
    with db.read() as session:
        [instruction] = instructions_of(session, run)
        assert sa.inspect(instruction).unloaded == {"context"} and instruction.context == context
    db.close()


async def test_the_scratch_folders_of_a_killed_bot_go_at_the_next_start(team):
    hold = Hold()
    with tempfile.TemporaryDirectory() as team.env["TMPDIR"]:
        team.add_repo()
        team.model.script(hold.at(FIX), *HONEST)
        await team.start()
        team.say(REQUEST)
        await hold.wait()
        await team.crash()
        left = list(Path(team.env["TMPDIR"]).iterdir())
        await team.start()
        assert left and not any(path.exists() for path in left)
        assert (await team.result()).text.startswith("✅")


@pytest.mark.parametrize(("cron", "count"), [("30 1 * * *", 1), ("*/30 1 * * *", 2), ("0 * * * *", 25)])
def test_a_time_of_day_that_the_clocks_repeat_ticks_once(cron, count):
    schedule, midnight = Schedule(cron=cron, timezone="America/New_York"), 1793505600  # 1 November 2026
    minutes = range(midnight, midnight + 25 * 3600, 60)
    assert sum(next_tick(schedule, now - 59.5) <= now for now in minutes) == count
