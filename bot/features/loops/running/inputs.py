"""What the operations on runs take."""

from typing import Annotated, Literal

from pydantic import Field, JsonValue

from bot.features.loops.graph import Name, Shape, Slug

RunId = Annotated[str, Field(pattern=r"^[Tt]?[0-9]{1,9}$", description="Such as T12.")]
Count = Annotated[int, Field(ge=0, lt=2**31)]
UploadId = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]


class Start(Shape):
    slug: Slug
    inputs: dict[str, JsonValue] | str = Field({})
    """By name. Plain text goes to the first input of type text."""
    uploads: dict[Name, UploadId] = Field({})
    """Inputs that were staged with `upload`, by name. One that is not of type text is read as JSON."""
    request_id: str | None = Field(None, min_length=1, max_length=200, pattern=r"^[^\x00]*$")
    """Sent again, it gives the same run."""


class OneRun(Shape):
    run: RunId


class Review(OneRun):
    decision: Literal["approve", "reject"]
    comment: str = Field("", max_length=10_000)
    step: Count | None = None
    """The step that was read. The decision is refused if the run waits at another."""


class History(Shape):
    run: RunId | None = None
    """Give this run's steps, first to last. Without it: runs, newest first."""
    slug: Slug | None = None
    offset: Count = 0
    limit: int = Field(20, ge=1, le=100)


class Output(OneRun):
    node: Name | None = None
    """This node's latest output, instead of the run's."""
    step: Count | None = None
    """The output of this step of the history."""
    part: Literal["output", "details"] = "output"
    offset: Count = 0
    limit: int = Field(20_000, ge=1, le=200_000)
    """In characters."""


class Stage(Shape):
    text: str
    upload: UploadId | None = None
    """Add to this upload."""
    offset: Count | None = None
    """The bytes that it holds so far, so that a piece sent twice is not added twice."""


class Change(Shape):
    repo: str
    text: str
    """What to change, as one would ask in chat."""
