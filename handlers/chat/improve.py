"""A change request that names one of the repo's evals."""

from bot.features.improve.loop import Loop
from bot.features.improve.scope import eval_asked_for
from bot.features.improve.tables import Improvement
from bot.store.tables import Task
from handlers.chat.turn import Turn


def take_up_eval(turn: Turn, task: Task, text: str) -> None:
    """Make a new change an improvement, if it asks for one."""
    evals = turn.repos[task.repo].evals
    if task.kind == "change" and not task.linked and (name := eval_asked_for(text, evals)):
        task.kind, task.change_type = "improve", "perf"
        turn.session.add(Improvement(task_id=task.id, loop=Loop(name=name, eval=evals[name])))
