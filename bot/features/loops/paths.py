"""The ways that a run can take through a graph whose edges all join nodes that exist."""

from collections import defaultdict
from collections.abc import Iterable
from graphlib import TopologicalSorter

from bot.features.loops.graph import Definition, Edge


def reached(edges: Iterable[Edge], start: str) -> set[str]:
    targets = defaultdict(list)
    for edge in edges:
        targets[edge.source].append(edge.target)
    seen, todo = set(), [start]
    while todo:
        if (node := todo.pop()) not in seen:
            seen.add(node)
            todo += targets[node]
    return seen


def bodies(definition: Definition) -> dict[str, set[str]]:
    """Find, for each repeat, the nodes that can be reached only through its body port."""
    edges, start = definition.edges, definition.start.id
    everything = reached(edges, start)
    return {
        edge.source: everything - reached((each for each in edges if each is not edge), start)
        for edge in edges
        if edge.port == "body"
    }


def back_edges(definition: Definition) -> set[Edge]:
    """Find the edges that end a pass of a repeat. Any other edge to it starts its count anew."""
    inside = bodies(definition)
    return {edge for edge in definition.edges if edge.source in inside.get(edge.target, ())}


def after_pass(repeat: str) -> str:
    """The point at which a repeat decides whether to go round again."""
    return f"{repeat}:"


def always_before(definition: Definition) -> dict[str, set[str]]:
    """The nodes that have surely run at each point. Raises `CycleError` for a cycle that no repeat bounds."""
    back, live = back_edges(definition), reached(definition.edges, definition.start.id)
    closed = {edge.target for edge in back}
    sources: dict[str, set[str]] = {node: set() for node in sorted(live)}
    for edge in (edge for edge in definition.edges if edge.source in live):
        source = after_pass(edge.source) if edge.port == "done" and edge.source in closed else edge.source
        sources.setdefault(after_pass(edge.target) if edge in back else edge.target, set()).add(source)
    before: dict[str, set[str]] = {}
    for point in TopologicalSorter(sources).static_order():
        ways = [before[source] | {source} for source in sources[point]]
        before[point] = set.intersection(*ways) if ways else set()
    return before
