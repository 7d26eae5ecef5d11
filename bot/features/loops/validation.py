"""Whether a definition can run, and if not, which node is at fault."""

import math
from collections import Counter
from collections.abc import Iterator
from graphlib import CycleError
from zoneinfo import available_timezones

from croniter import croniter

from bot.features.loops import paths
from bot.features.loops.bindings import BadValue, expect, take_inputs
from bot.features.loops.graph import INPUTS, MAX_ITERATIONS, Definition, InputNode, RepeatNode, Shape
from bot.features.loops.types import binding_faults

MAX_PASSES = 1000
Found = Iterator[tuple[str | None, str]]


class Fault(Shape):
    node: str | None
    """None for a fault of the loop as a whole."""
    message: str

    def __str__(self) -> str:
        return f"{self.node}: {self.message}" if self.node else self.message


def validate(definition: Definition) -> list[Fault]:
    # Paths can be followed only once every edge has its two ends.
    found = list(_ends(definition)) or [*_ports(definition), *_flow(definition), *_repeats(definition)]
    found += [*_inputs(definition), *_schedule(definition)]
    return [Fault(node=node, message=message) for node, message in dict.fromkeys(found)]


def _ends(definition: Definition) -> Found:
    ids = Counter(node.id for node in definition.nodes)
    for name in (name for name, count in ids.items() if count > 1 or name == INPUTS):
        yield name, "This id is taken. Give the node another."
    starts = [node.id for node in definition.nodes if isinstance(node, InputNode)]
    if not starts:
        yield None, "There is no input node. Add one for runs to start at."
    for name in starts[1:]:
        yield name, "A loop has one input node. Remove this one."
    for edge in definition.edges:
        for end, other in ((edge.source, edge.target), (edge.target, edge.source)):
            if end not in ids:
                yield other if other in ids else None, f"An edge names {end}, which is no node. Remove it."


def _ports(definition: Definition) -> Found:
    for node in definition.nodes:
        used = Counter(edge.port for edge in definition.edges if edge.source == node.id)
        for port in (port for port in used if port not in node.ports):
            yield node.id, f"It has no port {port}. Its ports: {', '.join(node.ports) or 'none'}."
        for port in node.ports:
            if not used[port]:
                yield node.id, f"Its port {port} leads nowhere. Connect it; a run ends at a return or a fail."
            elif used[port] > 1:
                yield node.id, f"Its port {port} has several edges. Keep one; a condition chooses a way."


def _flow(definition: Definition) -> Found:
    live = paths.reached(definition.edges, definition.start.id)
    for node in (node for node in definition.nodes if node.id not in live):
        yield node.id, "It is unreachable from the input node. Connect it or remove it."
    try:
        before = paths.always_before(definition)
    except CycleError as error:
        cycle = [point.rstrip(":") for point in error.args[1]]
        for name in cycle:
            yield name, f"It is in a cycle: {' → '.join(cycle)}. Go round through a repeat's body instead."
    else:
        yield from binding_faults(definition, before)


def _repeats(definition: Definition) -> Found:
    bodies, closed = paths.bodies(definition), {edge.target for edge in paths.back_edges(definition)}
    bounds = {node.id: node.max_iterations or 0 for node in definition.nodes if isinstance(node, RepeatNode)}
    for name, bound in bounds.items():
        around = [max(each, 1) for outer, each in bounds.items() if name in bodies.get(outer, ())]
        if not 1 <= bound <= MAX_ITERATIONS:
            yield name, f"This repeat is unbounded. Set maxIterations, from 1 to {MAX_ITERATIONS}."
        elif bound * math.prod(around) > MAX_PASSES:
            yield name, f"With the repeats around it, it may make over {MAX_PASSES} passes. Lower a bound."
        if name in bodies and name not in closed:
            yield name, "Its body never comes back. Connect the body's last node to this one."


def _inputs(definition: Definition) -> Found:
    start = next((node.id for node in definition.nodes if isinstance(node, InputNode)), None)
    names = [each.name for each in definition.inputs]
    for each in definition.inputs:
        if names.count(each.name) > 1:
            yield start, f"Two inputs are named {each.name}. Rename one."
        try:
            if each.default is not None:
                expect(each.default, each.type, f"The default of {each.name}")
        except BadValue as error:
            yield start, str(error)


def _schedule(definition: Definition) -> Found:
    if not (schedule := definition.schedule):
        return
    if len(schedule.cron.split()) != 5 or not croniter.is_valid(schedule.cron, strict=True):
        yield None, 'The schedule\'s cron is not valid. Write five fields, such as "0 3 * * *".'
    if schedule.timezone != "UTC" and schedule.timezone not in available_timezones():
        yield None, "The schedule's timezone is unknown. Write one such as Asia/Shanghai."
    try:
        take_inputs(definition.inputs, schedule.inputs)
    except BadValue as error:
        yield None, f"The schedule's inputs don't fit. {error}"
