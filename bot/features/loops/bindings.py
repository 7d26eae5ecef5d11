"""From bindings to values. Nothing is evaluated, and a value is never read for placeholders of its own."""

import json
import operator
import re
from collections.abc import Mapping
from typing import Any

from bot.features.loops.faults import BadValue
from bot.features.loops.graph import Binding, Comparison, Constant, Input, Record, Ref, Template, Type

PLACEHOLDER = re.compile(r"\{\{ *([A-Za-z][\w.-]{0,499}) *\}\}")
MAX_VALUE = 5_000_000
ORDERINGS = {"greater": operator.gt, "at_least": operator.ge, "less": operator.lt, "at_most": operator.le}
TYPES: dict[type, Type] = {
    str: "text",
    bool: "boolean",
    int: "number",
    float: "number",
    list: "list",
    dict: "object",
}
EMPTY: dict[Type, Any] = {"text": "", "number": 0, "boolean": False, "list": [], "object": {}, "any": None}

# The run's inputs under "inputs", and each finished node's latest output under its id.
Scope = Mapping[str, Any]


def type_of(value: Any) -> Type:
    return TYPES.get(type(value), "any")


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def expect(value: Any, wanted: Type, name: str, what: str = "field") -> Any:
    """Give the value, if it has this type. `what` is field, input, default, argument or answer."""
    if wanted not in ("any", found := type_of(value)):
        shown = "null" if value is None else found
        raise BadValue("wrong_type", what=what, name=name, wanted=wanted, found=shown)
    return value


def without_fallbacks(binding: Binding) -> Binding:
    """For reading a binding before a run, when a fallback would stand in for what only the run decides."""
    if isinstance(binding, Ref):
        return Ref(path=binding.path)
    return Template(text=binding.text) if isinstance(binding, Template) else binding


def resolve(binding: Binding, scope: Scope) -> Any:
    if isinstance(binding, Constant):
        return binding.value
    if isinstance(binding, Ref):
        try:
            return _look_up(binding.path, scope)
        except BadValue:
            if binding.fallback is None:
                raise
            return binding.fallback
    room = MAX_VALUE

    def counted(value: Any) -> Any:
        nonlocal room
        if (room := room - len(as_text(value))) < 0:
            raise BadValue("too_large", limit=MAX_VALUE)
        return value

    if isinstance(binding, Record):
        return {name: counted(resolve(each, scope)) for name, each in binding.fields.items()}
    return PLACEHOLDER.sub(
        lambda match: counted(as_text(resolve(binding.ref(match[1]), scope))), binding.text
    )


def holds(test: Comparison, scope: Scope) -> bool:
    left = resolve(test.left, scope)
    if test.operator == "is_true":
        return bool(expect(left, "boolean", "left"))
    if test.operator == "is_empty":
        return left in (None, "", [], {})
    right = resolve(test.right or Constant(), scope)
    if compare := ORDERINGS.get(test.operator):
        return bool(compare(expect(left, "number", "left"), expect(right, "number", "right")))
    if test.operator != "contains":
        return (type_of(left) == type_of(right) and left == right) == (test.operator == "equals")
    if isinstance(left, list):
        return right in left
    return expect(right, "text", "right") in expect(left, "text", "left")


def take_inputs(declared: list[Input], given: Mapping[str, Any] | str) -> dict[str, Any]:
    """Every input's value, with defaults filled in. Plain text goes to the first input of type text."""
    names = [each.name for each in declared]
    if isinstance(given, str):
        first = next((each.name for each in declared if each.type in ("text", "any")), None)
        if given and not first:
            raise BadValue("no_text_input", names=names)
        given = {first: given} if given and first else {}
    for name in given.keys() - names:
        raise BadValue("unknown_input", name=name[:64], names=names)
    values = {}
    for each in declared:
        if each.name in given:
            values[each.name] = expect(given[each.name], each.type, each.name, "input")
        elif each.default is None and each.required:
            raise BadValue("missing_input", name=each.name, type=each.type, names=names)
        else:
            values[each.name] = EMPTY[each.type] if each.default is None else each.default
    return values


def _look_up(path: str, scope: Scope) -> Any:
    value: Any = scope
    for part in path.split("."):
        if isinstance(value, Mapping) and part in value:
            value = value[part]
        elif isinstance(value, list) and re.fullmatch("[0-9]{1,9}", part) and int(part) < len(value):
            value = value[int(part)]
        else:
            raise BadValue("no_value", path=path, part=part)
    return value
