"""The loops list, the editor's page, and the operations that both call."""

from typing import Any

from aiohttp import web
from slugify import slugify
from sqlalchemy.orm import Session

from bot.features.loops.examples import examples
from bot.features.loops.graph import Definition, InputNode
from bot.features.loops.operations import Actor, Receipt, Refusal, execute
from bot.features.loops.running.receipts import run_receipt
from bot.features.loops.running.tables import LOOP_REVIEW, LoopRun, Step
from bot.store.tables import Task, Wait
from handlers.console.session import FOLDER, asker_of, page, refusal, worker_of
from handlers.console.sign_in import field, redirect

BUNDLE = FOLDER / "editor" / "static"
STATUS = {"not_found": 404, "forbidden": 403, "conflict": 409, "unavailable": 409, "too_large": 413}
MAX_SLUG = 64
PAGE = 50

ROUTES = web.RouteTableDef()


def _execute(request: web.Request, name: str, payload: Any) -> Receipt:
    worker = worker_of(request)
    with worker.db.write() as session:
        return execute(worker, session, Actor(asker_of(request), person=True), name, payload)


def _status(error: Refusal) -> int:
    return STATUS.get(error.code, 400)


@ROUTES.post("/api/loops/{operation}")
async def operate(request: web.Request) -> web.Response:
    try:
        return web.json_response(_execute(request, request.match_info["operation"], await _payload(request)))
    except Refusal as error:
        return web.json_response(error.as_json(), status=_status(error))


async def _payload(request: web.Request) -> Any:
    try:
        return await request.json()
    except web.HTTPRequestEntityTooLarge:
        limit = f"{request.client_max_size:,}"
        raise Refusal(
            "too_large", f"That is over {limit} bytes. Send less, or `upload` it in parts."
        ) from None
    except (ValueError, LookupError, RecursionError):
        raise Refusal("invalid", "The body can't be read. Send one JSON object.") from None


@ROUTES.get("/loops")
async def loops(request: web.Request) -> web.Response:
    return _listing(request)


def _listing(request: web.Request, error: Refusal | None = None, name: str = "") -> web.Response:
    archived = "archived" in request.query
    try:
        asked = {"archived": archived, "offset": request.query.get("offset", 0), "limit": PAGE}
        library = _execute(request, "library", asked)
    except Refusal:
        return refusal(request, 400, "There is no such page", "Go back to the list of loops.")
    status = _status(error) if error else 200
    return page(request, "loops.html", status=status, archived=archived, error=error, name=name, **library)


@ROUTES.post("/loops")
async def create(request: web.Request) -> web.Response:
    name, example = await field(request, "name"), await field(request, "example")
    slug = slugify(name[:200], max_length=MAX_SLUG)
    if not slug or len(name) > 200:
        return _listing(request, Refusal("invalid", "Name it with 1 to 200 letters or digits."))
    definition = (examples().get(example) or Definition(name=name, nodes=[InputNode(id="start")])).as_json()
    try:
        _execute(request, "create", {"slug": slug, "draft": True, "definition": definition})
    except Refusal as error:
        return _listing(request, error, name)
    return redirect(f"/console/loops/{slug}")


@ROUTES.post("/loops/{slug}/{operation:enable|disable|archive|recover|delete}")
async def switch(request: web.Request) -> web.Response:
    payload = {"slug": request.match_info["slug"], "expectedRevision": await field(request, "revision")}
    try:
        _execute(request, request.match_info["operation"], payload)
    except Refusal as error:
        stale = Refusal("conflict", "Someone changed that loop meanwhile. Look at it, and try again.")
        return _listing(request, stale if error.code == "conflict" else error)
    return redirect("/console/loops")


@ROUTES.get("/loops/{slug}")
async def editor(request: web.Request) -> web.Response:
    try:
        loop = _execute(request, "read", {"slug": request.match_info["slug"]})
    except Refusal:
        return refusal(request, 404, "There is no such loop", "Choose one from the list of loops.")
    if (BUNDLE / "editor.js").exists():
        return page(request, "editor.html", loop=loop)
    words = _execute(request, "document", {"slug": loop["slug"]})["markdown"]
    return page(request, "unbuilt.html", loop=loop, words=words)


@ROUTES.get(r"/editor/{file:editor\.(?:js|css)}")
async def bundle(request: web.Request) -> web.FileResponse:
    return web.FileResponse(BUNDLE / request.match_info["file"])


def _task_facts(session: Session, task: Task, wait: Wait | None) -> dict[str, Any]:
    pinned = session.get(LoopRun, task.id)
    return {
        "to_review": _to_review(session, task, wait),
        "loop_run": run_receipt(session, pinned) if pinned else None,
    }


def _to_review(session: Session, task: Task, wait: Wait | None) -> str | None:
    """The whole message of the review node that a loop waits at."""
    if not (wait and wait.kind == LOOP_REVIEW):
        return None
    return str(session.get_one(Step, (task.id, int(wait.subject))).details["message"])


SECTIONS = ["Loops"]
TASK_FACTS = [_task_facts]
