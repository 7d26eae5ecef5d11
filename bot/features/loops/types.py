"""Checks each binding before any run: that its value will be there, and of the type that is needed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from bot.domain.problems import Problem
from bot.features.loops import graph, paths
from bot.features.loops.actions import ACTIONS
from bot.features.loops.bindings import ORDERINGS, PLACEHOLDER, as_text, type_of
from bot.features.loops.faults import BadValue, Fault, problem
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

# A path after one or more opening braces, with the braces that close it.
BRACED = re.compile(r"(?<!\{)\{+ *(([A-Za-z][\w-]{0,63})\.[\w.-]{0,400}) *\}*")


def outputs_of(node: AnyNode) -> dict[str, Type]:
    """Give a node's outputs, by their path below the node."""
    if isinstance(node, graph.ActionNode):
        return ACTIONS[node.action].outputs
    if isinstance(node, graph.InferenceNode):
        outputs = node.outputs | {f"data.{name}": kind for name, kind in node.fields.items()}
        return {name: kind for name, kind in outputs.items() if node.fields or name != "data"}
    return node.outputs


def binding_faults(definition: Definition, before: dict[str, set[str]]) -> Iterator[Fault]:
    offered = {node.id: outputs_of(node) for node in definition.nodes}
    offered[INPUTS] = {each.name: each.type for each in definition.inputs}
    after = {
        name: paths.reached(definition.edges, name) for name in {edge.target for edge in definition.edges}
    }
    for node in (node for node in definition.nodes if node.id in before):
        sure = before.get(paths.after_pass(node.id), before[node.id]) | {INPUTS}
        possible = {edge.source for edge in definition.edges if node.id in after[edge.target]}
        for found in _faults(node, _View(offered, sure, possible)):
            yield Fault(node.id, found)


@dataclass(frozen=True)
class _View:
    """What one node can read."""

    offered: dict[str, dict[str, Type]]
    sure: set[str]
    possible: set[str]

    def check(self, name: str, binding: Binding, *wanted: Type) -> Iterator[Problem]:
        try:
            found = self.type_of(binding)
        except BadValue as error:
            yield problem("bad_binding", field=name, why=error.problem)
            return
        if binding == Constant():
            yield problem("empty", field=name)
        elif wanted and found not in (*wanted, "any"):
            yield problem("bad_binding", field=name, why=problem("bind_type", wanted=wanted, found=found))

    def type_of(self, binding: Binding) -> Type:
        if isinstance(binding, Constant):
            return type_of(binding.value)
        if isinstance(binding, Ref):
            found = self._type_at(binding.path, binding.fallback is not None)
            if binding.fallback is not None and found not in ("any", type_of(binding.fallback)):
                raise BadValue("fallback_type", path=binding.path, type=found)
            return found
        if isinstance(binding, Record):
            for each in binding.fields.values():
                self.type_of(each)
            return "object"
        for braced in BRACED.finditer(binding.text):
            if braced[2] in self.offered and not PLACEHOLDER.search(braced[0]):
                raise BadValue("bad_braces", written=braced[0].strip()[-500:], path=braced[1])
        for path in PLACEHOLDER.findall(binding.text):
            self._type_at(path, path in (binding.fallbacks or {}))
        return "text"

    def _type_at(self, path: str, has_fallback: bool) -> Type:
        root, *parts = path.split(".")
        if not root:
            raise BadValue("no_path")
        if root not in self.offered:
            raise BadValue("no_node", path=path, root=root)
        if root not in self.sure | self.possible:
            raise BadValue("runs_later", root=root)
        if root not in self.sure and not has_fallback:
            raise BadValue("may_not_run", root=root, path=path)
        known, kind = self.offered[root], type_of({})
        for depth, part in enumerate(parts):
            above = "".join(f"{each}." for each in parts[:depth])
            if depth == 0 or any(name.startswith(above) for name in known):
                if above + part not in known:
                    raise BadValue(
                        "no_output", path=path, root=root, known=[f"{root}.{name}" for name in known]
                    )
                kind = known[above + part]
            elif kind in ("object", "any") or (kind == "list" and part.isdecimal()):
                kind = "any"
            else:
                raise BadValue("no_part", path=f"{root}.{above[:-1]}", type=kind, part=part)
        return kind


def _faults(node: AnyNode, view: _View) -> Iterator[Problem]:
    match node:
        case graph.InferenceNode():
            yield from _words("prompt", node.prompt, view)
            yield from view.check("system", node.system, "text") if node.system else ()
        case graph.ReviewNode() | graph.FailNode():
            yield from _words("message", node.message, view)
        case graph.ReturnNode() if _is_blank(node.value):
            yield problem("empty", field="value")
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
                yield problem("no_argument", field=name)
            for name, binding in node.arguments.items():
                if name not in takes:
                    yield problem("unknown_argument", action=node.action, name=name, takes=list(takes))
                elif name in action.required and takes[name] == "text":
                    yield from _words(name, binding, view)
                else:
                    yield from view.check(name, binding, takes[name])


def _is_blank(binding: Binding) -> bool:
    """Whether nothing has been written. A fixed empty text is a value that someone chose."""
    return binding == Constant() or (isinstance(binding, graph.Template) and not binding.text.strip())


def _words(name: str, binding: Binding, view: _View) -> Iterator[Problem]:
    if _is_blank(binding) or (isinstance(binding, Constant) and not as_text(binding.value).strip()):
        yield problem("empty", field=name)
    else:
        yield from view.check(name, binding, "text")


def _comparison(test: Comparison, view: _View) -> Iterator[Problem]:
    if _is_blank(test.left):
        yield problem("empty", field="left")
    elif test.operator == "is_true":
        yield from view.check("left", test.left, "boolean")
    elif test.operator == "is_empty":
        yield from view.check("left", test.left, "text", "list", "object")
    elif test.right is None or _is_blank(test.right):
        yield problem("empty_right")
    elif test.operator in ORDERINGS:
        yield from view.check("left", test.left, "number")
        yield from view.check("right", test.right, "number")
    elif faults := [*view.check("left", test.left), *view.check("right", test.right)]:
        yield from faults
    elif (left := view.type_of(test.left)) != "any" and (test.operator, left) != ("contains", "list"):
        yield from view.check("left", test.left, "text", "list") if test.operator == "contains" else ()
        yield from view.check("right", test.right, left)
