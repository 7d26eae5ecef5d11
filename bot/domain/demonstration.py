"""A demonstration: a way to see a change that no test can sensibly check."""

from typing import Literal

from pydantic import BaseModel, Field


class Demonstration(BaseModel, extra="forbid"):
    """What the coder offers."""

    kind: Literal["output", "timing"] = Field(
        description="output: it prints something else after the change. timing: it is faster after it."
    )
    command: str = Field(
        description="Shell, run at the repo's root. It must run the product, succeed both before and "
        "after the change, and need no file that the change adds."
    )


class Shown(Demonstration):
    """What the bot saw when it ran that."""

    difference: str = ""  # a unified diff of the output
    seconds_before: list[float] = []
    seconds_after: list[float] = []
