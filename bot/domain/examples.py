"""Independent examples: checks of a change by a role that has not seen it."""

from pydantic import BaseModel, Field

MAX_EXAMPLES = 5
# Inside the repo, and not in its git folder.
NEW_PATH = r"^(?:\w[\w.@+-]*/)*\w[\w.@+-]*$"


class ExampleFile(BaseModel, extra="forbid"):
    path: str = Field(pattern=NEW_PATH, description="From the repo's root, such as tests/test_probe_1.py")
    text: str


class Example(BaseModel, extra="forbid"):
    claim: str = Field(description="One sentence: the input, and the result that the request calls for.")
    command: str = Field(
        description="Shell, run at the repo's root. It exits with 0 only if the claim holds."
    )
    files: list[ExampleFile] = Field([], max_length=5, description="New files that the command needs.")


class TriedExample(Example):
    """What the bot saw when it ran that."""

    on_base: bool
    on_head: bool
    output: str = ""  # on the head, if it failed there
    dismissal: str = ""  # why the reviewer holds the example to be wrong, and the code right

    @property
    def shows_change(self) -> bool:
        return self.on_head and not self.on_base
