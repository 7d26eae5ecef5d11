"""Java's definitions and tests, and its zero values."""

import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from bot.verify.languages.interface import Definition, Statement
from bot.verify.languages.jvm.testing import JvmTests, is_marked_as_test, with_quoted
from bot.verify.syntax import Edit, field_text, span, tokens, walk

TYPES = {f"{kind}_declaration" for kind in ("class", "interface", "enum", "record", "annotation_type")}
CONSTRUCTORS = {"constructor_declaration", "compact_constructor_declaration"}
FIELDS = {"field_declaration", "constant_declaration"}
# Not null where there is a choice: that would crash a test that only calls a method on it.
ZEROS = {
    "boolean Boolean": "false",
    "int Integer": "0",
    "long Long": "0L",
    "float Float": "0f",
    "double Double": "0d",
    "short Short": "(short) 0",
    "byte Byte": "(byte) 0",
    "char Character": "'\\0'",
    "String CharSequence": '""',
    "List Collection Iterable": "new java.util.ArrayList<>()",
    "Set": "new java.util.HashSet<>()",
    "Map": "new java.util.HashMap<>()",
    "Optional": "java.util.Optional.empty()",
    "Stream": "java.util.stream.Stream.empty()",
}
ZERO_OF = {name: zero for names, zero in ZEROS.items() for name in names.split()}
LITERALS = {
    "decimal_integer_literal": "0",
    "decimal_floating_point_literal": "0f",
    "string_literal": '""',
    "true": "false",
    "false": "true",
}


class Java(JvmTests):
    def definitions(self, root: SgNode) -> Iterator[tuple[str, Definition]]:
        for node, scope in _members(root):
            owner, kind, name = "/".join(scope), node.kind(), field_text(node, "name")
            if kind in TYPES:
                yield f"{owner}/{name}", Definition("type", name, implicit=_is_annotated(node))
                for component in _parameters(node):
                    yield f"{owner}/{name}/{component}", Definition("value", component)
            elif kind in FIELDS:
                for each in node.field_children("declarator"):
                    yield f"{owner}/{field_text(each, 'name')}", _value(each, each.field("value"))
            elif kind == "enum_constant":
                yield f"{owner}/{name}", _value(node, node.field("arguments"))
            elif (kind == "method_declaration" or kind in CONSTRUCTORS) and (body := node.field("body")):
                types = re.sub(r"[\s()]", "", ",".join(_parameters(node).values()))
                yield f"{owner}/{name}({types})", _function(node, body)

    def empty(self, function: Definition) -> str:
        # `if (true)` is the one way to leave code unreached that javac allows.
        return f"{{ if (true) return {_zero(function.results[0])}; {function.body[1:]}"

    def statements(self, root: SgNode) -> Iterator[Statement]:
        whole: set[tuple[str, ...]] = set()  # classes whose public methods are all tests
        for node, scope in _members(root):
            name, modifiers = field_text(node, "name"), _modifiers(node)
            if node.kind() in TYPES:
                whole |= {(*scope, name)} if is_marked_as_test(modifiers) else set()
                yield from ((each, scope, None) for each in (modifiers, node.field("superclass")) if each)
                continue
            plain = bool(modifiers and modifiers.text() == "public") and field_text(node, "type") == "void"
            unmarked = plain and (scope in whole or (name.startswith("test") and not _parameters(node)))
            is_test = node.kind() == "method_declaration" and (unmarked or is_marked_as_test(modifiers))
            yield node, scope, name if is_test else None

    def names(self, statement: SgNode) -> list[str]:
        if statement.kind() == "method_declaration":
            return with_quoted([field_text(statement, "name")])
        return [field_text(each, "name") for each in statement.field_children("declarator")]


def _members(root: SgNode) -> Iterator[tuple[SgNode, tuple[str, ...]]]:
    """Everything outside method bodies, with the types around it."""
    stack: list[tuple[SgNode, tuple[str, ...]]] = [(node, ()) for node in root.named_children()[::-1]]
    while stack:
        node, scope = stack.pop()
        if node.kind() == "enum_body_declarations":
            stack += [(each, scope) for each in node.named_children()[::-1]]
            continue
        yield node, scope
        if (node.kind() in TYPES or node.kind() == "enum_constant") and (body := node.field("body")):
            stack += [(each, (*scope, field_text(node, "name"))) for each in body.named_children()[::-1]]


def _modifiers(node: SgNode) -> SgNode | None:
    first = node.child(0)
    return first if first and first.kind() == "modifiers" else None


def _is_annotated(node: SgNode) -> bool:
    return "@" in tokens(modifiers) if (modifiers := _modifiers(node)) else False


def _parameters(node: SgNode) -> dict[str, str]:
    """The type of each, by its name."""
    found = {}
    for each in listed.named_children() if (listed := node.field("parameters")) else ():
        if each.kind() == "formal_parameter":
            found[field_text(each, "name")] = field_text(each, "type") + field_text(each, "dimensions")
        elif each.kind() == "spread_parameter":
            *_, element, declarator = each.named_children()
            found[field_text(declarator, "name")] = f"{element.text()}[]"
    return found


def _value(node: SgNode, value: SgNode | None) -> Definition:
    name = field_text(node, "name")
    return (
        Definition("value", name, span(value), value.text(), tokens(value))
        if value
        else Definition("value", name)
    )


def _function(node: SgNode, body: SgNode) -> Definition:
    parameters = _parameters(node)
    return Definition(
        "function",
        field_text(node, "name"),
        span(body),
        body.text(),
        tokens(body),
        header=tuple(parameters.values()),
        parameters=frozenset(parameters),
        results=(field_text(node, "type"),),
        implicit=_is_annotated(node),
        inputs=tuple(_inputs(body, parameters)) if node.kind() in CONSTRUCTORS else None,
    )


def _inputs(body: SgNode, parameters: dict[str, str]) -> Iterator[tuple[str, Edit]]:
    offset = span(body)[0]
    for node in walk(body, closed=["switch_label", "update_expression", "string_literal"]):
        start, end = (index - offset for index in span(node))
        if node.kind() in LITERALS:
            yield "", (start, end, "0L" if node.text()[-1] in "lL" else LITERALS[node.kind()])
        elif node.kind() == "identifier" and (declared := parameters.get(node.text())) and _is_read(node):
            # The cast keeps the choice among overloads as it was.
            zero = "null" if "<>" in _zero(declared) or "<" in declared else _zero(declared)
            yield node.text(), (start, end, f"(({declared}) {zero})")


def _is_read(name: SgNode) -> bool:
    parent = name.parent()
    roles = ["field", "name", *(["left"] if parent and parent.kind() == "assignment_expression" else [])]
    return not any(parent and (other := parent.field(role)) and span(other) == span(name) for role in roles)


def _zero(declared: str) -> str:
    if declared == "void":
        return ""
    if array := re.fullmatch(r"(boolean|byte|char|short|int|long|float|double|String)\[\]", declared):
        return f"new {array[1]}[0]"
    name = re.sub(r"^java\.[a-z.]+|<.*>", "", declared, flags=re.DOTALL)
    # Without type arguments, it is likely the product's own class of that name.
    generic = name in ("List", "Collection", "Iterable", "Set", "Map", "Optional", "Stream")
    return "null" if generic and "<" not in declared else ZERO_OF.get(name, "null")
