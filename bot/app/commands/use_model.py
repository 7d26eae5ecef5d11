"""`use_model`: choose the model for the rest of a task."""

from pydantic import Field

from bot.app.command import AboutTask, command
from bot.app.context import CommandContext
from bot.domain.details import allowed_model
from bot.runtime.operation import PEOPLE_AND_DISPATCHER


class UseModel(AboutTask):
    model: str = Field(min_length=1)


@command("run", callers=PEOPLE_AND_DISPATCHER)
def use_model(context: CommandContext, given: UseModel) -> str:
    """Have an existing task use another model from now on. This starts no work."""
    task = context.require_task(given.task)
    context.require_owner(task)
    task.set_options(model=allowed_model(context.config, given.model))
    return context.text("talk.model_chosen", task=task)
