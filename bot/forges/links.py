"""Find the issues and pull requests that a text points at."""

import re
import unicodedata
from typing import Literal

from markdown_it import MarkdownIt

from bot.forges.addresses import address, forge_of

LinkKind = Literal["issue", "pull", "either"]

NUMBER = r"(?P<number>[1-9]\d{0,8})(?!\w|\.\d)"
MENTIONED = re.compile(
    r"(?P<url>https?://[\w.:/%@?=&#+~-]+)"
    r"|(?:(?<![\w/.-])(?P<repo>[\w.-]+(?:/[\w.-]+)+)[#!]"
    r"|\b(?P<pull>PR|MR|pull request|merge request) ?[#!]?"
    r"|\b(?P<issue>issue) ?#?"
    rf"|(?<![\w&#/!])[#!]){NUMBER}",
    re.IGNORECASE | re.ASCII,
)
PAGE = re.compile(
    rf"(?P<repo>.+?)(?:/-)?/(?P<section>issues|work_items|pulls?|merge_requests)/{NUMBER}", re.ASCII
)
# Indenting is no sign of code in a chat message.
MARKDOWN = MarkdownIt("zero").enable(["fence", "backticks", "list", "blockquote"])


def linked(text: str, repo_url: str, forge: str | None = None) -> list[tuple[LinkKind, int]]:
    """List each number of that repo which the text names outside code, once and in order.

    `forge` is the config's word for it, for hosts whose name doesn't tell.
    """
    forge = forge or forge_of(repo_url)
    found: dict[tuple[int, bool], LinkKind] = {}
    # A full-width exclamation mark only ever ends a sentence.
    for match in MENTIONED.finditer(unicodedata.normalize("NFKC", _prose(text).replace("！", " "))):
        if link := _read(match, repo_url, forge):
            kind, number = link
            # GitLab counts issues and MRs apart.
            key = (number, forge == "gitlab" and kind == "pull")
            if found.get(key, "either") == "either":
                found[key] = kind
    return [(kind, number) for (number, _), kind in found.items()]


def _prose(text: str) -> str:
    spans = (span for block in MARKDOWN.parse(text) for span in block.children or [])
    return "\n".join(span.content for span in spans if span.type == "text")


def _read(match: re.Match[str], repo_url: str, forge: str | None) -> tuple[LinkKind, int] | None:
    home = address(repo_url)
    if match["url"]:
        page = PAGE.match(match["url"])
        there = address(page["repo"]) if page else None
        if not (page and there and home) or there.path.lower() != home.path.lower():
            return None
        # An ssh remote says nothing of the web server's scheme or port.
        if there.host.rsplit(":", 1)[0] != home.host.rsplit(":", 1)[0]:
            return None
        return "issue" if page["section"] in ("issues", "work_items") else "pull", int(page["number"])
    if match["repo"] and not (home and match["repo"].lower() == home.path.lower()):
        return None
    number = int(match["number"])
    if match["pull"]:
        return "pull", number
    if "!" in match[0]:
        return ("pull", number) if forge in ("gitlab", "gitea", "forgejo") else None
    return "issue" if match["issue"] or forge == "gitlab" else "either", number
