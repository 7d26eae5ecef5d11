"""Writes many runs straight into a bot's database, before it starts."""

import contextlib
import time

from sqlalchemy import insert

from bot.domain.outcome import Outcome, Result
from bot.domain.request import Asker, Request
from bot.runtime.presence import SERVER
from bot.store.database import Database
from bot.store.tables import CallRecord, Event, Incoming, Outgoing, Run, State, Task, Wait, Work
from tests.scripts import REQUEST

DAY = 86400


def seed_runs(team, count, state):
    """Each has its own task and thread, a message in and out, an event and a call. All are Ann's."""
    origin, then = f"thread:{team.octo.group}", time.time() - 2 * DAY
    request = Request(asker=Asker(uid="u_ann", name="Ann", place=origin, via="queue"), text=REQUEST)
    task = {"kind": "change", "repo": "shop", "title": REQUEST, "change_type": "feat", "origin": origin}
    run = {"cause": "request", "request": request, "state": state, "worker": SERVER, "cap": 5}
    if state == State.ENDED:
        run |= {"result": Result(outcome=Outcome.SUCCEEDED), "ended_at": then}
    ann, old = {"requester": "u_ann"}, {"created_at": then}
    call = {"name": "plan", "role": "planner", "usd": 0.01, "day": time.strftime("%F", time.gmtime(then))}
    sent = {"target": origin, "text": "Done.", "sent_at": then}
    rows = {
        Task: lambda n: task | ann | old | {"id": n, "slug": f"change-{n}", "thread": f"{origin}____{n}"},
        Work: lambda n: {"task_id": n},
        Run: lambda n: run | ann | old | {"id": n, "task_id": n},
        CallRecord: lambda n: call | ann | {"run_id": n},
        Event: lambda n: {"run_id": n, "kind": "planning", "facts": {}, "at": then},
        Incoming: lambda n: {"key": f"seed:{n}", "via": "queue", "event": {}, "handled": True},
        Outgoing: lambda n: sent | old | {"key": f"seed:{n}", "task_id": n, "message_id": str(n)},
    }
    if state == State.WAITING:
        rows[Wait] = lambda n: {"run_id": n, "kind": "plan", "subject": "1", "expires_at": then + 3 * DAY}
    with contextlib.closing(Database(team.data)) as database, database.write() as session:
        for table, row in rows.items():
            session.connection().execute(insert(table), [row(n) for n in range(1, count + 1)])
