"""Syntax trees, and code as a row of tokens in which comments and layout don't show."""

import functools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath

from ast_grep_py import SgNode, SgRoot

# In characters. A larger file, or one with a longer line, is generated and is compared as plain text.
MAX_PARSED, MAX_LINE = 1_000_000, 20_000

GRAMMARS = {
    "python": "py pyi",
    "go": "go",
    "rust": "rs",
    "javascript": "js jsx cjs mjs",
    "typescript": "ts cts mts",
    "tsx": "tsx",
    "java": "java",
    "kotlin": "kt",
    # Of these, only comments are told from code.
    "ruby": "rb",
    "php": "php",
    "csharp": "cs",
    "c": "c h",
    "cpp": "cc cpp hpp",
    "bash": "sh bash",
    "css": "css",
}
FAMILIES = {"python": "python", "go": "go", "rust": "rust", "java": "jvm", "kotlin": "jvm"} | dict.fromkeys(
    ("javascript", "typescript", "tsx"), "js"
)
STRINGS = {"string", "template_string", "regex", "heredoc_body", "plain_value"}
COMMENTS = ("comment", "js_comment")
DIRECTIVE = re.compile(r"//go:|// \+build|#!/")
LITERAL = re.compile(r"""\d|[a-zA-Z]{0,2}#*["'`]|(?:[Tt]rue|[Ff]alse|None|nil|null|undefined)$""")
OPENERS, CLOSERS = {"(", "[", "{"}, {")", "]", "}"}

Tokens = tuple[str, ...]
Span = tuple[int, int]
Edit = tuple[int, int, str]


@functools.lru_cache(4096)
def grammar_of(path: str) -> str | None:
    suffix = PurePosixPath(path).suffix[1:]
    return next((name for name, suffixes in GRAMMARS.items() if suffix in suffixes.split()), None)


def family_of(path: str) -> str | None:
    """The language, if it is one whose functions and tests we can read."""
    return FAMILIES.get(grammar_of(path) or "")


def parse(path: str, text: str) -> SgNode | None:
    grammar = grammar_of(path)
    if not grammar or len(text) > MAX_PARSED or max(map(len, text.split("\n"))) > MAX_LINE:
        return None
    # One character for each byte that isn't UTF-8, so that positions still fit the text.
    return SgRoot(text.encode(errors="replace").decode(), grammar).root()


def span(node: SgNode) -> Span:
    extent = node.range()
    return extent.start.index, extent.end.index


def field_text(node: SgNode | None, name: str) -> str:
    found = node and node.field(name)
    return found.text() if found else ""


def walk(node: SgNode, closed: Iterable[str] = ()) -> Iterator[SgNode]:
    """Named nodes in the order of the text, without looking inside those of a `closed` kind."""
    stack, closed = node.named_children()[::-1], set(closed)
    while stack:
        yield (current := stack.pop())
        if current.kind() not in closed:
            stack += current.named_children()[::-1]


def is_docstring(node: SgNode) -> bool:
    if node.kind() != "expression_statement" or node.text().endswith(";"):
        return False
    return [child.kind() for child in node.children()] == ["string"] and "use " not in node.text()[:5]


def tokens(node: SgNode) -> Tokens:
    return tuple(each_token(node))


def each_token(node: SgNode) -> Iterator[str]:
    stack: list[SgNode | str] = [node]
    while stack:
        current = stack.pop()
        if isinstance(current, str):
            yield current
        elif "comment" in (kind := current.kind()):
            yield from [current.text()] if DIRECTIVE.match(current.text()) else []
        elif kind in STRINGS or kind.endswith(("string_literal", "char_literal", "rune_literal")):
            yield re.sub(r"""^'([^'"]*)'$""", r'"\1"', current.text())
        elif not (children := current.children()):
            yield from current.text().split()
        elif not is_docstring(current):
            # In Python a change of indentation is a change of code.
            indented = kind == "block" and children[0].kind() != "{"
            stack += ["}", *children[::-1], "{"] if indented else children[::-1]


def code_of(path: str, text: str) -> Tokens:
    """Reduce a text to its code, so that comments and layout make no difference."""
    if root := parse(path, text):
        if family_of(path):
            return tokens(root)
        # Some grammars keep part of a value in no node, as CSS does with the 4 of 4px.
        comments = (each for each in walk(root, closed=COMMENTS) if each.kind() in COMMENTS)
        text = splice(text, [(*span(each), "") for each in comments if not DIRECTIVE.match(each.text())])
        return tuple(filter(None, map(str.strip, text.splitlines())))
    hashes = re.search(r"\.(?:ya?ml|toml|ini|cfg|mk)$|(?:Makefile|Dockerfile)$", path)
    lines = (line.rstrip() for line in text.splitlines())
    return tuple(line for line in lines if line and not (hashes and line.lstrip().startswith("#")))


def words(text: str | Sequence[str]) -> set[str]:
    return set(re.findall(r"[^\W\d][\w$]*", text if isinstance(text, str) else " ".join(text)))


def literals(code: Sequence[str]) -> list[str]:
    return [token for token in code if LITERAL.match(token)]


def depths(code: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Each token with the number of brackets around it."""
    depth = 0
    for token in code:
        depth -= token in CLOSERS
        yield depth, token
        depth += token in OPENERS


def calls(code: Tokens) -> Iterator[Tokens]:
    """Each `name(arguments)`. Read from tokens, since Rust's macros have no other structure."""
    opened = []
    for index, token in enumerate(code):
        if token == "(":
            opened.append(index)
        elif token == ")" and opened and (start := opened.pop()) and code[start - 1].isidentifier():
            yield code[start - 1 : index + 1]


def splice(text: str, edits: Iterable[Edit]) -> str:
    pieces, position = [], 0
    for start, end, new in sorted(edits):
        pieces += [text[position:start], new]
        position = max(position, end)
    return "".join([*pieces, text[position:]])
