"""A team's chat with the dispatcher, in which one task has been asked for. No run is carried out."""

import contextlib

from sqlalchemy import select

from bot.domain.outcome import Outcome, Result
from bot.domain.plan import Plan
from bot.domain.request import Asker, Request
from bot.domain.verdict import Finding, GateResult, Verification
from bot.store.report import end_run
from bot.store.tables import Pull, Run, State, Task, Work
from bot.store.tasks import instruct, open_run, open_task
from handlers.demo.model import Step
from tests.chat.stock import open_stock

FORGE = "https://forge.example/acme"
REPOS = {
    "shop": {"url": f"{FORGE}/shop", "forge": "gitea", "reviewers": [{"octo": "u_bob", "forge": "bob"}]},
    "web": {"url": f"{FORGE}/web", "forge": "gitea"},
    "vault": {"url": f"{FORGE}/vault", "forge": "gitea", "access": {"users": ["u_joe"]}},
}
REQUEST, DIAGNOSIS = "add a tax helper to shop", "The coupon is taken off twice in cart.py."
# One thing from each part of the task's record.
RECORD = [
    REQUEST,
    "Tax is computed in cents.",
    "+def tax(cents):",
    "python3 -m unittest",
    "test_old",
    "/pull/7",
    "at the last look: green",
]


def choosing(*choices):
    return Step(tools=[tuple(each) for each in choices], tokens=(1000, 50))


@contextlib.asynccontextmanager
async def open_chat(folder, model):
    async with open_stock(folder, model, threads=True, repos=REPOS, engine={"models": ["opus"]}) as stock:
        yield stock


def add_task(stock, state="open", *, repo="shop", uid="u_bob"):
    """Store a task, and give its thread. `state`: running, open, merged or diagnosed."""
    thread = stock.octo.add_thread("Add a tax helper")
    asker = Asker(uid=uid, name="Bob", place=f"thread:{stock.octo.group}", via="queue")
    request, kind = Request(asker=asker, text=REQUEST), "inspect" if state == "diagnosed" else "change"
    with stock.db.write() as session:
        task = open_task(
            session, request, kind=kind, repo=repo, title="Tax", change_type="feat", own_repo=None
        )
        task.thread = f"thread:{thread}"
        run = open_run(session, task, request, cause="request", cap=5, worker=stock.worker.name)
        instruct(session, run, "request", request)
        run.state = State.RUNNING
        if state == "diagnosed":
            end_run(
                session,
                stock.worker.config,
                run,
                Result(outcome=Outcome.SUCCEEDED, shape="answered", summary=DIAGNOSIS),
            )
        elif state != "running":
            _publish(session, task, run, state)
    return thread


def _publish(session, task, run, state):
    commit, url = "c" * 40, f"{FORGE}/{task.repo}/pull/7"
    task.plan = Plan(revision=1, tier="lite", goal="Tax is computed in cents.", base="b" * 40)
    task.slug, task.branch, task.base_branch, task.pushed = "tax-helper", "feat/tax-helper", "main", commit
    task.pr_number, task.pr_url, task.pr_title = 7, url, "feat: add a tax helper"
    session.add(Pull(task=task, number=7, url=url, state=state, verified=commit, checked=commit, ci="green"))
    session.flush()
    session.get_one(Work, task.id).diff = "+def tax(cents):"
    gate = GateResult(command="python3 -m unittest", commit=commit, status=0, output="", seconds=1)
    notes = [Finding(code="already_failing", subjects=["test_old"])]
    checked = Verification(commit=commit, verdict="proven", gates=[gate], notes=notes)
    run.state, run.outcome, run.ended_at = State.ENDED, Outcome.SUCCEEDED, 1
    run.result = Result(outcome=Outcome.SUCCEEDED, shape="answered", verification=checked)


def rows(stock, table=Run):
    with stock.db.read() as session:
        return session.scalars(select(table).order_by(table.id)).all()


def new_tasks(stock):
    return rows(stock, Task)[1:]
