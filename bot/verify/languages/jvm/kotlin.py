"""Kotlin's definitions and tests, and its zero values."""

import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from bot.verify.languages.interface import Definition, Statement
from bot.verify.languages.jvm.testing import JvmTests, is_marked_as_test, with_quoted
from bot.verify.syntax import Edit, span, tokens, walk

TYPES = {"class_declaration", "object_declaration", "companion_object"}
DECLARED = ("user_type", "nullable_type", "function_type", "parenthesized_type")
ZEROS = {
    "Boolean": "false",
    "Int": "0",
    "Long": "0L",
    "Float": "0f",
    "Double": "0.0",
    "Short": "0.toShort()",
    "Byte": "0.toByte()",
    "Char": "' '",
    "String": '""',
    "Unit": "Unit",
}
EMPTY = {
    **dict.fromkeys(("List", "MutableList", "Collection", "Iterable"), "mutableListOf()"),
    **dict.fromkeys(("Set", "MutableSet"), "mutableSetOf()"),
    **dict.fromkeys(("Map", "MutableMap"), "mutableMapOf()"),
    "Sequence": "emptySequence()",
}
LITERALS = {"integer_literal": "0", "real_literal": "0.0", "string_literal": '""'}
# Where the type is inferred, only the value tells which zero fits. Unit means that the effect was the point.
ZERO_LIKE = (
    '@Suppress("UNCHECKED_CAST") fun <Zero> zeroLike(value: Zero): Zero = when (value) { '
    + "".join(f"is {name} -> {zero}; " for name, zero in ZEROS.items() if name != "Unit")
    + "is List<*> -> mutableListOf<Any>(); is Set<*> -> mutableSetOf<Any>(); "
    + "is Map<*, *> -> mutableMapOf<Any, Any>(); else -> TODO() } as Zero"
)


class Kotlin(JvmTests):
    def definitions(self, root: SgNode) -> Iterator[tuple[str, Definition]]:
        for node, scope in _members(root):
            owner, kind, name = "/".join(scope), node.kind(), _name(node)
            if kind in TYPES:
                yield (
                    f"{owner}/{name}",
                    Definition("type", name, implicit=name == "Companion" or _is_implicit(node)),
                )
            elif kind == "function_declaration" and (body := _child(node, "function_body")):
                yield _key(owner, name, node), _function(node, name, body, _child(node, *DECLARED))
            elif kind == "secondary_constructor" and scope:
                yield _key(owner, scope[-1], node), _constructor(node, scope[-1])
            elif kind == "property_declaration" and (body := _getter(node)):
                declared = _child(_child(node, "variable_declaration") or node, *DECLARED)
                yield f"{owner}/{name}", _function(node, name, body, declared)
            elif kind in ("property_declaration", "class_parameter", "enum_entry"):
                value = _child(node, "value_arguments") if kind == "enum_entry" else _initial(node)
                facts = (span(value), value.text(), tokens(value)) if value else ((0, 0), "", ())
                yield f"{owner}/{name}", Definition("value", name, *facts)

    def empty(self, function: Definition) -> str:
        body, declared = function.body, "".join(function.results)
        if body.startswith("{"):
            return f"{{ if (true) return {_zero(declared) if declared else ''};\n{body[1:]}"
        if declared:
            return f"= {_zero(declared)}"
        return f"= kotlin.run {{ {ZERO_LIKE}\nzeroLike({body[1:]}\n) }}"

    def statements(self, root: SgNode) -> Iterator[Statement]:
        for node, scope in _members(root):
            modifiers = _child(node, "modifiers")
            if node.kind() in TYPES:
                yield from (
                    (each, scope, None) for each in (modifiers, _child(node, "delegation_specifier")) if each
                )
            else:
                is_test = node.kind() == "function_declaration" and is_marked_as_test(modifiers)
                yield node, scope, _name(node) if is_test else None

    def names(self, statement: SgNode) -> list[str]:
        defines = statement.kind() in ("function_declaration", "property_declaration")
        return with_quoted([_name(statement)]) if defines else []


def _members(root: SgNode) -> Iterator[tuple[SgNode, tuple[str, ...]]]:
    """Everything outside function bodies, with the types around it."""
    stack: list[tuple[SgNode, tuple[str, ...]]] = [(root, ())]
    while stack:
        node, scope = stack.pop()
        if node.kind() in (
            "source_file",
            "import_list",
            "primary_constructor",
            "class_body",
            "enum_class_body",
            "ERROR",
        ):
            stack += [(each, scope) for each in node.named_children()[::-1]]
        elif body := _misread_object(node):
            stack += [(each, (*scope, _name(node))) for each in body.named_children()[::-1]]
        else:
            yield node, scope
            if node.kind() in TYPES or node.kind() == "enum_entry":
                parts = (_child(node, "class_body", "enum_class_body"), _child(node, "primary_constructor"))
                stack += [(each, (*scope, _name(node))) for each in parts if each]


def _misread_object(node: SgNode) -> SgNode | None:
    """The members of an `object` on one line, which the grammar takes for a call with a lambda."""
    block = (
        node.kind() == "infix_expression"
        and _child(node, "object_literal")
        and _child(node, "lambda_literal")
    )
    return _child(block, "statements") if block else None


def _child(node: SgNode, *kinds: str) -> SgNode | None:
    """Find a child by its kind, since this grammar has almost no fields."""
    return next((each for each in node.children() if each.kind() in kinds), None)


def _name(node: SgNode) -> str:
    name = _child(_child(node, "variable_declaration") or node, "simple_identifier", "type_identifier")
    if name:
        return name.text().strip("`")
    return "Companion" if node.kind() == "companion_object" else ""


def _initial(node: SgNode) -> SgNode | None:
    if delegate := _child(node, "property_delegate"):
        return delegate
    return sign.next() if (sign := _child(node, "=")) else None


def _getter(node: SgNode) -> SgNode | None:
    """Find a property's getter. One on a line of its own follows the property in the tree."""
    getter = _child(node, "getter") or node.next()
    return _child(getter, "function_body") if getter and getter.kind() == "getter" else None


def _is_implicit(node: SgNode) -> bool:
    modifiers = _child(node, "modifiers")
    return bool(modifiers and {"@", "override", "operator"} & set(tokens(modifiers)))


def _parameters(node: SgNode) -> dict[str, str]:
    """The type of each, by its name."""
    listed = _child(node, "function_value_parameters")
    given = (each for each in (listed.named_children() if listed else ()) if each.kind() == "parameter")
    return {_name(each): each.text().partition(":")[2].strip() for each in given}


def _key(owner: str, name: str, node: SgNode) -> str:
    receiver = _child(node, "receiver_type")
    types = re.sub(r"[\s()]", "", ",".join(_parameters(node).values()))
    return f"{owner}/{receiver.text() if receiver else ''}.{name}({types})"


def _function(node: SgNode, name: str, body: SgNode, declared: SgNode | None) -> Definition:
    listed = _child(node, "function_value_parameters")
    return Definition(
        "function",
        name,
        span(body),
        body.text(),
        tokens(body),
        header=tokens(listed) if listed else (),
        parameters=frozenset(_parameters(node)),
        results=(declared.text(),) if declared else (),
        implicit=_is_implicit(node),
    )


def _constructor(node: SgNode, name: str) -> Definition:
    """Read a constructor. Its body is all after the parameters, with any call of another one."""
    listed = _child(node, "function_value_parameters") or node
    start, end = span(listed)[1], span(node)[1]
    return Definition(
        "function",
        name,
        (start, end),
        node.text()[start - span(node)[0] :],
        tuple(token for each in listed.next_all() for token in tokens(each)),
        header=tokens(listed),
        parameters=frozenset(_parameters(node)),
        inputs=tuple(_inputs(node, start)),
    )


def _inputs(constructor: SgNode, offset: int) -> Iterator[tuple[str, Edit]]:
    parameters = _parameters(constructor)
    closed = ["modifiers", "function_value_parameters", "navigation_suffix", "directly_assignable_expression"]
    for node in walk(constructor, closed=[*closed, *LITERALS]):
        start, end = (index - offset for index in span(node))
        text, after = node.text(), node.next()
        if node.kind() in LITERALS:
            yield (
                "",
                (
                    start,
                    end,
                    "0f" if node.kind() == "real_literal" and text[-1] in "fF" else LITERALS[node.kind()],
                ),
            )
        elif node.kind() == "boolean_literal":
            yield "", (start, end, f"(!{text})")
        elif (
            node.kind() == "simple_identifier" and text in parameters and not (after and after.text() == "=")
        ):
            yield text, (start, end, f"kotlin.run<{parameters[text]}> {{ {_zero(parameters[text])} }}")


def _zero(declared: str) -> str:
    """Give the zero of a type, or a throw if it has none and can't be null."""
    if declared.endswith("?") and "->" not in declared:
        return "null"
    name, generic, _ = declared.partition("<")
    return (EMPTY if generic else ZEROS).get(name, "TODO()")
