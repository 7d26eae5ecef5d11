"""The console's routes, all behind sign-in."""

from aiohttp import web

from bot.worker import Worker
from handlers.console import sign_in
from handlers.console.session import FOLDER, WORKER

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}


def mount_console(app: web.Application, worker: Worker) -> None:
    console = web.Application(middlewares=[sign_in.guard])
    console[WORKER] = worker
    console.on_response_prepare.append(_add_headers)
    console.add_routes(
        [
            web.static("/static", FOLDER / "static", name="static"),
            web.get("/sign-in", sign_in.offer, name="sign-in"),
            web.post("/sign-in", sign_in.sign_in, name="sign-in"),
            web.post("/sign-out", sign_in.sign_out),
            web.get("", _home),
            web.get("/", _home),
        ]
    )
    app.add_subapp("/console", console)
    app.router.add_get("/", _home)


async def _home(_: web.Request) -> web.Response:
    return sign_in.redirect(sign_in.HOME)


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)
    response.headers["Cache-Control"] = "no-cache" if isinstance(response, web.FileResponse) else "no-store"
