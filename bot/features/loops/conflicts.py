"""What in a definition doesn't fit the config. It can be saved, but not published, enabled or tested."""

import difflib
from collections.abc import Collection, Iterator

from bot.domain.access import may_mention
from bot.domain.request import Asker
from bot.features.loops.bindings import resolve, without_fallbacks
from bot.features.loops.faults import BadValue, Fault, problem
from bot.features.loops.graph import INPUTS, ActionNode, Binding, Definition, InferenceNode
from bot.features.loops.settings import model_for, unsupported
from bot.runtime.worker import Worker


def conflicts(definition: Definition, worker: Worker, asker: Asker) -> list[Fault]:
    """List the settings that a node's model would refuse, and the repos that this person can't use."""
    named = worker.services.engine.login.models
    refused = [
        Fault(node.id, reason)
        for node in definition.nodes
        if isinstance(node, InferenceNode)
        for reason in unsupported(node.settings, model_for(node.settings, worker.config, named))
    ]
    return [*refused, *_unknown_repos(definition, worker, asker)]


def repos_to_name(worker: Worker, asker: Asker) -> list[str]:
    """List this person's repos that may be mentioned where they ask."""
    repos = worker.rights.repos_for(asker)
    return [name for name, repo in repos.items() if may_mention(worker.config, asker, repo)]


def _unknown_repos(definition: Definition, worker: Worker, asker: Asker) -> Iterator[Fault]:
    usable = worker.rights.repos_for(asker)
    for node in definition.nodes:
        if isinstance(node, ActionNode) and "repo" in node.arguments:
            for name in sorted(set(_known_texts(definition, node.arguments["repo"])) - usable.keys()):
                nearest = _nearest(name[:100], repos_to_name(worker, asker))
                yield Fault(node.id, problem("unknown_repo", repo=name[:100], nearest=nearest))


def _known_texts(definition: Definition, binding: Binding) -> Iterator[str]:
    """Give what a binding comes to before any run: as it stands, by default, and on the schedule."""
    defaults = {each.name: each.default for each in definition.inputs if each.default is not None}
    scheduled = definition.schedule.inputs if definition.schedule else {}
    for inputs in (defaults, defaults | scheduled):
        try:
            value = resolve(without_fallbacks(binding), {INPUTS: inputs})
        except BadValue:
            continue
        if isinstance(value, str) and value.strip():
            yield value


def _nearest(name: str, names: Collection[str]) -> str | None:
    return next(iter(difflib.get_close_matches(name, names, n=1)), None)
