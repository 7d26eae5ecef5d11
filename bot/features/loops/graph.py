"""What a loop is drawn from. A half-drawn one fits these models; `validation` says whether it can run."""

from typing import Annotated, Any, ClassVar, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, JsonValue
from pydantic.alias_generators import to_camel

MAX_NODES = 100
MAX_TEXT = 100_000
MAX_ITERATIONS = 100
# The first part of a path to one of the run's inputs. Any other path starts with a node's id.
INPUTS = "inputs"

Name = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,63}$")]
Type = Literal["text", "number", "boolean", "list", "object", "any"]
Role = Literal["planner", "coder", "reviewer", "qa", "auditor"]
Port = Literal["next", "true", "false", "body", "done", "approved", "rejected"]
ActionName = Literal["request_change", "review_pr", "run_gates", "notify", "model_details"]
Slug = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9-]{0,63}$", description="Such as bug-triage.")]


class Shape(BaseModel):
    """camelCase in JSON, with no unknown keys."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
    )

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)


class Constant(Shape):
    """A fixed value."""

    kind: Literal["literal"] = "literal"
    value: JsonValue = None


class Ref(Shape):
    """A value from the inputs or an earlier node, with its type kept."""

    kind: Literal["ref"] = "ref"
    path: str = Field(max_length=500)
    """Such as inputs.report, triage.data.severity or gates.gates.0."""
    fallback: JsonValue = None
    """Stands in when the value is not there, as when its node has not run."""


class Template(Shape):
    """Text in which each {{path}} is replaced by its value. What is not text goes in as JSON."""

    kind: Literal["template"] = "template"
    text: str = Field("", max_length=MAX_TEXT)
    fallbacks: dict[str, str] | None = None
    """By path: the text that stands in when the value is not there."""

    def ref(self, path: str) -> Ref:
        return Ref(path=path, fallback=(self.fallbacks or {}).get(path))


class Record(Shape):
    """An object, each of whose fields is bound."""

    kind: Literal["object"] = "object"
    fields: dict[Name, "Binding"] = {}


Binding = Annotated[Constant | Ref | Template | Record, Field(discriminator="kind")]
Record.model_rebuild()


class Comparison(Shape):
    left: Binding = Constant()
    operator: Literal[
        "equals", "not_equals", "contains", "greater", "at_least", "less", "at_most", "is_true", "is_empty"
    ] = "equals"
    right: Binding | None = None
    """Left out for is_true and is_empty."""


class Input(Shape):
    name: Name
    type: Type = "text"
    about: str = Field("", max_length=1000)
    required: bool = True
    default: JsonValue = None
    """Used when none is given. With no default, an input that is not required is empty."""


class Settings(Shape):
    """Overrides. What is left out is inherited; 0 is a value like any other."""

    model: str | None = Field(None, min_length=1, max_length=200)
    role: Role | None = None
    """Inherit this role's configured model and prompt."""
    max_tokens: int | None = Field(None, ge=1, le=128_000)
    effort: Literal["low", "medium", "high", "max"] | None = None
    thinking_budget: int | None = Field(None, ge=0)
    """Tokens for reasoning. 0 turns it off."""
    temperature: float | None = Field(None, ge=0, le=1)
    top_p: float | None = Field(None, ge=0, le=1)
    top_k: int | None = Field(None, ge=0)
    stop_sequences: list[str] | None = Field(None, max_length=16)


class Position(Shape):
    x: float = 0
    y: float = 0


class BaseNode(Shape):
    # A run leaves a node by one port, and each port has one edge.
    ports: ClassVar[tuple[Port, ...]] = ("next",)
    outputs: ClassVar[dict[str, Type]] = {}

    id: Name
    label: str = Field("", max_length=200)
    position: Position | None = None


class InputNode(BaseNode):
    """Where a run starts. Its values are read as inputs.NAME."""

    kind: Literal["input"] = "input"


class InferenceNode(BaseNode):
    """One call to the model, with no tools."""

    outputs: ClassVar[dict[str, Type]] = {"text": "text", "data": "object", "model": "text"}

    kind: Literal["inference"] = "inference"
    prompt: Binding = Template()
    system: Binding | None = None
    fields: dict[Name, Type] = {}
    """Ask for a JSON object with these fields, which later nodes read as NODE.data.FIELD."""
    settings: Settings = Settings()


class ActionNode(BaseNode):
    """Something that the bot does, with the rights of whoever started the run."""

    kind: Literal["action"] = "action"
    action: ActionName = "notify"
    arguments: dict[Name, Binding] = {}


class ConditionNode(BaseNode):
    """Go one of two ways."""

    ports: ClassVar[tuple[Port, ...]] = ("true", "false")
    outputs: ClassVar[dict[str, Type]] = {"result": "boolean"}

    kind: Literal["condition"] = "condition"
    test: Comparison = Comparison()


class RepeatNode(BaseNode):
    """Run the body, whose last node leads back here, at least once and at most maxIterations times."""

    ports: ClassVar[tuple[Port, ...]] = ("body", "done")
    # `iteration` counts from 1. `exhausted`: it ended at the bound, with `until` not met.
    outputs: ClassVar[dict[str, Type]] = {"iteration": "number", "exhausted": "boolean"}

    kind: Literal["repeat"] = "repeat"
    max_iterations: int | None = None
    until: Comparison | None = None
    """Checked after each pass, to end early."""


class WaitNode(BaseNode):
    """Pause for a while."""

    kind: Literal["wait"] = "wait"
    seconds: float = Field(60, ge=0, le=30 * 86_400)


class ReviewNode(BaseNode):
    """A person approves or rejects. No agent or token can."""

    ports: ClassVar[tuple[Port, ...]] = ("approved", "rejected")
    outputs: ClassVar[dict[str, Type]] = {"approved": "boolean", "by": "text", "comment": "text"}

    kind: Literal["review"] = "review"
    message: Binding = Template()


class ReturnNode(BaseNode):
    """End the run with its output."""

    ports: ClassVar[tuple[Port, ...]] = ()

    kind: Literal["return"] = "return"
    value: Binding = Template()


class FailNode(BaseNode):
    """End the run as failed."""

    ports: ClassVar[tuple[Port, ...]] = ()

    kind: Literal["fail"] = "fail"
    message: Binding = Template()


AnyNode = (
    InputNode
    | InferenceNode
    | ActionNode
    | ConditionNode
    | RepeatNode
    | WaitNode
    | ReviewNode
    | ReturnNode
    | FailNode
)
Node = Annotated[AnyNode, Field(discriminator="kind")]
NODES: tuple[type[BaseNode], ...] = get_args(AnyNode)


class Edge(Shape):
    source: Name
    target: Name
    port: Port = "next"


class Schedule(Shape):
    """The published version runs at these times, as the loop's owner."""

    cron: str = Field(max_length=100)
    """Five fields, such as "0 3 * * *"."""
    timezone: str = Field("UTC", max_length=100)
    inputs: dict[str, JsonValue] = {}


class Definition(Shape):
    name: str = Field("", max_length=200)
    about: str = Field("", max_length=10_000)
    inputs: list[Input] = Field([], max_length=50)
    nodes: list[Node] = Field([], max_length=MAX_NODES)
    edges: list[Edge] = Field([], max_length=2 * MAX_NODES)
    timeout_seconds: float | None = Field(None, gt=0)
    """Counts active time only."""
    schedule: Schedule | None = None

    @property
    def start(self) -> InputNode:
        return next(node for node in self.nodes if isinstance(node, InputNode))

    def node(self, node_id: str) -> AnyNode:
        return next(node for node in self.nodes if node.id == node_id)

    def edge(self, source: str, port: str) -> Edge:
        return next(edge for edge in self.edges if (edge.source, edge.port) == (source, port))
