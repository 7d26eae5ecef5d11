"""Whether a definition can run, and if not, which node is at fault."""

import functools
import math
from collections import Counter
from collections.abc import Iterator
from graphlib import CycleError
from zoneinfo import available_timezones

from croniter import croniter

from bot.features.loops import paths
from bot.features.loops.bindings import expect, take_inputs
from bot.features.loops.faults import BadValue, Fault, problem
from bot.features.loops.graph import INPUTS, MAX_ITERATIONS, Definition, InputNode, RepeatNode
from bot.features.loops.types import binding_faults

MAX_PASSES = 1000
Found = Iterator[Fault]
# Listing them reads hundreds of files.
_timezones = functools.cache(available_timezones)


def validate(definition: Definition) -> list[Fault]:
    # Paths can be followed only once every edge has its two ends.
    found = list(_ends(definition)) or [*_ports(definition), *_flow(definition), *_repeats(definition)]
    found += [*_inputs(definition), *_schedule(definition)]
    return list({repr(fault): fault for fault in found}.values())


def _ends(definition: Definition) -> Found:
    ids = Counter(node.id for node in definition.nodes)
    for name in (name for name, count in ids.items() if count > 1 or name == INPUTS):
        yield Fault(name, problem("id_taken"))
    starts = [node.id for node in definition.nodes if isinstance(node, InputNode)]
    if not starts:
        yield Fault(None, problem("no_start"))
    for name in starts[1:]:
        yield Fault(name, problem("second_start"))
    for edge in definition.edges:
        for end, other in ((edge.source, edge.target), (edge.target, edge.source)):
            if end not in ids:
                yield Fault(other if other in ids else None, problem("stray_edge", end=end))


def _ports(definition: Definition) -> Found:
    for node in definition.nodes:
        used = Counter(edge.port for edge in definition.edges if edge.source == node.id)
        for port in (port for port in used if port not in node.ports):
            yield Fault(node.id, problem("no_port", port=port, ports=node.ports))
        for port in node.ports:
            if not used[port]:
                yield Fault(node.id, problem("loose_port", port=port))
            elif used[port] > 1:
                yield Fault(node.id, problem("crowded_port", port=port))


def _flow(definition: Definition) -> Found:
    live = paths.reached(definition.edges, definition.start.id)
    for node in (node for node in definition.nodes if node.id not in live):
        yield Fault(node.id, problem("unreachable"))
    try:
        before = paths.always_before(definition)
    except CycleError as error:
        cycle = [point.rstrip(":") for point in error.args[1]]
        for name in cycle:
            yield Fault(name, problem("cycle", cycle=cycle))
    else:
        yield from binding_faults(definition, before)


def _repeats(definition: Definition) -> Found:
    bodies, closed = paths.bodies(definition), {edge.target for edge in paths.back_edges(definition)}
    bounds = {node.id: node.max_iterations or 0 for node in definition.nodes if isinstance(node, RepeatNode)}
    for name, bound in bounds.items():
        around = [max(each, 1) for outer, each in bounds.items() if name in bodies.get(outer, ())]
        if not 1 <= bound <= MAX_ITERATIONS:
            yield Fault(name, problem("unbounded", limit=MAX_ITERATIONS))
        elif bound * math.prod(around) > MAX_PASSES:
            yield Fault(name, problem("too_many_passes", limit=MAX_PASSES))
        if name in bodies and name not in closed:
            yield Fault(name, problem("open_body"))


def _inputs(definition: Definition) -> Found:
    start = next((node.id for node in definition.nodes if isinstance(node, InputNode)), None)
    names = [each.name for each in definition.inputs]
    for each in definition.inputs:
        if names.count(each.name) > 1:
            yield Fault(start, problem("input_twice", name=each.name))
        try:
            if each.default is not None:
                expect(each.default, each.type, each.name, "default")
        except BadValue as error:
            yield Fault(start, error.problem)


def _schedule(definition: Definition) -> Found:
    if not (schedule := definition.schedule):
        return
    if len(schedule.cron.split()) != 5 or not croniter.is_valid(schedule.cron, strict=True):
        yield Fault(None, problem("bad_cron"))
    if schedule.timezone != "UTC" and schedule.timezone not in _timezones():
        yield Fault(None, problem("bad_timezone"))
    try:
        take_inputs(definition.inputs, schedule.inputs)
    except BadValue as error:
        yield Fault(None, problem("schedule_inputs", why=error.problem))
