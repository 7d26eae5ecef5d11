"""Signing in and out, and the guard that every request passes."""

import hmac
import secrets

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from bot.change.conversation import MAX_ATTACHMENTS, MAX_PICTURE
from bot.store import passes
from handlers.console import language
from handlers.console.session import ASKER, COOKIE, csrf_token, page, refuse, worker_of

HOME = "/console/tasks"
# The page that someone wanted before they had signed in.
WANTED = "octo_code_wanted"
# Ties the sign-in form to the browser that was shown it. Over plain HTTP there is no Sec-Fetch-Site.
NONCE = "octo_code_nonce"
# However many pages are open, Octo is asked who is in a group no more often than this.
MEMBERS_SECONDS = 1.5
# A form's pictures, and room for its text.
MAX_UPLOAD = MAX_ATTACHMENTS * MAX_PICTURE + 2**20
YEAR_SECONDS = 365 * 24 * 3600
# All that aiohttp raises for a body that it can't read as a form.
MALFORMED = (ValueError, LookupError, RuntimeError, AssertionError, HttpProcessingError)
OPEN_TO_ALL = ("sign_in", "static", "language")


@web.middleware
async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    reads = request.method in ("GET", "HEAD")
    if not reads and request.headers.get("Sec-Fetch-Site", "same-origin") != "same-origin":
        return refuse(request, 403, "other_site")
    if (resource := request.match_info.route.resource) is not None and resource.name in OPEN_TO_ALL:
        return await handler(request)
    worker = worker_of(request)
    with worker.db.read() as session:
        asker = passes.holder(session, "session", request.cookies.get(COOKIE, ""))
    patience = MEMBERS_SECONDS if reads else 0
    if not (asker and (await worker.rights_now(asker, older_than=patience)).may_talk(asker)):
        return _ask_to_sign_in(request)
    request[ASKER] = asker
    if not reads:
        if request.content_type == "multipart/form-data":
            request = request.clone(client_max_size=MAX_UPLOAD)
        try:
            # Read even if the header has the token, so that no handler meets a malformed form.
            in_form = await field(request, "csrf_token")
        except web.HTTPRequestEntityTooLarge:
            return refuse(request, 413, "too_large")
        if not _matches(request.headers.get("X-CSRF-Token") or in_form, csrf_token(request)):
            return refuse(request, 403, "stale")
    return await handler(request)


async def field(request: web.Request, name: str) -> str:
    try:
        value = (await request.post()).get(name)
    except MALFORMED:
        raise web.HTTPBadRequest(text=language.text(request, "pages.unreadable")) from None
    return value.replace("\0", "") if isinstance(value, str) else ""


async def offer(request: web.Request) -> web.Response:
    """Uses nothing up, because chat apps fetch a link to preview it."""
    token = request.query.get("token", "")
    with worker_of(request).db.read() as session:
        if not passes.holder(session, "link", token):
            return page(request, "sign_in.html", status=401, token=None, spent=bool(token))
    nonce, wanted = secrets.token_hex(16), request.cookies.get(WANTED, "")
    response = page(
        request, "sign_in.html", token=token, nonce=nonce, wanted=wanted, hours=passes.SESSION_HOURS
    )
    _set_cookie(request, response, NONCE, nonce, passes.SECONDS["link"])
    return response


async def sign_in(request: web.Request) -> web.Response:
    """A browser drops the answer to the first of two clicks, so the second gets the same session."""
    token, nonce, wanted = [await field(request, name) for name in ("token", "nonce", "wanted")]
    offered, earlier = _matches(nonce, request.cookies.get(NONCE, "")), request.cookies.get(COOKIE, "")
    with worker_of(request).db.write() as session:
        if not offered and passes.holder(session, "link", token):
            return refuse(request, 403, "no_cookies")
        if not (cookie := offered and passes.redeem(session, token, nonce)):
            return page(request, "sign_in.html", status=401, token=None, spent=True)
        if earlier != cookie:
            passes.revoke(session, "session", earlier)
    response = _back_to(wanted)
    response.del_cookie(WANTED, path="/console")
    _set_cookie(request, response, COOKIE, cookie, passes.SECONDS["session"])
    return response


async def sign_out(request: web.Request) -> web.Response:
    with worker_of(request).db.write() as session:
        passes.revoke(session, "session", request.cookies[COOKIE])
    response = redirect("/console/sign-in")
    response.del_cookie(COOKIE, path="/console")
    return response


async def switch_language(request: web.Request) -> web.Response:
    response = _back_to(request.query.get("back", ""))
    _set_cookie(request, response, language.COOKIE, request.match_info["language"], YEAR_SECONDS)
    return response


def _back_to(address: str) -> web.Response:
    return redirect(address if address.startswith("/console/") and address.isprintable() else HOME)


def redirect(path: str) -> web.Response:
    return web.Response(status=303, headers={"Location": path})


def _matches(sent: str, wanted: str) -> bool:
    return bool(wanted) and hmac.compare_digest(
        sent.encode(errors="replace"), wanted.encode(errors="replace")
    )


def _ask_to_sign_in(request: web.Request) -> web.Response:
    if request.path.startswith("/console/api/"):
        return refuse(request, 401, "signed_out")
    response = page(request, "sign_in.html", status=401, token=None, spent=False)
    if request.method == "GET" and request.headers.get("Sec-Fetch-Dest", "document") == "document":
        _set_cookie(request, response, WANTED, request.rel_url.raw_path_qs, passes.SECONDS["link"])
    return response


def _set_cookie(request: web.Request, response: web.Response, name: str, value: str, seconds: int) -> None:
    # Lax and not Strict, so that a link in chat opens signed in.
    secure = worker_of(request).config.listen.url.startswith("https:")
    response.set_cookie(
        name, value, max_age=seconds, path="/console", httponly=True, samesite="Lax", secure=secure
    )
