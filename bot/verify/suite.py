"""The tests in a file, as its text shows them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ast_grep_py import SgNode

from bot.verify.assertions import Assertion, assertions_in
from bot.verify.embedded import LEADS, TEST_ATTRIBUTE, with_leads
from bot.verify.languages import Language, language_of
from bot.verify.outline import FUNCTIONS, VALUES
from bot.verify.runners import TestResult
from bot.verify.syntax import Tokens, family_of, field_text, parse, tokens, walk, words

JS_TEST = re.compile(
    r"(?:[xf]?it|x?test|specify|Deno\.test)(?:\.(?!describe|before|after|use|step)\w+)*(?:$|[(`<])"
)
JS_GROUP = re.compile(r"(?:test\.)?(?:[xf]?describe|suite|context)\b")
SKIPS = re.compile(
    r"\. (?:skip\w*|Skip(?:f|Now|Test)?|xfail|expectedFailure|importorskip|todo|only|fails|failing)\b"
    r"|@ skip|\b(?:xit|xtest|xdescribe)\b|\b(?:skip|todo) : (?!false)|# \[ (?:ignore|should_panic)"
)
WORD = re.compile(r"\w+")
PLACEHOLDER = re.compile(r"\$\{[^}]*\}|\$[\w.]+|%[a-z#]")
# A test is read with this many of the helpers and values that it reaches, the nearest first.
MAX_HELPERS = 100
LISTS = {"list", "tuple", "array", "literal_value", "array_expression"}
ITERATED = re.compile(
    r"(?:\b(?:in|of|range|each \(|parametrize \( \"[^\"]*\" ,) (?:& )?(\w+))|(\w+) \. (?:forEach|iter)\b"
)


@dataclass(frozen=True, eq=False)
class TestCode:
    """One test, together with the helpers and values of its file that it uses."""

    __test__ = False

    path: str
    scope: tuple[str, ...]
    name: str
    text: str
    body: Tokens  # its own, without its name
    code: Tokens
    assertions: list[Assertion]
    rows: list[Tokens]  # of the tables that it runs through

    @property
    def title(self) -> str:
        return " ".join((*self.scope, self.name))

    @property
    def skips(self) -> int:
        if language := language_of(self.path):
            return language.skips(self.code)
        return len(SKIPS.findall(" ".join(self.code)))


@dataclass(frozen=True)
class Suite:
    tests: list[TestCode] = field(default_factory=list)
    support: list[tuple[str, Tokens]] = field(default_factory=list)  # each other statement: its kind and code


@dataclass(frozen=True)
class _Piece:
    text: str
    code: Tokens
    assertions: list[Assertion]
    tables: list[tuple[str, list[Tokens]]]  # a name, or none for a table that is written where it is used


def read_suite(path: str, text: str) -> Suite:
    family = family_of(path)
    if not family or not (root := parse(path, text)):
        return Suite()
    language = language_of(path)
    found = list(language.statements(root) if language else _statements(root, (), family))
    helpers = {
        name: _piece(node, language)
        for node, _, title in found
        if title is None
        for name in (language.names(node) if language else _defined(node))
    }
    tests = {
        (scope, title, index if family == "js" else 0): _test(
            path, scope, title, _piece(node, language), helpers
        )
        for index, (node, scope, title) in enumerate(found)
        if title is not None
    }
    support = [(node.kind(), tokens(node)) for node, _, title in found if title is None]
    return Suite(list(tests.values()), [(kind, code) for kind, code in support if code])


class TestIndex:
    """Finds the test that a runner's result came from, without trying each."""

    __test__ = False

    def __init__(self, tests: Sequence[TestCode]) -> None:
        sure = {test: _sure_words(test) for test in tests}
        uses = Counter(word for found in sure.values() for word in found)
        self._by_word: dict[str, list[TestCode]] = {}
        for test, found in sure.items():
            self._by_word.setdefault(min(sorted(found), key=uses.__getitem__, default=""), []).append(test)

    def code_for(self, result: TestResult) -> TestCode | None:
        tests = (test for word in ["", *WORD.findall(result.name)] for test in self._by_word.get(word, []))
        fitting = [
            test for test in tests if result.file in (None, test.path) and _is_named(test, result.name)
        ]
        place = words(result.id) if fitting[1:] else set()
        return max(
            fitting,
            key=lambda test: (
                all(part in result.id for part in test.scope),
                test.name in result.name,
                len(words(test.path) & place),
                len(test.title),
            ),
            default=None,
        )


def _sure_words(test: TestCode) -> set[str]:
    """The words that the name of each of the test's results holds. One beside a placeholder may run on."""
    parts = PLACEHOLDER.sub("\0", test.name.partition(" #")[0]).split()
    return {word for part in parts if "\0" not in part for word in WORD.findall(part)}


def _is_named(test: TestCode, name: str) -> bool:
    if language := language_of(test.path):
        return language.is_named(test.name, name)
    if not test.path.endswith((".py", ".go", ".rs")):
        fixed = PLACEHOLDER.split(test.name)
        shape = rf"(?:^| ){'.*'.join(map(re.escape, fixed))}(?: #\d+| > .*)?$"
        return all(part in name for part in fixed) and bool(re.search(shape, name, re.DOTALL))
    return test.name in name and test.name in re.split(r"::|[./ ]", name.partition("[")[0])


def _statements(
    parent: SgNode, scope: tuple[str, ...], family: str
) -> Iterator[tuple[SgNode, tuple[str, ...], str | None]]:
    """Each statement outside tests and each test, with its title if it is one."""
    for node, lead in with_leads(parent):
        inner = node.field("definition") or node
        name, body = field_text(inner, "name"), inner.field("body")
        if inner.kind() in ("class_definition", "mod_item") and body:
            yield from ((mark, scope, None) for mark in node.children() if mark.kind() == "decorator")
            yield from _statements(body, (*scope, name), family)
        elif family == "js":
            yield from _js_statements(node, scope)
        elif family == "rust":
            marked = any(TEST_ATTRIBUTE.match(each.text()) and "cfg" not in each.text() for each in lead)
            if node.kind() != "attribute_item":
                yield node, scope, name if marked else None
        else:
            named = re.match("test" if family == "python" else "Test(?!Main$)|Example|Fuzz", name)
            yield node, scope, name if named and inner.kind() in FUNCTIONS else None


def _js_statements(
    node: SgNode, scope: tuple[str, ...]
) -> Iterator[tuple[SgNode, tuple[str, ...], str | None]]:
    for call in walk(node):
        callee = field_text(call, "function")
        arguments = call.field("arguments")
        if not arguments or not (JS_TEST.match(callee) or JS_GROUP.match(callee)):
            continue
        given = arguments.named_children()
        title = given[0].text()[1:-1] if given and "string" in given[0].kind() else "${}"
        bodies = [body for each in given if each.kind() in FUNCTIONS and (body := each.field("body"))]
        if JS_TEST.match(callee) or not bodies:
            yield node, scope, re.sub(r"\\(.)", r"\1", title)
        else:
            yield call.field("function") or call, scope, None
            yield from _statements(bodies[0], (*scope, title), "js")
        return
    yield node, scope, None


def _defined(statement: SgNode) -> Iterator[str]:
    for node in (statement, *walk(statement, closed=[*FUNCTIONS, *VALUES])):
        if node.kind() in FUNCTIONS or node.kind() in VALUES:
            yield field_text(node, VALUES.get(node.kind(), ("name",))[0])
            if node is statement:
                return


def _piece(node: SgNode, language: Language | None) -> _Piece:
    if language:
        return _Piece(node.text(), tokens(node), assertions_in(node, language), [("", language.rows(node))])
    marks = _attributes_of(node) if node.kind() == "function_item" else []
    code = tuple(token for each in (*marks, node) for token in tokens(each))
    tables = [
        (name, [tokens(row) for row in table.named_children() if "comment" not in row.kind()])
        for table in walk(node, closed=LISTS)
        if table.kind() in LISTS and (name := _table_name(table)) is not None
    ]
    return _Piece("".join(each.text() for each in (*marks, node)), code, assertions_in(node, None), tables)


def _attributes_of(item: SgNode) -> list[SgNode]:
    """The attributes and comments that stand before a Rust item."""
    lead: list[SgNode] = []
    node = item.prev()
    while node and node.kind() in LEADS and not node.text().startswith("//!"):
        lead.insert(0, node)
        node = node.prev()
    return lead


def _table_name(table: SgNode) -> str | None:
    for owner in table.ancestors()[:4]:
        kind = owner.kind()
        if kind in VALUES or kind in ("short_var_declaration", "let_declaration"):
            return field_text(owner, "name") or field_text(owner, "left") or field_text(owner, "pattern")
        if kind.startswith("for_") or kind == "range_clause":
            return ""
        if kind in ("call", "call_expression"):
            return "" if re.search(r"(?:parametrize|[eE]ach|for)$", field_text(owner, "function")) else None
        if kind.endswith(("statement", "block")):
            break
    return None


def _test(path: str, scope: tuple[str, ...], name: str, own: _Piece, helpers: dict[str, _Piece]) -> TestCode:
    pieces, assertions, seen = [own], list(own.assertions), set[str]()
    for piece in pieces:
        for word, uses in Counter(piece.code).items():
            if word in helpers and word not in seen and len(seen) < MAX_HELPERS:
                seen.add(word)
                pieces.append(helpers[word])
                assertions += helpers[word].assertions * uses
    code = tuple(token for piece in pieces for token in piece.code)
    iterated = {"", *(word for match in ITERATED.findall(" ".join(code)) for word in match)}
    return TestCode(
        path,
        scope,
        name,
        text="\n".join(piece.text for piece in pieces),
        body=tuple(token for token in own.code if token.strip('"`') != name),
        code=code,
        assertions=assertions,
        rows=[row for piece in pieces for table, rows in piece.tables if table in iterated for row in rows],
    )
