"""Tests that live in source files: Rust's test items and doc tests, and Python's doctests."""

import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from bot.verify.syntax import Edit, Span, family_of, field_text, is_docstring, parse, span, splice, walk

TEST_ATTRIBUTE = re.compile(r"#\[\s*(?:cfg\(\s*(?:all\(\s*)?test\b|(?:\w+::)*(?:test|rstest|test_case)\b)")
LEADS = ("attribute_item", "decorator", "line_comment")
EXAMPLE = re.compile(r"```|>>>")


def with_leads(parent: SgNode) -> Iterator[tuple[SgNode, list[SgNode]]]:
    """Each named child, with the attributes, decorators and line comments that stand before it."""
    lead: list[SgNode] = []
    for node in parent.named_children():
        if node.kind() in LEADS and not node.text().startswith("//!"):
            yield node, []
            lead.append(node)
        else:
            yield node, lead
            lead = []


def without_tests(path: str, text: str) -> str:
    if family_of(path) != "rust":
        return text
    return splice(
        text, [(*where, "") for key, where in _parts(path, text).items() if key.startswith("test ")]
    )


def tests_in(path: str, text: str) -> list[str]:
    parts = ((key, text[start:end]) for key, (start, end) in _parts(path, text).items())
    return [part for key, part in parts if key.startswith("test ") or EXAMPLE.search(part)]


def graft(path: str, code: str, tests: str) -> str:
    """The code of one version of a file with the tests of another."""
    ours, theirs = _parts(path, code), _parts(path, tests)
    edits: list[Edit] = []
    for key, (start, end) in ours.items():
        new = tests[slice(*theirs.get(key, (0, 0)))]
        if key.startswith("test ") or (key in theirs and EXAMPLE.search(code[start:end] + new)):
            edits.append((start, end, new))
    added = (key for key in theirs if key.startswith("test /") and key not in ours)
    return splice(code, edits) + "".join(f"\n{tests[slice(*theirs[key])]}\n" for key in added)


def _parts(path: str, text: str) -> dict[str, Span]:
    """Where the tests are, and where each definition's documentation is or would be."""
    family = family_of(path)
    if family not in ("rust", "python") or not (root := parse(path, text)):
        return {}
    if family == "python":
        return dict(_docstrings(root))
    inner = [span(node) for node in root.children() if node.text().startswith("//!")]
    return {"doc": (inner[0][0], inner[-1][1]) if inner else (0, 0), **dict(_rust_parts(root, ""))}


def _rust_parts(parent: SgNode, scope: str) -> Iterator[tuple[str, Span]]:
    for item, lead in with_leads(parent):
        if item.kind() == "attribute_item" or "comment" in item.kind():
            continue
        name = field_text(item, "name") or field_text(item, "trait") + field_text(item, "type") or item.text()
        key = f"{scope}/{item.kind()} {name}"
        start = span(lead[0] if lead else item)[0]
        if any(TEST_ATTRIBUTE.match(node.text()) for node in lead):
            yield f"test {key}", (start, span(item)[1])
            continue
        docs = [span(node) for node in lead if node.text().startswith("///")]
        yield f"doc {key}", (docs[0][0], docs[-1][1]) if docs else (start, start)
        if (body := item.field("body")) and body.kind() == "declaration_list":
            yield from _rust_parts(body, f"in{key}")


def _docstrings(parent: SgNode, scope: str = "") -> Iterator[tuple[str, Span]]:
    for node in walk(parent, closed=["function_definition", "class_definition", "expression_statement"]):
        if node.kind() in ("function_definition", "class_definition") and (body := node.field("body")):
            first, *rest = body.named_children() or [body]
            name = f"{scope}.{field_text(node, 'name')}"
            key = f"doc {name}"
            if not is_docstring(first):
                yield key, (span(first)[0], span(first)[0])
            elif rest:
                # Up to the next statement, so that it carries its line break wherever it is put.
                yield key, (span(first)[0], span(rest[0])[0])
            if node.kind() == "class_definition":
                yield from _docstrings(body, name)
