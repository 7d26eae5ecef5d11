"""The loops list, the editor's page, and the operations that both call."""

import contextlib
import itertools
from pathlib import Path
from typing import Any

from aiohttp import web
from slugify import slugify
from yarl import URL

from bot.features.loops.examples import examples
from bot.features.loops.graph import Definition, InputNode
from bot.features.loops.operations import find_operation
from bot.runtime.operation import Receipt, Refusal
from handlers.console.language import language_of, text
from handlers.console.operations import perform, status_of
from handlers.console.session import asker_of, page
from handlers.console.sign_in import field, redirect

FOLDER = Path(__file__).parent
TEMPLATES = [FOLDER / "templates"]
BUNDLE = FOLDER / "editor" / "static"
LIST = URL("/console/loops")
# The state in which each of the list's buttons leaves a loop.
OUTCOMES = {"enable": "enabled", "disable": "disabled", "archive": "archived", "recover": "disabled draft"}
MAX_NAME = 200
MAX_SLUG = 64
PAGE = 50

ROUTES = web.RouteTableDef()
SECTIONS = [("loops", "editor.loops")]


def _find(request: web.Request, slug: str) -> Receipt | None:
    with contextlib.suppress(Refusal):
        return perform(request, "loops_read", {"slug": slug})
    return None


def _reworded(request: web.Request, error: Refusal) -> Refusal:
    """The refusal in the page's words and language. An operation's own message names operations."""
    key = f"editor.refused_{error.details.get('reason', error.code)}"
    message = text(request, key, message=error.message, errors=error.details.get("errors"))
    return Refusal(error.code, message, error.details)


@ROUTES.post("/api/loops/{operation}")
async def operate(request: web.Request) -> web.Response:
    try:
        payload, operation = await _payload(request), find_operation(request.match_info["operation"])
        return web.json_response(perform(request, operation.full_name, payload))
    except Refusal as error:
        return web.json_response(_reworded(request, error).as_json(), status=status_of(error))


async def _payload(request: web.Request) -> Any:
    try:
        return await request.json()
    except web.HTTPRequestEntityTooLarge:
        raise Refusal("too_large", "The body is too large.") from None
    except (ValueError, LookupError, RecursionError):
        raise Refusal("invalid", "The body is no JSON.") from None


@ROUTES.get("/loops")
async def loops(request: web.Request) -> web.Response:
    return _listing(request)


def _listing(request: web.Request, error: Refusal | None = None, **typed: str) -> web.Response:
    """`typed` is what the form that was refused held."""
    archived, offset = "archived" in request.query, request.query.get("offset", "0")
    if not (offset.isascii() and offset.isdecimal() and len(offset) < 10):
        raise web.HTTPNotFound
    library = perform(request, "loops_library", {"archived": archived, "offset": int(offset), "limit": PAGE})
    last = _find(request, request.query["put_away"]) if "put_away" in request.query else None
    listed = {each["name"] for each in library["loops"]}
    return page(
        request,
        "loops.html",
        status=status_of(error) if error else 200,
        error=error and _reworded(request, error),
        typed=typed,
        archived=archived,
        here=_place(request).query_string,
        previous=_place(request).update_query(offset=max(int(offset) - PAGE, 0)) if int(offset) else None,
        next=_place(request).update_query(offset=library["nextOffset"]) if library["nextOffset"] else None,
        put_away=last if last and last["state"] == "archived" else None,
        free_names={each["slug"]: _free_name(request, each["name"], listed) for each in library["examples"]},
        **library,
    )


def _free_name(request: web.Request, name: str, listed: set[str]) -> str:
    """The name, with a number after it if a loop has it already."""
    names = itertools.chain([name], (f"{name} {number}" for number in itertools.count(2)))
    return next(each for each in names if each not in listed and not _find(request, _slug_of(each)))


def _slug_of(name: str) -> str:
    return slugify(name[:MAX_NAME], max_length=MAX_SLUG)


def _place(request: web.Request) -> URL:
    """The page of the list that the request came from."""
    return LIST.with_query(
        {key: request.query[key] for key in ("archived", "offset") if key in request.query}
    )


@ROUTES.post("/loops")
async def create(request: web.Request) -> web.Response:
    name, example = (await field(request, "name")).strip(), await field(request, "example")
    slug = _slug_of(name)
    if not slug or len(name) > MAX_NAME:
        return _listing(request, Refusal("invalid", "", {"reason": "bad_name"}), name=name, example=example)
    start = examples(language_of(request)).get(example) or Definition(nodes=[InputNode(id="start")])
    definition = start.as_json() | {"name": name}
    try:
        perform(request, "loops_create", {"slug": slug, "draft": True, "definition": definition})
    except Refusal as error:
        # A second click finds what the first one made.
        made = _find(request, slug) or {}
        found = [made.get(key) for key in ("state", "revision", "owner", "definition")]
        if found != ["draft", 1, asker_of(request).name, definition]:
            return _listing(request, error, name=name, example=example)
    return redirect(str(LIST / slug))


@ROUTES.post("/loops/{slug}/{operation:enable|disable|archive|recover|delete}")
async def switch(request: web.Request) -> web.Response:
    slug, operation = request.match_info["slug"], request.match_info["operation"]
    payload = {"slug": slug, "expectedRevision": await field(request, "revision")}
    try:
        perform(request, f"loops_{operation}", payload)
    except Refusal as error:
        now = _find(request, slug)
        is_done = now["state"] in OUTCOMES.get(operation, "").split() if now else operation == "delete"
        if not (is_done and error.code in ("conflict", "not_found")):
            return _listing(request, error)
    back = LIST if operation == "recover" else _place(request)
    return redirect(str(back.update_query(put_away=slug) if operation == "archive" else back))


@ROUTES.get("/loops/{slug}/delete")
async def confirm_deletion(request: web.Request) -> web.Response:
    return page(request, "delete_loop.html", loop=_loop_of(request))


@ROUTES.get("/loops/{slug}")
async def editor(request: web.Request) -> web.Response:
    loop = _loop_of(request)
    if (BUNDLE / "editor.js").exists():
        return page(request, "editor.html", loop=loop)
    words = perform(request, "loops_document", {"slug": loop["slug"]})["markdown"]
    return page(request, "unbuilt.html", loop=loop, words=words)


def _loop_of(request: web.Request) -> Receipt:
    if not (loop := _find(request, request.match_info["slug"])):
        raise web.HTTPNotFound
    return loop


@ROUTES.get(r"/editor/{file:editor\.(?:js|css)}")
async def bundle(request: web.Request) -> web.FileResponse:
    return web.FileResponse(BUNDLE / request.match_info["file"])


@ROUTES.get("/loops.css")
async def styles(_: web.Request) -> web.FileResponse:
    return web.FileResponse(FOLDER / "loops.css")
