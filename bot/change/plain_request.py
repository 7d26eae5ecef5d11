"""The dispatcher's reading of a plain request, which the rules have started without it."""

from pydantic import Field

import prompts
from bot.config.logs import masked
from bot.domain.details import Details, allowed_model, names_branch, require_named
from bot.domain.problems import Stop
from bot.forges import sanitize
from bot.runtime.active import ActiveRun
from bot.runtime.agent import coder_pushes
from bot.runtime.calls import WaitNotice
from bot.runtime.dispatcher_call import ROLE, Tool, as_answer, call_dispatcher, read_choices
from bot.runtime.ledger import Charge

MAX_TEXT = 8000


class Reading(Details):
    no_change: str = Field("", description="Only if it plainly asks for no change to code: your reply to it.")


TOOLS = {"describe_request": Tool("Name the request, and say what it asks besides the change.", Reading)}


async def read_plain_request(run: ActiveRun) -> bool:
    """Take the task's title and options from the dispatcher. True if it has another base now."""
    text = run.instructions()[0].request.text
    reading, entry = await _ask(run, text)
    if not reading:
        await _stop_if_branch_is_named(run, text)
        reading = Reading.model_validate({"change_type": run.task.change_type})
    reading.base = "" if reading.base == run.task.base_branch else reading.base
    require_named(text, base=reading.base)
    options = reading.options(allowed_model(run.config, reading.model))
    with run.write() as session:
        if entry:
            entry.close_without_reply(session)
        task = run.task
        task.change_type = reading.change_type
        # The model's words could name the request's other repo, which this task's readers may not see.
        task.title = task.title if task.private else sanitize(reading.title) or task.title
        task.set_options(unread=False, **options.model_dump(exclude_defaults=True, exclude={"slug"}))
        task.set_options(slug=None if task.private else options.slug)
    if reading.no_change and not run.task.own_repo:
        raise Stop("talk.no_request", words=as_answer(reading.no_change))
    return options.base is not None


async def _ask(run: ActiveRun, text: str) -> tuple[Reading | None, Charge | None]:
    """Give the dispatcher's reading and its call, if it answered."""
    if not run.services.engine.login.headers:
        return None, None
    facts = {"task": run.task, "text": text, "length": MAX_TEXT, "models": run.config.engine.models}
    prompt = masked(prompts.render("roles/plain_request.md", **facts))
    # A run that needs the model anyway waits for it, and a run of remote agents goes on without it.
    on_wait = None if coder_pushes(run.config) else WaitNotice(run)
    try:
        calls = await call_dispatcher(
            run.services, entry := Charge(run, ROLE, ROLE), prompt, TOOLS, on_wait=on_wait
        )
    except Stop as stop:
        if on_wait and stop.problem.code != "engine_failed":
            raise
        calls = []
    if not (choices := read_choices(calls, TOOLS)):
        run.remark("talk.request_unread")
        return None, None
    return Reading.model_validate({"change_type": run.task.change_type} | choices[0].values), entry


async def _stop_if_branch_is_named(run: ActiveRun, text: str) -> None:
    """Stop if the request names a branch, since only the dispatcher can say what is meant by that."""
    text, others = text[:MAX_TEXT], (await run.mirror.branches()).keys() - {run.task.base_branch}
    # A branch called "docs" is also just a word.
    speaks_of_branch = "branch" in text.lower() or "分支" in text
    if named := sorted(
        name for name in others if (speaks_of_branch or not name.isalpha()) and names_branch(text, name)
    ):
        raise Stop("talk.branch_unread", branch=named[0])
