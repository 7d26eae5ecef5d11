"""What a source file defines: functions, values and types."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from ast_grep_py import SgNode

from bot.verify.embedded import TEST_ATTRIBUTE, with_leads
from bot.verify.languages import language_of
from bot.verify.languages.interface import Definition
from bot.verify.syntax import each_token, family_of, field_text, parse, span, tokens, walk, words

# In characters. Each link of a chain of calls would add to it.
MAX_SCOPE = 500
FUNCTIONS = {
    *("function_definition", "function_declaration", "method_declaration", "function_item", "func_literal"),
    *("method_definition", "arrow_function", "function_expression"),
    *("generator_function", "generator_function_declaration"),
    *("constructor_declaration", "secondary_constructor", "lambda_expression"),
}
TYPES = {
    *("class_definition", "class_declaration", "abstract_class_declaration", "type_spec"),
    *("struct_item", "enum_item", "enum_declaration", "trait_item"),
}
# The fields that hold the name and the value.
VALUES = {
    "assignment": ("left", "right"),
    "assignment_expression": ("left", "right"),
    "pair": ("key", "value"),
    "field_definition": ("property", "value"),
    **dict.fromkeys(
        (
            "variable_declarator",
            "public_field_definition",
            "const_spec",
            "var_spec",
            "const_item",
            "static_item",
        ),
        ("name", "value"),
    ),
}


@dataclass(frozen=True)
class Outline:
    definitions: dict[str, Definition] = field(default_factory=dict)
    outside: frozenset[str] = frozenset()  # the words outside function bodies
    run_on_load: frozenset[str] = frozenset()  # names called outside function bodies


def outline(path: str, text: str) -> Outline:
    if not family_of(path) or not (root := parse(path, text)):
        return Outline()
    definitions: dict[str, Definition] = {}
    language, repeats = language_of(path), Counter[str]()
    for key, definition in language.definitions(root) if language else _definitions(root):
        # Overloads, getters and setters share a key.
        definitions[f"{key}'{repeats[key]}" if repeats[key] else key] = definition
        repeats[key] += 1
    top = list(walk(root, closed=FUNCTIONS))
    # Where each value has a type, an emptied function can't stop a file from loading.
    calls = () if language else ("call", "call_expression", "decorator")
    outermost_calls = (node for node in walk(root, closed={*FUNCTIONS, *calls}) if node.kind() in calls)
    return Outline(
        definitions,
        frozenset(words([node.text() for node in top if node.is_leaf() and "comment" not in node.kind()])),
        frozenset(words([node.text() for node in outermost_calls])),
    )


def counterparts(old: Outline, new: Outline) -> dict[str, Definition]:
    """The old definitions under their new keys: an overload whose types changed is still the same one."""
    arrived: dict[str, list[str]] = {}
    for key in reversed(new.definitions):
        if key not in old.definitions and key.endswith(")"):
            arrived.setdefault(key.rpartition("(")[0], []).append(key)
    found = {}
    for key, definition in old.definitions.items():
        successors = [] if key in new.definitions else arrived.get(key.rpartition("(")[0], [])
        found[successors.pop() if successors else key] = definition
    return found


def _definitions(root: SgNode) -> Iterator[tuple[str, Definition]]:
    # What a node's parent and neighbour are is carried along, since asking for it takes a search each time.
    stack = _children(root, "", inherits=False)
    while stack:
        node, before, scope, inherits = stack.pop()
        kind, name = node.kind(), field_text(node, "name")
        if kind.endswith("_item") and any(TEST_ATTRIBUTE.match(each.text()) for each in before):
            continue
        if kind in FUNCTIONS:
            if body := node.field("body"):
                receiver = field_text(node, "receiver").strip("()").split()[-1:]
                owner = scope + "".join(receiver).lstrip("*")
                # Go doesn't say which interfaces a type fulfils.
                overrides = name[:1].isupper() if kind == "method_declaration" else inherits
                implicit = overrides or _is_decorated(node, before)
                yield f"{owner}/{name}", _function(node, body, name or scope.rpartition("/")[2], implicit)
            continue
        if kind in VALUES and (value := node.field(VALUES[kind][1])):
            name = field_text(node, VALUES[kind][0])
            if not any(each.kind() in FUNCTIONS for each in walk(node)):
                yield f"{scope}/{name}", Definition("value", name, span(value), value.text(), tokens(value))
                continue
        elif kind in TYPES:
            yield f"{scope}/{name}", Definition("type", name, implicit=_is_decorated(node, before))
        elif kind == "impl_item":
            name = f"{field_text(node, 'trait')} {field_text(node, 'type')}"
        elif kind == "call_expression":  # such as a route with its handler
            name = " ".join(islice(each_token(node), 5)) if len(scope) < MAX_SCOPE else ""
        stack += _children(node, f"{scope}/{name}" if name else scope, inherits=inherits or _inherits(node))


def _children(node: SgNode, scope: str, *, inherits: bool) -> list[tuple[SgNode, list[SgNode], str, bool]]:
    """List a node's children, the last first, each with its attributes and decorators."""
    return [(child, lead, scope, inherits) for child, lead in with_leads(node)][::-1]


def _function(node: SgNode, body: SgNode, name: str, implicit: bool) -> Definition:
    parameters = node.field("parameters") or node.field("parameter")
    header = tokens(parameters) if parameters else ()
    returns = (each for each in walk(body, closed=FUNCTIONS) if each.kind() == "return_statement")
    return Definition(
        "function",
        name.rpartition(".")[2],
        span(body),
        body.text(),
        tokens(body),
        column=body.range().start.column,
        header=header,
        parameters=frozenset(
            token for before, token in zip(("(", *header), header, strict=False) if before in ("(", ",", "*")
        )
        & words(header),
        results=_results(node),
        returns_value=not body.kind().endswith("block") or any(each.named_children() for each in returns),
        implicit=implicit,
    )


def _results(function: SgNode) -> tuple[str, ...]:
    result = function.field("result") or function.field("return_type")
    if not result:
        return ()
    if result.kind() != "parameter_list":
        return (result.text().removeprefix(":").strip(),)
    declared = (each for each in result.named_children() if each.kind() == "parameter_declaration")
    return tuple(field_text(each, "type") for each in declared for _ in each.field_children("name") or [each])


def _is_decorated(node: SgNode, before: list[SgNode]) -> bool:
    marks = [
        each
        for each in (*before[-1:], node.child(0))
        if each and each.kind() in ("decorator", "attribute_item")
    ]
    return any(
        not each.text().startswith(("#[derive", "#[inline", "#[must_use", "@dataclass")) for each in marks
    )


def _inherits(node: SgNode) -> bool:
    """Whether the functions inside may override another's, and so be called by it."""
    if node.kind() in ("trait_item", "object") or node.field("superclasses") or node.field("trait"):
        return True
    return "class" in node.kind() and any(child.kind() == "class_heritage" for child in node.children())
