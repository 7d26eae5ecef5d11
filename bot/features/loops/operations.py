"""The operations on loops, by the names that they have after `/loops`."""

import difflib
from dataclasses import replace
from typing import Any

from sqlalchemy.orm import Session

from bot.features.loops.actions import ACTIONS
from bot.features.loops.authoring import AUTHORING_OPERATIONS
from bot.features.loops.conflicts import repos_to_name
from bot.features.loops.graph import MAX_ITERATIONS, MAX_NODES, MAX_TEXT, NODES, Definition
from bot.features.loops.reading import READING_OPERATIONS, Nothing
from bot.features.loops.running.operations import RUN_OPERATIONS
from bot.features.loops.validation import MAX_PASSES
from bot.features.loops.versions import MAX_DEFINITION, find_loop, may_create, may_write
from bot.runtime.executor import MAX_DEPTH, MAX_PAYLOAD, run_operation
from bot.runtime.operation import PEOPLE, Actor, Caller, Operation, Receipt, Refusal
from bot.runtime.worker import Worker

ABOUT_TASKS = ("request_change", "read_run")


def execute(worker: Worker, session: Session, actor: Actor, name: str, payload: Any) -> Receipt:
    """Run the operation on loops that has this name."""
    return run_operation(worker, session, actor, find_operation(name), payload)


def _for_table(operation: Operation) -> Operation:
    """Open an operation to agents too, behind the checks that `create` and `write` need for a loop."""

    def perform(worker: Worker, session: Session, actor: Actor, given: Any) -> Receipt:
        if operation.right == "create" and not may_create(worker.rights, actor.asker):
            message = "Making a loop takes a repo that you may use. Ask an operator for one."
            raise Refusal("forbidden", message, {"reason": "no_repo"})
        if operation.right == "write" and not may_write(
            worker.rights, actor, loop := find_loop(session, given.slug)
        ):
            why = (
                f"Only its owner, {loop.owner.name}, or an operator can `{operation.name}` {loop.slug}."
                if actor.person
                else f"An agent can `{operation.name}` only the loops that it made."
            )
            raise Refusal("forbidden", f"{why} `create` with `copyOf` makes one of your own.")
        return operation.perform(worker, session, actor, given)

    prefix = "" if operation.name in ABOUT_TASKS else "loops_"
    return replace(operation, perform=perform, callers=PEOPLE | {Caller.MCP}, prefix=prefix)


def find_operation(name: str) -> Operation:
    if name not in OPERATIONS:
        nearest = difflib.get_close_matches(name[:64], OPERATIONS, n=1, cutoff=0)[0]
        raise Refusal("not_found", f"There is no such operation. The nearest is `{nearest}`; see `help`.")
    return OPERATIONS[name]


def _capabilities(worker: Worker, session: Session, actor: Actor, _: Nothing) -> Receipt:
    return {
        "definition": Definition.model_json_schema(),
        "nodes": {
            node.model_fields["kind"].default: {
                "about": node.__doc__,
                "ports": list(node.ports),
                "outputs": node.outputs,
                "schema": node.model_json_schema(),
            }
            for node in NODES
        },
        "actions": {name: action.as_json() for name, action in ACTIONS.items()},
        "operations": {
            name: {"about": each.about, "authority": each.right, "schema": each.input.model_json_schema()}
            for name, each in OPERATIONS.items()
        },
        "repos": repos_to_name(worker, actor.asker),
        "limits": {
            "nodes": MAX_NODES,
            "iterations": MAX_ITERATIONS,
            "passes": MAX_PASSES,
            "templateCharacters": MAX_TEXT,
            "definitionCharacters": MAX_DEFINITION,
            "payloadCharacters": MAX_PAYLOAD,
            "depth": MAX_DEPTH,
        },
    }


CAPABILITIES = Operation(
    "capabilities", "Give the schemas of nodes, actions and operations.", Nothing, "read", _capabilities
)
OPERATIONS: dict[str, Operation] = {
    each.name: _for_table(each)
    for each in (CAPABILITIES, *READING_OPERATIONS, *AUTHORING_OPERATIONS, *RUN_OPERATIONS)
}
