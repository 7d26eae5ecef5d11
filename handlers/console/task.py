"""A task's page and its forms, and its diff and pictures."""

import asyncio

from aiohttp import web

from bot.app.commands.submit import CommandForm, Submitted
from bot.app.commands.views import PictureFile, TaskVersion
from bot.app.views.task_page import Diff, TaskPage
from bot.change.auto_merge import FIRST_CHECK_SECONDS
from bot.change.conversation import picture_type
from bot.runtime.operation import Refusal
from handlers.console.diff import MAX_LINES, file_of, files_of
from handlers.console.forms import read_form
from handlers.console.operations import read, status_of, write
from handlers.console.session import page
from handlers.console.sign_in import redirect

# console.js names the version that it shows, and gets no page while that is current.
SHOWN_VERSION = "X-Shown-Version"


async def show(request: web.Request) -> web.Response:
    shown = request.headers.get(SHOWN_VERSION)
    if shown and shown == read(request, TaskVersion, "task_version", task=_number(request)).version:
        return web.Response(status=204)
    return await _page(request)


async def act(request: web.Request) -> web.Response:
    form = await read_form(request, CommandForm, task=_number(request))
    try:
        write(request, Submitted, "submit_command", form)
    except Refusal as refusal:
        return await _page(request, form, refusal)
    return redirect(request.path)


async def whole_diff(request: web.Request) -> web.Response:
    return web.Response(text=read(request, Diff, "task_diff", task=_number(request)).text)


async def one_file(request: web.Request) -> web.Response:
    diff = read(request, Diff, "task_diff", task=_number(request))

    def render() -> web.Response:
        if not (file := file_of(diff.text, request.query.get("path", ""))):
            raise web.HTTPNotFound
        return page(request, "file.html", name=f"T{_number(request)}", diff=diff, file=file, most=MAX_LINES)

    return await asyncio.to_thread(render)


async def picture(request: web.Request) -> web.Response:
    number = int(request.match_info["picture"])
    content = read(request, PictureFile, "task_picture", task=_number(request), picture=number).content
    return web.Response(body=content, content_type=picture_type(content) or "application/octet-stream")


async def _page(
    request: web.Request, typed: CommandForm | None = None, refusal: Refusal | None = None
) -> web.Response:
    view = read(request, TaskPage, "show_task", task=_number(request))

    def render() -> web.Response:
        return page(
            request,
            "task.html",
            status=status_of(refusal) if refusal else 200,
            notice=refusal.message if refusal else "",
            typed=typed,
            view=view,
            ci_minutes=FIRST_CHECK_SECONDS // 60,
            files=files_of(view.diff.text),
            # What is up for approval is shown whole.
            wait_files=files_of(view.wait.diff, whole=True) if view.wait else [],
        )

    # Highlighting a large diff must not hold up chat.
    return await asyncio.to_thread(render)


def _number(request: web.Request) -> int:
    return int(request.match_info["number"])
