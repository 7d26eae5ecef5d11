"""Mutants: the head with one changed statement made to compute something else.

A mutant keeps the value's type where it can. One that only crashed would be noticed by any test at all.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ast_grep_py import SgNode

from bot.verify.change import Change, File
from bot.verify.languages.interface import Definition
from bot.verify.outline import FUNCTIONS
from bot.verify.syntax import Span, grammar_of, is_docstring, parse, span, splice, tokens, walk, words

PYTHON = (
    "(lambda v: not v if v is True or v is False else -v - 1 if isinstance(v, (int, float)) "
    'else "~" if isinstance(v, str) else b"~" if isinstance(v, bytes) '
    "else v.__class__([None] * (len(v) + 1)) if v.__class__ in (list, tuple) "
    "else dict.fromkeys(range(len(v) + 1)) if v.__class__ is dict else 1 if v is None else None)"
)
SCRIPT = """
function octoMutant{types}(given{any}){result} {{
  const v{loose} = given, kind = typeof v;
  if (v && typeof v.then === "function") return v.then(octoMutant);
  const plain = kind === "boolean" ? !v : kind === "number" ? -v - 1 : kind === "string" ? "~" : null;
  const other{loose} = Array.isArray(v) ? v.concat([0]).map(() => null) : v == null ? 1 : plain;
  return other;
}}
"""
GO = """
func octoMutant[T any](v T) T {
	var zero T
	switch p := any(&v).(type) {
	case *bool: *p = !*p
	case *int: *p = ^*p
	case *int64: *p = ^*p
	case *float64: *p = -*p - 1
	case *string: *p = "~"
	default: return zero
	}
	return v
}
"""
RUST = """
fn octo_mutant<T: 'static>(mut v: T) -> T {
    let p: &mut dyn ::core::any::Any = &mut v;
    macro_rules! flip {
        ($($t:ty),*) => { $(if let Some(x) = p.downcast_mut::<$t>() { *x = !*x; return v; })* }
    }
    flip!(bool, u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);
    if let Some(x) = p.downcast_mut::<f64>() { *x = -*x - 1.0; return v; }
    if let Some(x) = p.downcast_mut::<String>() { *x = String::from("~"); return v; }
    panic!()
}
"""
JAVA = """
final class OctoMutant {
  static boolean of(boolean v) { return !v; }
  static int of(int v) { return ~v; }
  static long of(long v) { return ~v; }
  static double of(double v) { return -v - 1; }
  static String of(String v) { return "~"; }
  static <T> T of(T v) { return null; }
}
"""
KOTLIN = """
@Suppress("UNCHECKED_CAST")
private fun <T> octoMutant(v: T): T = when (v) {
    is Boolean -> !v
    is Int -> v.inv()
    is Long -> v.inv()
    is Double -> -v - 1
    is String -> "~"
    else -> throw IllegalStateException()
} as T
"""
TYPESCRIPT = SCRIPT.format(types="<T>", any=": T", result=": T", loose=": any")
# What turns a value into another, and what must be added to the file for that.
CHANGERS = {
    "python": (PYTHON, ""),
    "javascript": ("octoMutant", SCRIPT.format(types="", any="", result="", loose="")),
    "typescript": ("octoMutant", TYPESCRIPT),
    "tsx": ("octoMutant", TYPESCRIPT),
    "go": ("octoMutant", GO),
    "rust": ("octo_mutant", RUST),
    "java": ("OctoMutant.of", JAVA),
    "kotlin": ("octoMutant", KOTLIN),
}
RETURNS = {"return_statement", "return_expression", "yield"}
ASSIGNMENTS = {
    *("assignment", "augmented_assignment", "assignment_expression", "augmented_assignment_expression"),
    *("assignment_statement", "short_var_declaration", "compound_assignment_expr"),
    *("variable_declarator", "let_declaration", "var_spec"),
}
# Statements that act by themselves, and that the code around them can do without.
DROPPABLE = {
    f"{kind}_statement"
    for kind in (
        "raise",
        "throw",
        "assert",
        "delete",
        "inc",
        "dec",
        "send",
        "defer",
        "go",
        "break",
        "continue",
    )
}
# The likeliest to be noticed come first.
ORDER = ["result", "condition", "value", "statement"]


@dataclass(frozen=True)
class Mutant:
    file: File
    kind: str
    lines: range
    where: Span
    replacement: str

    @property
    def place(self) -> str:
        return f"{self.file.path}:{self.lines.start}"

    @property
    def text(self) -> str:
        helper = CHANGERS[grammar_of(self.file.path) or ""][1] if self.kind in ("result", "value") else ""
        return splice(self.file.new.text, [(*self.where, self.replacement)]) + helper


def changed_functions(file: File) -> list[Definition]:
    """The functions that are new or do something else. One that was only moved or renamed is neither."""
    moved = {old.code for key, old in file.old_definitions.items() if key not in file.new.outline.definitions}
    return [
        new
        for key, new in file.new.outline.definitions.items()
        if new.kind == "function"
        and (old.code != new.code if (old := file.old_definitions.get(key)) else new.code not in moved)
    ]


def mutants_of(change: Change) -> list[Mutant]:
    found = [each for file in change.code if grammar_of(file.path) in CHANGERS for each in _mutants(file)]
    return sorted(found, key=lambda each: ORDER.index(each.kind))


def _mutants(file: File) -> Iterator[Mutant]:
    bodies = {each.where for each in changed_functions(file)}
    if not bodies or not (root := parse(file.path, file.new.text)):
        return
    grammar = grammar_of(file.path) or ""
    stack = [(root, False)]
    while stack:
        node, inside = stack.pop()
        if file.changed_lines.isdisjoint(_lines(node)):
            continue
        is_body = not inside and span(node) in bodies
        for kind, target in _targets(node, grammar, is_body=is_body) if inside or is_body else ():
            if not file.changed_lines.isdisjoint(lines := _lines(target)):
                lines = range(
                    min(lines.start, _lines(node).start) if not is_body else lines.start, lines.stop
                )
                yield Mutant(file, kind, lines, span(target), _replacement(kind, target, grammar))
        stack += [(child, inside or is_body) for child in node.named_children()[::-1]]


def _lines(node: SgNode) -> range:
    extent = node.range()
    return range(extent.start.line + 1, extent.end.line + 2)


def _targets(node: SgNode, grammar: str, *, is_body: bool) -> Iterator[tuple[str, SgNode]]:
    """The parts of one node that can be mutated, each with its kind."""
    kind, children = node.kind(), [each for each in node.named_children() if "comment" not in each.kind()]
    if is_body and not kind.endswith(("block", "body")):  # an arrow function's expression
        yield "result", node
    elif kind == "function_body" and node.text().startswith("="):  # Kotlin's
        yield "result", children[0]
    elif grammar == "rust" and kind == "block" and children and _is_tail(children[-1]):
        yield "result", children[-1]
    elif children and (kind in RETURNS or (kind == "jump_expression" and node.text().startswith("return"))):
        yield from (("result", each) for each in _values(children[-1], grammar))
    elif kind in ASSIGNMENTS and (value := node.field("right") or node.field("value")):
        yield from (("value", each) for each in _values(value, grammar))
    if kind in DROPPABLE or _only_acts(node):
        yield "statement", node
    condition = children[1] if kind == "conditional_expression" else node.field("condition")
    if condition and not condition.kind().startswith(("let_", "expression_statement", "empty")):
        yield "condition", condition


def _only_acts(node: SgNode) -> bool:
    """Whether it is a call, or assigns to a field or an item. Dropping a variable would only crash."""
    inner = node.child(0) if node.kind() == "expression_statement" else node
    if not inner or is_docstring(node):
        return False
    if left := inner.field("left") if inner.kind() in ASSIGNMENTS else None:
        return len(tokens(left)) > 1 and node.kind().endswith("statement") and "," not in tokens(left)
    return inner is not node and not inner.kind().startswith(
        ("if_", "match_", "for_", "while_", "loop_", "return_")
    )


def _is_tail(node: SgNode) -> bool:
    return not node.kind().endswith(("statement", "declaration", "_item")) and not is_docstring(node)


def _values(node: SgNode, grammar: str) -> list[SgNode]:
    listed = node.named_children() if grammar == "go" and node.kind() == "expression_list" else [node]
    return [each for each in listed if each.kind() not in FUNCTIONS and tokens(each) != ("nil",)]


def _replacement(kind: str, target: SgNode, grammar: str) -> str:
    text = target.text()
    if kind == "statement":
        return "pass" if grammar == "python" else "{}"
    if kind == "condition":
        return f"(not ({text}))" if grammar == "python" else f"(!({text}))"
    return f"{CHANGERS[grammar][0]}(({text}))"


def has_other_effects(file: File) -> bool:
    """Whether the file's edit may change behaviour in a way that no mutant stands for.

    A new function or constant does nothing until changed code uses it, and nor does an import.
    """
    root = parse(file.path, file.new.text) if file.new.exists and grammar_of(file.path) in CHANGERS else None
    if not root:
        return True
    new, old = file.new.outline.definitions, file.old_definitions
    for key, before in old.items():
        after = new.get(key)
        edited_value = after and after.kind == "value" and "version" not in after.name.lower()
        if not after or before.header != after.header or (edited_value and before.code != after.code):
            return True
    explained = {each.where for key, each in new.items() if key not in old or each.kind == "value"}
    in_bodies = {
        line for each in new.values() if each.kind == "function" for line in file.new.lines_of(each.where)
    }
    outside = file.changed_lines - in_bodies
    return (
        file.loses_lines
        or _has_unmutated_edit(file)
        or not all(_is_explained(node, explained) for node in _members_on(root, outside))
    )


def _has_unmutated_edit(file: File) -> bool:
    """Whether an old function has a changed line with no mutant, such as the head of a loop or a handler."""
    fresh = {
        each.where for key, each in file.new.outline.definitions.items() if key not in file.old_definitions
    }
    edited = {
        line
        for each in changed_functions(file)
        if each.where not in fresh
        for line in file.new.lines_of(each.where)
    }
    left = (edited & file.changed_lines).difference(*(each.lines for each in _mutants(file)))
    texts = file.new.text.split("\n")
    return any(words(re.split("#|//", texts[line - 1])[0]) - {"else", "try"} for line in left)


def _members_on(parent: SgNode, lines: frozenset[int]) -> Iterator[SgNode]:
    """The statements on these lines, at the top of a file or of a class or a block of methods."""
    for node in parent.named_children():
        if lines.isdisjoint(_lines(node)) or "comment" in node.kind() or is_docstring(node):
            continue
        inner = node.field("declaration") or node
        if inner.kind().startswith(("class_", "impl_")) and (body := inner.field("body")):
            yield from _members_on(body, lines)
        elif (
            not node.kind().startswith(("import", "use_", "package", "future_"))
            and "#[" not in node.text()[:2]
        ):
            yield node


def _is_explained(node: SgNode, definitions: set[Span]) -> bool:
    is_test_module = node.kind() == "mod_item" and "#[test]" in node.text()
    return is_test_module or any(span(each) in definitions for each in walk(node))
