"""Commands that only tell."""

from bot.domain.problems import Stop
from bot.store import budget
from bot.store.spending import spending
from bot.store.status import status_row
from bot.store.tasks import OPEN
from bot.understanding import Understood
from handlers.chat.turn import Turn, has_run

SHOWN = 5
DAYS = 7


def status(turn: Turn, understood: Understood) -> None:
    if task := turn.task_at_hand(understood.task):
        tasks = [task]
    else:
        tasks = list(turn.tasks(turn.here(), has_run(*OPEN), limit=1000) or turn.latest(limit=3))
    rows = [status_row(turn.session, task, turn.request.language) for task in tasks[:SHOWN]]
    turn.reply("status", rows=rows, more=len(tasks[SHOWN:]))


def cost(turn: Turn, understood: Understood) -> None:
    # What others spent is for operators, and not for a group.
    whole = (
        turn.worker.rights.is_operator(turn.asker) and not turn.asker.in_company and understood.task is None
    )
    task, spent = turn.task_at_hand(understood.task), budget.spent_today(turn.session)
    by_role = budget.cost_by_role(turn.session, task.id) if task else {}
    turn.reply(
        "cost",
        task=task,
        by_role=by_role,
        own=spent[turn.uid],
        overall=sum(spent.values()),
        budget=turn.config.budget,
        report=spending(turn.session, DAYS) if whole else None,
    )


def repos(turn: Turn, understood: Understood) -> None:
    if not turn.repos:
        raise Stop("no_repos")
    turn.reply("repos", repos=turn.repos_here, default=turn.default_repo)


def guide(turn: Turn, understood: Understood) -> None:
    turn.reply("help", repo=turn.example_repo)
