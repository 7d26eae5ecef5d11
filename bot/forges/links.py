"""Find the issues and pull requests that a text points at."""

import re
import unicodedata
from typing import Literal

from markdown_it import MarkdownIt

from bot.forges.addresses import address

LinkKind = Literal["issue", "pull", "either"]

NUMBER = r"(?P<number>[1-9]\d{0,8})(?!\w|\.\d)"
MENTIONED = re.compile(
    r"(?P<url>https?://[\w.:/%@?=&#+~-]+)"
    r"|(?:(?<![\w/.-])(?P<repo>[\w.-]+(?:/[\w.-]+)+)#"
    r"|\b(?P<pull>PR|MR|pull request|merge request) ?#?"
    r"|\b(?P<issue>issue) ?#?"
    rf"|(?<![\w&#/])#){NUMBER}",
    re.IGNORECASE | re.ASCII,
)
PAGE = re.compile(rf"(?P<repo>.+?)(?:/-)?/(?P<section>issues|pulls?|merge_requests)/{NUMBER}", re.ASCII)
# Indenting is no sign of code in a chat message.
MARKDOWN = MarkdownIt("zero").enable(["fence", "backticks", "list", "blockquote"])


def linked(text: str, repo_url: str) -> list[tuple[LinkKind, int]]:
    """Each number of that repo which the text names outside code, once and in order."""
    found: dict[int, LinkKind] = {}
    for match in MENTIONED.finditer(unicodedata.normalize("NFKC", _prose(text))):
        if (link := _read(match, repo_url)) and found.get(link[1], "either") == "either":
            found[link[1]] = link[0]
    return [(kind, number) for number, kind in found.items()]


def _prose(text: str) -> str:
    spans = (span for block in MARKDOWN.parse(text) for span in block.children or [])
    return "\n".join(span.content for span in spans if span.type == "text")


def _read(match: re.Match[str], repo_url: str) -> tuple[LinkKind, int] | None:
    home = address(repo_url)
    if match["url"]:
        page = PAGE.match(match["url"])
        there = address(page["repo"]) if page else None
        if not (page and there and home) or there.path.lower() != home.path.lower():
            return None
        # An ssh remote says nothing of the web server's scheme or port.
        if there.host.rsplit(":", 1)[0] != home.host.rsplit(":", 1)[0]:
            return None
        return "issue" if page["section"] == "issues" else "pull", int(page["number"])
    if match["repo"] and not (home and match["repo"].lower() == home.path.lower()):
        return None
    return "pull" if match["pull"] else "issue" if match["issue"] else "either", int(match["number"])
