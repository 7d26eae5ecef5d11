"""Relay other people's text to a forge without setting anything off.

Prose is disarmed with zero-width spaces, which look the same in a body (Markdown) and in a title
(not Markdown). Code stays fit for copying wherever it is sure to be rendered as code.
"""

import re

from markdown_it import MarkdownIt

GAP = "\u200b"

# Each match ends where a space has to go for the forge to see nothing.
MENTION = r"(?<![a-z0-9])@(?=\S)"
REFERENCE = r"(?:#|(?<![a-z0-9])G[HL]\\?-|!|\[(?:issue|work_item):)(?=\d)"
ISSUE_PATH = r"/(?:issues|pulls?|discussions|merge_requests|work_items|issues/incident)\\?/(?=[\d%])"
SKIP_CI = r"\[(?=(?:(?:skip|no)[ _-](?:ci|actions)|(?:ci|actions)[ _-]skip)\])"
TRAILER = r"^(?:skip-checks|co-authored-by|signed-off-by|on-behalf-of)(?=:)"
CLOSING = r"\b(?:clos|fix|resolv|implement)(?:e[sd]?|s|ing)?:?\s+(?:issues?\s+)?"
# GitLab closes these in a linked Jira.
JIRA_KEY = r"(?-i:[A-Z][A-Z0-9_]+)-(?=\d)"
# GitLab's idea of a code block is not always Markdown's, and a cut can leave one open. Paths are spared.
QUICK_ACTION = r"(?:^|\A\s+)(?=/\w+(?:\s|$))"
MARKUP = r"<(?=[a-z/!?])|!(?=\[)|&(?=#?\w+;)|~(?=~~)|\](?=:|\((?![\w:/.?=&%#+~-]*\)))"

FLAGS = re.IGNORECASE | re.MULTILINE | re.ASCII
IN_PROSE = re.compile(f"{MENTION}|{REFERENCE}|{ISSUE_PATH}", FLAGS)
IN_MARKUP = re.compile(MARKUP, FLAGS)
IN_COMMIT = re.compile(rf"{MENTION}|{REFERENCE}|{ISSUE_PATH}|\*\*\*NO_(?=CI)", FLAGS)
# A squash merge can make a PR's text a commit message, where code is no shelter. On GitLab it never is.
EVEN_IN_CODE = re.compile(
    rf"{CLOSING}(?:{JIRA_KEY}|\S{{0,200}}?(?:{REFERENCE}|{ISSUE_PATH}))|{SKIP_CI}|{TRAILER}|{QUICK_ACTION}",
    FLAGS,
)
ISSUE_SCHEME = re.compile(rf"https?:(?=//\S{{0,300}}?{ISSUE_PATH})", FLAGS)

INLINE = re.compile(
    r"(?P<url>(?:://|www\.)[^\s`]*)|\\.|(?P<code>(?P<ticks>`+)(?!`).+?(?<!`)(?P=ticks)(?!`))|(?P<stray>`+)",
    re.IGNORECASE,
)
TABLE_RULE = re.compile(r"^(?=.*-)[ \t>|:-]+$", re.MULTILINE)
BLOCKS = MarkdownIt("commonmark", {"html": False}).disable("inline")


def fenced(text: str) -> str:
    """Wrap the text in a code block that it can't close. It must start a line, outside any list or quote."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    code = _insert_spaces(EVEN_IN_CODE, _plain_lines(text)).removesuffix("\n")
    return f"{fence}\n{code}\n{fence}"


def sanitize(text: str) -> str:
    """Make Markdown safe to relay: it mentions nobody, touches no issue, and loads and hides nothing."""
    text = _plain_lines(text)
    lines = text.split("\n")
    parts, done = [], 0
    for block in BLOCKS.parse(text) if len(lines) > 1 else []:
        if block.type == "fence" and block.map:
            start, end = block.map
            # Parsers differ on nested fences but agree on one at the margin, so each moves there.
            label = f"{block.info}\n" if len(block.info.split()) > 1 else ""
            parts += [_prose(lines[done:start]), fenced(label + block.content)]
            done = end
    return _insert_spaces(EVEN_IN_CODE, "\n".join([*parts, _prose(lines[done:])]))


def sanitize_commit(text: str) -> str:
    """Make a commit message safe: it mentions nobody, closes and links no issue, and skips no CI."""
    text = IN_COMMIT.sub(r"\g<0> ", _plain_lines(text))
    text = re.sub(rf"({CLOSING})({JIRA_KEY}\d+)", r"\1`\2`", text, flags=FLAGS)
    text = re.sub(rf"{SKIP_CI}([^\]]+)\]", r"(\1)", text, flags=FLAGS)
    return re.sub(rf"({TRAILER}):", r"\1 -", text, flags=FLAGS)


def without_commands(text: str) -> str:
    """Disarm every line that GitLab would run as a quick action."""
    return _insert_spaces(re.compile(QUICK_ACTION, FLAGS), _plain_lines(text))


def cut(text: str, limit: int) -> str:
    """Shorten the text without splitting a code span, in which a mention would then take effect."""
    kept = text[:limit]
    for found in INLINE.finditer(text, kept.rfind("\n") + 1):
        if found.end() > limit:
            return kept[: found.start()]
    return kept


def _plain_lines(text: str) -> str:
    """Make the line endings uniform, and remove control characters."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f]", "", re.sub(r"\r\n?", "\n", text))


def _insert_spaces(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(rf"\g<0>{GAP}", text)


def _prose(lines: list[str]) -> str:
    has_table = TABLE_RULE.search("\n".join(lines)) is not None
    return "\n".join(_line(line, has_table) for line in lines)


def _line(line: str, has_table: bool) -> str:
    """Disarm all but the code spans, and leave no backtick that could pair up differently."""
    result, words, done = [], "", 0
    for found in INLINE.finditer(line):
        words += line[done : found.start()]
        done = found.end()
        # A table splits its cells at a bar, even inside a span.
        if found["code"] and not (has_table and "|" in found["code"]):
            result += [_words(words), found["code"]]
            words = ""
        elif found["code"] or found["stray"]:
            words += re.sub(r"[\\`]", r"\\\g<0>", found[0])
        elif found["url"] and line.startswith("`", done):
            # The link would swallow the backtick.
            words += found[0] + " "
        else:
            words += found[0]
    quick_action = GAP if line.startswith("/") else ""
    return "".join([quick_action, *result, _words(words + line[done:])])


def _words(text: str) -> str:
    return _insert_spaces(IN_MARKUP, _insert_spaces(IN_PROSE, _insert_spaces(ISSUE_SCHEME, text)))
