"""Checks each binding before any run: that its value will be there, and of the type that is needed."""

from collections.abc import Iterator
from dataclasses import dataclass

from bot.features.loops import graph, paths
from bot.features.loops.actions import ACTIONS
from bot.features.loops.bindings import ORDERINGS, PLACEHOLDER, BadValue, type_of
from bot.features.loops.graph import (
    INPUTS,
    AnyNode,
    Binding,
    Comparison,
    Constant,
    Definition,
    Record,
    Ref,
    Type,
)


def outputs_of(node: AnyNode) -> dict[str, Type]:
    """Give a node's outputs, by their path below the node."""
    if isinstance(node, graph.ActionNode):
        return ACTIONS[node.action].outputs
    if isinstance(node, graph.InferenceNode):
        outputs = node.outputs | {f"data.{name}": kind for name, kind in node.fields.items()}
        return {name: kind for name, kind in outputs.items() if node.fields or name != "data"}
    return node.outputs


def binding_faults(definition: Definition, before: dict[str, set[str]]) -> Iterator[tuple[str, str]]:
    offered = {node.id: outputs_of(node) for node in definition.nodes}
    offered[INPUTS] = {each.name: each.type for each in definition.inputs}
    after = {
        name: paths.reached(definition.edges, name) for name in {edge.target for edge in definition.edges}
    }
    for node in (node for node in definition.nodes if node.id in before):
        sure = before.get(paths.after_pass(node.id), before[node.id]) | {INPUTS}
        possible = {edge.source for edge in definition.edges if node.id in after[edge.target]}
        for message in _faults(node, _View(offered, sure, possible)):
            yield node.id, message


@dataclass(frozen=True)
class _View:
    """What one node can read."""

    offered: dict[str, dict[str, Type]]
    sure: set[str]
    possible: set[str]

    def check(self, name: str, binding: Binding, *wanted: Type) -> Iterator[str]:
        try:
            found = self.type_of(binding)
        except BadValue as error:
            yield f"Bad binding in {name}: {error}"
            return
        if wanted and (binding == Constant() or found not in (*wanted, "any")):
            yield f"Bad binding in {name}: bind a value of type {' or '.join(wanted)}, not {found}."

    def type_of(self, binding: Binding) -> Type:
        if isinstance(binding, Constant):
            return type_of(binding.value)
        if isinstance(binding, Ref):
            found = self._type_at(binding.path, binding.fallback is not None)
            if binding.fallback is not None and found not in ("any", type_of(binding.fallback)):
                raise BadValue(f"give {binding.path} a fallback of type {found}.")
            return found
        if isinstance(binding, Record):
            for each in binding.fields.values():
                self.type_of(each)
            return "object"
        for path in PLACEHOLDER.findall(binding.text):
            self._type_at(path, path in (binding.fallbacks or {}))
        return "text"

    def _type_at(self, path: str, has_fallback: bool) -> Type:
        root, *parts = path.split(".")
        if root not in self.offered:
            raise BadValue(f"{path!r} must start with {INPUTS} or the id of a node.")
        if root not in self.sure | self.possible:
            raise BadValue(f"{root} does not run before this node. Bind an earlier one.")
        if root not in self.sure and not has_fallback:
            raise BadValue(f"{root} may not have run by then. Give {path} a fallback.")
        known, kind = self.offered[root], type_of({})
        for depth, part in enumerate(parts):
            above = "".join(f"{each}." for each in parts[:depth])
            if depth == 0 or any(name.startswith(above) for name in known):
                if above + part not in known:
                    raise BadValue(f"there is no {path}. {root} gives {', '.join(known) or 'nothing'}.")
                kind = known[above + part]
            elif kind in ("object", "any") or (kind == "list" and part.isdecimal()):
                kind = "any"
            else:
                raise BadValue(f"{root}.{above[:-1]} is of type {kind} and has no {part!r}. Mend the path.")
        return kind


def _faults(node: AnyNode, view: _View) -> Iterator[str]:
    match node:
        case graph.InferenceNode():
            yield from _words("prompt", node.prompt, view)
            yield from view.check("system", node.system, "text") if node.system else ()
        case graph.ReviewNode() | graph.FailNode():
            yield from _words("message", node.message, view)
        case graph.ReturnNode():
            yield from view.check("value", node.value)
        case graph.ConditionNode():
            yield from _comparison(node.test, view)
        case graph.RepeatNode() if node.until:
            yield from _comparison(node.until, view)
        case graph.ActionNode():
            action = ACTIONS[node.action]
            takes = action.required | action.optional
            for name in (name for name in action.required if name not in node.arguments):
                yield f"The argument {name} is missing. Bind it."
            for name, binding in node.arguments.items():
                if name not in takes:
                    yield f"{node.action} has no argument {name}. It takes {', '.join(takes)}."
                elif name in action.required and takes[name] == "text":
                    yield from _words(name, binding, view)
                else:
                    yield from view.check(name, binding, takes[name])


def _words(name: str, binding: Binding, view: _View) -> Iterator[str]:
    if binding in (graph.Template(), Constant(value=""), Constant()):
        yield f"The {name} is empty. Write it, or bind a value."
    else:
        yield from view.check(name, binding, "text")


def _comparison(test: Comparison, view: _View) -> Iterator[str]:
    if test.left == Constant():
        yield "The test has no left side. Bind a value."
    elif test.operator == "is_true":
        yield from view.check("left", test.left, "boolean")
    elif test.operator == "is_empty":
        yield from view.check("left", test.left, "text", "list", "object")
    elif test.right is None:
        yield f"The operator {test.operator} needs a right side. Bind a value."
    elif test.operator in ORDERINGS:
        yield from view.check("left", test.left, "number")
        yield from view.check("right", test.right, "number")
    elif faults := [*view.check("left", test.left), *view.check("right", test.right)]:
        yield from faults
    elif (left := view.type_of(test.left)) != "any" and (test.operator, left) != ("contains", "list"):
        yield from view.check("left", test.left, "text", "list") if test.operator == "contains" else ()
        yield from view.check("right", test.right, left)
