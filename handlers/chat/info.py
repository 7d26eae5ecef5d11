"""Commands that only tell."""

from bot.problems import Stop
from bot.runs import budget
from bot.runs.status import status_row
from bot.runs.tasks import OPEN
from bot.understanding import Kind, Understood
from handlers.chat.turn import Turn, has_run

SHOWN = 5


def status(turn: Turn, understood: Understood) -> None:
    if task := turn.task_at_hand(understood.task):
        tasks = [task]
    else:
        tasks = list(turn.tasks(turn.here(), has_run(*OPEN), limit=1000) or turn.tasks(turn.here(), limit=3))
    rows = [status_row(turn.session, task, turn.request.language) for task in tasks[:SHOWN]]
    turn.reply("status", rows=rows, more=len(tasks[SHOWN:]))


def cost(turn: Turn, understood: Understood) -> None:
    task, spent = turn.task_at_hand(understood.task), budget.spent_today(turn.session)
    task_usd = budget.task_cost(turn.session, task.id) if task else 0
    turn.reply(
        "cost",
        task=task,
        task_usd=task_usd,
        own=spent[turn.uid],
        overall=sum(spent.values()),
        budget=turn.config.budget,
    )


def repos(turn: Turn, understood: Understood) -> None:
    if not turn.repos:
        raise Stop("no_repos")
    turn.reply("repos", repos=turn.repos, default=turn.default_repo)


def guide(turn: Turn, understood: Understood) -> None:
    example = turn.default_repo or next(iter(turn.repos), "REPO")
    turn.reply("help" if understood.kind is Kind.HELP else "chat", repo=example)
