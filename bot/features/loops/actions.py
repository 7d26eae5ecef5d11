"""What each action takes and gives."""

from pydantic import Field

from bot.features.loops.graph import ActionName, Shape, Type


class Action(Shape):
    about: str
    required: dict[str, Type] = Field({})
    optional: dict[str, Type] = Field({})
    outputs: dict[str, Type]


ACTIONS: dict[ActionName, Action] = {
    "request_change": Action(
        about="Request a change to a repo, and wait for its outcome.",
        required={"repo": "text", "text": "text"},
        outputs={"task": "text", "outcome": "text", "succeeded": "boolean", "prUrl": "text", "text": "text"},
    ),
    "review_pr": Action(
        about="Review a pull request, given by its number.",
        required={"repo": "text", "pull": "number"},
        outputs={"task": "text", "outcome": "text", "succeeded": "boolean", "text": "text"},
    ),
    "run_gates": Action(
        about="Run a repo's gates on a branch; by default, on its base branch.",
        required={"repo": "text"},
        optional={"branch": "text"},
        outputs={"passed": "boolean", "commit": "text", "gates": "list"},
    ),
    "notify": Action(
        about="Send a message to dm:<uid> or thread:<channel id>; by default, to where the run was started.",
        required={"text": "text"},
        optional={"target": "text"},
        outputs={"target": "text"},
    ),
    "model_details": Action(
        about="Read the details of the configured model, or of a role's.",
        optional={"role": "text"},
        outputs={"model": "text", "details": "object"},
    ),
}
