"""Who is looking, and the page around what they see."""

import functools
import hashlib
import hmac
import json
import secrets
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import jinja2
from aiohttp import web

import prompts
from bot.config.logs import redact
from bot.domain.request import Asker, Language
from bot.runtime.worker import Worker
from handlers.console.language import language_of, text
from handlers.console.markup import as_typed, is_web_address, markdown, prose
from handlers.features import provided

FOLDER = Path(__file__).parent
SECTIONS = [(name, f"pages.section_{name}") for name in ("tasks", "repos", "spend", "doctor")]
COOKIE = "octo_code_session"
WORKER = web.AppKey("worker", Worker)
# In the demo: by language, the values of the form for each request that its scripted model knows.
Offers = Mapping[Language, Sequence[Mapping[str, str]]]
OFFERS = web.AppKey[Offers]("offers")
ASKER = web.RequestKey("asker", Asker)


def worker_of(request: web.Request) -> Worker:
    return request.config_dict[WORKER]


def asker_of(request: web.Request) -> Asker:
    """The signed-in person, as they were when they asked for their link."""
    return request[ASKER]


def csrf_token(request: web.Request) -> str:
    """Another site can have the cookie sent, but can't read it to work this out."""
    return hmac.digest(request.cookies.get(COOKIE, "").encode(errors="replace"), b"csrf", "sha256").hex()


def page(request: web.Request, template: str, /, *, status: int = 200, **facts: Any) -> web.Response:
    """`template` is in `templates/` here or of a feature, and extends `layout.html`."""
    known: dict[str, Any] = {
        "asker": request.get(ASKER),
        "csrf_token": csrf_token(request),
        # Lets the bot tell a form that is sent twice from the same one on a later page.
        "once": secrets.token_hex(16),
        "has_octo": worker_of(request).config.octo is not None,
        "offers": request.config_dict[OFFERS].get(language_of(request)),
        "path": request.path,
        "address": str(request.rel_url) if request.method == "GET" else "",
    }
    known["sections"] = (SECTIONS[0], *provided("console", "SECTIONS"), *SECTIONS[1:])
    html = redact(_templates(language_of(request)).get_template(template).render(known | facts))
    return web.Response(
        body=html.encode(errors="replace"), status=status, content_type="text/html", charset="utf-8"
    )


def refusal(request: web.Request, status: int, title: str, advice: str) -> web.Response:
    if request.path.startswith("/console/api/"):
        return web.json_response(
            {"error": {"code": "refused", "message": f"{title}. {advice}"}}, status=status
        )
    return page(request, "refusal.html", status=status, title=title, advice=advice)


def refuse(request: web.Request, status: int, name: str) -> web.Response:
    """A refusal whose title and advice are `pages.<name>` and `pages.<name>_advice`."""
    return refusal(request, status, text(request, f"pages.{name}"), text(request, f"pages.{name}_advice"))


def digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def _readable(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)


@functools.cache
def _templates(language: str) -> jinja2.Environment:
    """Every template and macro has `language`, and `t(key, **facts)` for a text in it."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader([FOLDER / "templates", *provided("console", "TEMPLATES")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals |= {
        "language": language,
        "t": lambda key, /, **facts: prompts.say(key, language, **facts),
    }
    templates.filters |= prompts.FIGURES | {
        "digest": digest,
        "as_typed": as_typed,
        "markdown": markdown,
        "prose": prose,
        "readable": _readable,
        "utc": lambda at: datetime.fromtimestamp(at, UTC),
    }
    templates.tests["web_address"] = is_web_address
    return templates
