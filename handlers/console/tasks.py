"""The first page: a form to ask for something, what needs the reader, and the list of tasks."""

import itertools

from aiohttp import web

from bot.app.commands.notices import Notices
from bot.app.commands.submit import RequestForm, Submitted
from bot.app.views.task_list import MAX_SEARCH, STATUSES, TaskList
from bot.runtime.operation import Refusal
from handlers.console.forms import read_form
from handlers.console.language import language_of, text
from handlers.console.operations import read, status_of, write
from handlers.console.session import OFFERS, page
from handlers.console.sign_in import redirect

FILTERS = ("q", "repo", "status", "who")


async def show(request: web.Request) -> web.Response:
    return _page(request)


async def start(request: web.Request) -> web.Response:
    form = await read_form(request, RequestForm)
    try:
        form = _as_offered(request, form)
        return redirect(f"/console/tasks/T{write(request, Submitted, 'submit_request', form).task}")
    except Refusal as refusal:
        return _page(request, form, refusal)


def _as_offered(request: web.Request, form: RequestForm) -> RequestForm:
    """In the demo, refuse a request that the script doesn't know, and take its question as a question."""
    if not (offers := request.config_dict[OFFERS]):
        return form
    for offer in itertools.chain(*offers.values()):
        if offer["text"].casefold() in form.text.casefold():
            return form.model_copy(update={"mode": "inspect"}) if offer["mode"] == "inspect" else form
    known = [offer["text"] for offer in offers[language_of(request)]]
    raise Refusal("invalid", text(request, "console.not_offered", requests=known))


def _page(
    request: web.Request, typed: RequestForm | None = None, refusal: Refusal | None = None
) -> web.Response:
    asked = {name: request.query.get(name, "").replace("\0", "").strip()[:MAX_SEARCH] for name in FILTERS}
    wanted = request.query.get("page", "")
    number = max(1, int(wanted[:6])) if wanted.isdecimal() else 1
    found = read(request, TaskList, "list_tasks", page=number, **asked)
    return page(
        request,
        "tasks.html",
        status=status_of(refusal) if refusal else 200,
        notice=refusal.message if refusal else "",
        typed=typed,
        found=found,
        inbox=read(request, Notices, "list_notices"),
        asked=asked,
        is_front=number == 1 and not any(asked.values()),
        statuses=STATUSES,
        newer=number > 1 and request.rel_url.update_query(page=number - 1),
        older=found.has_older and request.rel_url.update_query(page=number + 1),
    )
