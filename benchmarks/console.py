"""How fast the console's pages are.

`console_p95_ms`: a bot has 100,000 past runs, each with a task of its own. Most have a merged pull request,
and some are open, drafts, closed, failed or cancelled. An operator and a member each load the first page, the
list under each filter and search, and the pages of tasks that each have a diff of their own of 200 lines and
300 events. Timed from sending the request until the whole page has come, after one load of each kind of page.
The 95th percentile of the list or of a task's page, whichever is worse.
"""

import contextlib
import time
from statistics import quantiles

import httpx
from sqlalchemy import insert, select, update

from benchmarks.figures import Figure, spread
from benchmarks.seeding import seed_runs
from benchmarks.stage import open_team
from bot.app.views.task_list import STATUSES
from bot.domain.outcome import Outcome, Result
from bot.domain.request import Asker
from bot.domain.search import folded
from bot.store import passes
from bot.store.database import Database
from bot.store.tables import Event, Pull, Run, State, Task, Work
from handlers.console.session import COOKIE
from handlers.demo.model import ScriptedModel
from tests.console import records

WORDS = ["cart", "discounts", "checkout", "invoice", "Émile", "coupon", "refund", "search", "login", "购物车"]
LISTS = [
    *("", "", "", "page=2", "page=400", "who=me", "repo=shop", "q=T77"),
    *("q=emile+cart", "q=nothing+has+this", "q=cap"),
    *(f"status={name}" for name in STATUSES),
]


async def pages(quick):
    count, rounds = (10_000, 2) if quick else (100_000, 5)
    opened = range(count, count - 20 * rounds - 1, -1)
    async with open_team(ScriptedModel()) as team:
        team.add_repo()
        team.config["limits"]["poll_seconds"] = 3600
        seed_runs(team, count, State.ENDED)
        with contextlib.closing(Database(team.data)) as database, database.write() as session:
            _vary(session, count, opened)
            askers = [
                Asker(uid=uid, name=uid, place=f"thread:{team.octo.group}", via="queue")
                for uid in ("u_ann", "u_bob")
            ]
            cookies = [passes.issue(session, "session", each) for each in askers]
        await team.start()
        async with httpx.AsyncClient(base_url=f"{team.url}/console/", trust_env=False, timeout=60) as client:

            async def load(path, cookie):
                start = time.monotonic()
                response = await client.get(path, headers={"Cookie": f"{COOKIE}={cookie}"})
                response.raise_for_status()
                return (time.monotonic() - start) * 1000, path

            for path in ("tasks", f"tasks/T{opened[0]}"):
                await load(path, cookies[0])
            # Only now, after the bot's look at the forge, which knows none of them.
            with contextlib.closing(Database(team.data)) as database, database.write() as session:
                session.execute(update(Pull).where(Pull.number % 500 == 0).values(state="open"))
            lists = [await load(f"tasks?{query}", each) for query in LISTS * rounds for each in cookies]
            tasks = [await load(f"tasks/T{number}", cookies[number % 2]) for number in opened[1:]]
    delays = {name: [ms for ms, _ in loads] for name, loads in (("list", lists), ("task", tasks))}
    worst = max(quantiles(each, n=20, method="inclusive")[-1] for each in delays.values())
    told = [f"{name} {spread(each, 'ms')}" for name, each in delays.items()]
    return {
        "console_p95_ms": Figure(
            worst, "; ".join([*told, f"slowest {max(lists + tasks)[1]}", f"{count} runs"])
        )
    }


def _vary(session, count, opened):
    """Give the seeded tasks titles, outcomes and pull requests, and those that are `opened` their work."""
    numbers = range(1, count + 1)
    titles = {n: f"Cap {WORDS[n % 10]} of {WORDS[n // 10 % 10]} at {n % 97}%" for n in numbers}
    urls = {n: f"https://git.example/shop/pull/{n}" for n in numbers}
    tasks = [
        {"id": n, "title": titles[n], "folded_title": folded(titles[n]), "pr_url": urls[n]} for n in numbers
    ]
    session.execute(update(Task), tasks)
    session.execute(update(Run).values(outcome=Outcome.SUCCEEDED))
    for every, outcome in ((10, Outcome.UNVERIFIABLE), (23, Outcome.ABORTED)):
        session.execute(update(Run).where(Run.id % every == 0).values(outcome=outcome))
    pulls = [
        {"task_id": n, "number": n, "url": urls[n], "verified": records.COMMIT, "draft": n % 2000 == 0}
        | {"state": "closed" if n % 10 == 0 else "merged"}
        for n in numbers
    ]
    session.execute(insert(Pull), pulls)
    for run in session.scalars(select(Run).where(Run.id.in_(opened))):
        code = [f"    total += price({run.id}, {line}) * rates['net']  # in cents" for line in range(50)]
        run.task.head, run.task.plan, run.verification = records.COMMIT, records.PLAN, records.proven()
        session.get(Work, run.id).diff = "".join(records.new_file(f"shop/{name}.py", code) for name in "abcd")
        run.result = Result(outcome=Outcome.SUCCEEDED, shape="ready", summary="Discounts stop at 50%.")
        facts = {"tool": "Read", "subject": "shop/cart.py"}
        session.execute(insert(Event), [{"run_id": run.id, "kind": "tool", "facts": facts}] * 300)
