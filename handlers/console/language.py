"""The language of a page: the one chosen with the switch, or else the browser's."""

import re
from typing import Any, cast, get_args

from aiohttp import web

import prompts
from bot.domain.request import Language

COOKIE = "octo_code_language"
LANGUAGES = get_args(Language)
PREFERENCE = re.compile(r"\s*([a-z]+)[\w-]*\s*(?:;\s*q=([01](?:\.\d*)?))?\s*")


def language_of(request: web.Request) -> Language:
    chosen = request.cookies.get(COOKIE)
    if chosen not in LANGUAGES:
        chosen = _preferred(request.headers.get("Accept-Language", ""))
    return cast(Language, chosen)


def text(request: web.Request, key: str, /, **facts: Any) -> str:
    """A text of `prompts/chat/`, such as `pages.sign_in`. Templates have the same as `t(key, ...)`."""
    return prompts.say(key, language_of(request), **facts)


def _preferred(header: str) -> str:
    matches = filter(None, map(PREFERENCE.fullmatch, header.lower().split(",")))
    weights = [(float(match[2] or 1), match[1]) for match in matches if match[1] in LANGUAGES]
    weight, language = max(weights, key=lambda each: each[0], default=(0, "en"))
    return language if weight else "en"
