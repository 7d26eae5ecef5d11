"""Reading the forms that start a task or give it a command."""

from typing import TypeVar

from aiohttp import web
from pydantic import ValidationError

from bot.app.commands.submit import Form
from handlers.console.language import text
from handlers.console.sign_in import field

F = TypeVar("F", bound=Form)


async def read_form(request: web.Request, form: type[F], /, **known: object) -> F:
    sent = await request.post()
    names = [name for name in form.model_fields if name in sent and name != "pictures"]
    typed = {name: (await field(request, name)).replace("\r\n", "\n").strip() for name in names}
    # A browser sends an empty part if no file was chosen.
    pictures = [each.file.read() for each in sent.getall("pictures", []) if isinstance(each, web.FileField)]
    try:
        return form.model_validate(typed | known | {"pictures": pictures})
    except ValidationError:
        raise web.HTTPBadRequest(text=text(request, "pages.unreadable")) from None
