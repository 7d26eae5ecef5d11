import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot.forges import fenced, sanitize, sanitize_commit
from bot.forges.text import GAP, cut

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
LIVE = re.compile(r"(?<![a-zA-Z0-9])@\w|#\d|\bGH-\d|/issues/\d")
PIECES = [
    *["@bob", "#12", "GH-3", "&#64;bob", "https://h.example/a/b/issues/4", "<img src=x>", "<!--", "![a](u)"],
    *["`", "``", "```", "~~~", "\\", "|", "\n|-|-|\n", "[", "]", "(", ")", "](", "]: ", '"', "*", "!", "@"],
    *["\n", "\n\n", "\r", " ", "    ", "\t", "- ", "> ", "1. ", "word", "www."],
]
texts = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


def effects(markdown):
    """What a forge would act on, once the Markdown is rendered."""
    blocks = MARKDOWN.parse(markdown)
    tokens = blocks + [child for block in blocks for child in block.children or []]
    return [
        token
        for token in tokens
        if token.type in ("html_block", "html_inline", "image")
        or (token.type == "text" and LIVE.search(token.content))
        or "/issues/4" in token.attrs.get("href", "")
    ]


@settings(max_examples=500, derandomize=True, deadline=None)
@given(texts)
def test_no_mix_of_markup_has_an_effect_or_swallows_what_follows(text):
    page = f"{sanitize(text)}\n\n# Gates"
    assert effects(page) == []
    assert MARKDOWN.render(page).endswith("<h1>Gates</h1>\n")


@pytest.mark.parametrize(
    "text",
    [
        "Thanks @bob and @acme/team",
        "请看@bob的修改",
        "Fixes #12, GH-3 and acme/shop#4",
        "See [this](https://github.com/acme/shop/issues/4)",
        "![chart](https://h.example/a.png)",
        "Returns Vec<String> <!-- hidden -->",
        "&#64;bob",
    ],
)
def test_disarmed_prose_looks_the_same(text):
    assert effects(text)
    assert not effects(sanitize(text))
    assert sanitize(text).replace(GAP, "") == text


@pytest.mark.parametrize(
    "text",
    [
        "## Why\n\n- **Bold**, a < b && c, ann@example.test\n- [docs](https://h.example/a?b=1#c)",
        "Run `npm i @types/node | tee <log>` or 使用`@cache`装饰器",
        "Before\n```\n@cache\ndef f(): ...  #1 <b>\n```\nAfter",
    ],
)
def test_ordinary_markdown_and_code_are_untouched(text):
    assert sanitize(text) == text


def test_a_code_block_in_a_list_stays_copyable():
    assert "\n```\n@cache\n```\n" in sanitize("1. Add:\n   ```python\n   @cache\n   ```\n2. Done")


def test_a_bare_link_cannot_swallow_the_start_of_a_code_span():
    assert sanitize("https://h.example/`a @bob`") == "https://h.example/ `a @bob`"


def test_no_line_starts_a_quick_action():
    assert not re.search(r"^/", sanitize("/merge\r/approve\r\n\x00/close"), re.MULTILINE)


@pytest.mark.parametrize(
    "order",
    ["fixes #12", "Closes: acme/shop#12", "[skip ci]", "implements issue #1", "fix SHOP-1", "close a/b!1"],
)
def test_code_is_no_shelter_for_what_a_squash_commit_would_obey(order):
    assert order not in sanitize(f"`{order}`\n```\n{order}\n```")


def test_a_cut_does_not_expose_the_inside_of_a_code_span():
    assert cut("Use `@cache here` now", 13) == "Use "


@settings(derandomize=True, deadline=None)
@given(texts)
def test_no_text_closes_its_fence(text):
    assert [token.type for token in MARKDOWN.parse(fenced(text))] == ["fence"]


def test_fenced_text_is_kept():
    assert MARKDOWN.parse(fenced("a\n```\n@bob\n"))[0].content == "a\n```\n@bob\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Fixes #12 for `@bob`", "Fixes # 12 for `@ bob`"),
        ("closes https://h.example/a/b/issues/4, GH-5", "closes https://h.example/a/b/issues/ 4, GH- 5"),
        ("Fixes SHOP-12, GL-3", "Fixes `SHOP-12`, GL- 3"),
        ("[skip ci] [CI SKIP] [no ci] [skip actions]", "(skip ci) (CI SKIP) (no ci) (skip actions)"),
        ("a\r\n\r\nskip-checks: true\nCo-authored-by: x", "a\n\nskip-checks - true\nCo-authored-by - x"),
        ("feat!: mail ann@example.test in C# [draft]", "feat!: mail ann@example.test in C# [draft]"),
    ],
)
def test_commit_messages_give_no_orders(text, expected):
    assert sanitize_commit(text) == expected
