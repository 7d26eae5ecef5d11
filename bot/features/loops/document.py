"""A definition in words."""

from bot.features.loops import graph
from bot.features.loops.bindings import as_text
from bot.features.loops.graph import AnyNode, Binding, Comparison, Definition


def document(slug: str, definition: Definition) -> str:
    inputs = [
        f"- {each.name} ({each.type}{'' if each.required and each.default is None else ', optional'})"
        + (f": {each.about}" if each.about else "")
        for each in definition.inputs
    ]
    nodes = [
        "\n".join([f"- {outline(definition, node)}", *(f"  - {line}" for line in _details(node))])
        for node in definition.nodes
    ]
    schedule, timeout = definition.schedule, definition.timeout_seconds
    parts = [
        f"# {definition.name or slug}",
        definition.about,
        f"Runs on the schedule `{schedule.cron}` ({schedule.timezone})." if schedule else "",
        f"Stops after {timeout:g} seconds of active time." if timeout else "",
        "## Inputs",
        "\n".join(inputs) or "None.",
        "## Nodes",
        "\n".join(nodes) or "None.",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def outline(definition: Definition, node: AnyNode) -> str:
    ways = [
        f"→ {edge.target}" if edge.port == "next" else f"{edge.port} → {edge.target}"
        for edge in definition.edges
        if edge.source == node.id
    ]
    what = node.action if isinstance(node, graph.ActionNode) else node.kind
    return f"{node.id} ({what}) {', '.join(ways)}".strip()


def _details(node: AnyNode) -> list[str]:
    lines = [node.label] if node.label else []
    for name, value in node:
        if name in graph.BaseNode.model_fields or name in ("kind", "action") or value is None:
            continue
        if isinstance(value, graph.Settings):
            lines += [f"{key}: {as_text(each)}" for key, each in value.as_json().items()]
        elif isinstance(value, dict):
            lines += [f"{key}: {_said(each)}" for key, each in value.items()]
        else:
            lines.append(f"{type(node).model_fields[name].alias}: {_said(value)}")
    return [" ".join(line.split()) for line in lines]


def _said(value: Binding | Comparison | str | float) -> str:
    match value:
        case Comparison():
            right = _said(value.right) if value.right else ""
            return f"{_said(value.left)} {value.operator.replace('_', ' ')} {right}"
        case graph.Constant():
            return as_text(value.value)
        case graph.Ref():
            return value.path + ("" if value.fallback is None else f" (or else {value.fallback!r})")
        case graph.Template():
            return value.text
        case graph.Record():
            return "{" + ", ".join(f"{name}: {_said(each)}" for name, each in value.fields.items()) + "}"
    return str(value)
