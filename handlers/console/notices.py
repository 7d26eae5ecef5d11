"""Dismissing the notices on the first page."""

from aiohttp import web
from pydantic import ValidationError

from bot.app.commands.notices import Notices, Seen
from handlers.console.language import text
from handlers.console.operations import write
from handlers.console.sign_in import HOME, redirect


async def dismiss(request: web.Request) -> web.Response:
    try:
        seen = Seen.model_validate({"notices": (await request.post()).getall("notice", [])})
    except ValidationError:
        raise web.HTTPBadRequest(text=text(request, "pages.unreadable")) from None
    write(request, Notices, "dismiss_notices", seen)
    return redirect(HOME)
