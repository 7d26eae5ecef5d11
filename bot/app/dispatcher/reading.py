"""Having the dispatcher read one message."""

from dataclasses import dataclass

from bot.app.context import CommandContext
from bot.app.dispatcher.tools import tools
from bot.app.dispatcher.view import View, make_view
from bot.change.conversation import Conversation
from bot.domain.problems import Problem, Stop
from bot.runtime.dispatcher_call import AWAY, ROLE, Choice, call_dispatcher, read_choices
from bot.runtime.ledger import LedgerEntry, charge_person
from bot.understanding import Understood


@dataclass(frozen=True)
class Reading:
    """What the dispatcher made of a message: its choices, or else the problem that it met."""

    choices: list[Choice]
    problem: Problem | None = None
    view: View | None = None
    entry: LedgerEntry | None = None

    @property
    def is_away(self) -> bool:
        return self.problem is not None and self.problem.code in AWAY


async def read_message(context: CommandContext, understood: Understood) -> Reading:
    """Make the one call. `context` says who wrote where, and its session is not used."""
    worker, entry = context.worker, None
    try:
        worker.services.engine.login.require()
        hidden = {name: repo for name, repo in worker.config.repos.items() if name not in context.repos_here}
        conversation = Conversation(worker, context.request, hidden)
        await conversation.gather()
        with worker.db.read() as session:
            view = make_view(context.within(session), understood, conversation.context)
        offered = tools(has_question=view.has_question)
        # Whoever names the repo on the command line means work on it.
        if context.own_repo and not understood.named_tasks:
            offered = {name: tool for name, tool in offered.items() if "repo" in tool.input.model_fields}
        entry = charge_person(worker.db, worker.config.budget, context.uid, ROLE)
        pictures = conversation.context.pictures
        calls = await call_dispatcher(worker.services, entry, view.prompt, offered, pictures)
    except Stop as stop:
        return Reading([], stop.problem, entry=entry)
    choices = read_choices(calls, offered)
    return Reading(choices, None if choices else Problem(code="talk.not_understood"), view, entry)
