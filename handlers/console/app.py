"""The console's routes, all behind sign-in."""

from aiohttp import web
from aiohttp.typedefs import Handler

from bot.runtime.worker import Worker
from handlers.console import doctor, notices, repos, sign_in, spend, task, tasks
from handlers.console.session import FOLDER, OFFERS, WORKER, Offers, refuse
from handlers.features import provided

TASK = "/tasks/T{number:[0-9]{1,9}}"
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}


def mount_console(app: web.Application, worker: Worker, offers: Offers | None = None) -> None:
    console = web.Application(middlewares=[_explain_missing, sign_in.guard])
    console[WORKER], console[OFFERS] = worker, offers or {}
    console.on_response_prepare.append(_add_headers)
    console.add_routes(
        [
            web.static("/static", FOLDER / "static", name="static"),
            web.get("/sign-in", sign_in.offer, name="sign_in"),
            web.post("/sign-in", sign_in.sign_in, name="sign_in"),
            web.get("/language/{language:en|zh}", sign_in.switch_language, name="language"),
            web.post("/sign-out", sign_in.sign_out),
            web.get("/tasks", tasks.show),
            web.post("/tasks", tasks.start),
            web.get(TASK, task.show),
            web.post(TASK, task.act),
            web.get(f"{TASK}/diff", task.whole_diff),
            web.get(f"{TASK}/file", task.one_file),
            web.get(f"{TASK}/pictures/{{picture:[0-9]{{1,9}}}}", task.picture),
            web.post("/notices", notices.dismiss),
            web.get("/repos", repos.show),
            web.get("/repos/backtests/{backtest}", repos.backtest),
            web.get("/spend", spend.show),
            web.get("/doctor", doctor.show),
            web.post("/doctor", doctor.Doctor().examine),
            *provided("console", "ROUTES"),
            web.get("", _home),
            web.get("/", _home),
        ]
    )
    app.add_subapp("/console", console)
    app.router.add_get("/", _home)


async def _home(_: web.Request) -> web.Response:
    return sign_in.redirect(sign_in.HOME)


@web.middleware
async def _explain_missing(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except (web.HTTPNotFound, web.HTTPMethodNotAllowed) as error:
        return refuse(request, error.status, "missing")


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)
    response.headers["Cache-Control"] = "no-cache" if isinstance(response, web.FileResponse) else "no-store"
