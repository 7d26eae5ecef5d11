"""A demonstration: a way to see a change that no test can sensibly check."""

from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

MAX_STEPS = 20
PAGE_WIDTH, PAGE_HEIGHT = 1024, 640
LOCAL_URL = r"^$|^http://(localhost|127\.0\.0\.1):\d{2,5}(/\S*)?$"


class PageStep(BaseModel, extra="forbid"):
    action: Literal["click", "hover", "fill", "press", "wait_for"]
    target: str = Field(description="A Playwright selector, such as `text=Pay` or `#total`.")
    text: str = Field("", description="For `fill`, what to type. For `press`, the key.")


class Demonstration(BaseModel, extra="forbid"):
    """What the coder offers."""

    kind: Literal["output", "timing", "page"] = Field(
        description="output: it prints something else after the change. timing: it is faster after it. "
        "page: a web page looks different after it."
    )
    command: str = Field(
        description="Shell, run at the repo's root. It must run the product, succeed both before and "
        "after the change, and need no file that the change adds. For a page, it serves the page."
    )
    url: str = Field("", pattern=LOCAL_URL, description="For a page: such as http://localhost:8000/cart")
    steps: list[PageStep] = Field([], max_length=MAX_STEPS, description="For a page: what to do on it first.")

    @model_validator(mode="after")
    def _page_has_url(self) -> Self:
        if self.kind == "page" and not self.url:
            raise ValueError("a page needs a `url`")
        return self


class Shown(Demonstration):
    """What the bot saw when it ran that."""

    difference: str = ""  # a unified diff of the output
    seconds_before: list[float] = []
    seconds_after: list[float] = []
    # Of a page: the ids of its screenshots.
    before: int | None = None
    after: int | None = None
