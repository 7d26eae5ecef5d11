"""What the verifier asks of a language."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal, Protocol

from ast_grep_py import SgNode

from bot.verify.syntax import Edit, Span, Tokens

# A node, the classes or groups around it, and its title if it is a test.
Statement = tuple[SgNode, tuple[str, ...], str | None]


class Strength(IntEnum):
    EXISTS = 0  # that a name is there, or nothing at all
    LOOSE = 1  # a bound, a truth value, a part
    EXACT = 2


@dataclass(frozen=True)
class Definition:
    kind: Literal["function", "value", "type"]
    name: str
    where: Span = (0, 0)  # of the body or the value
    body: str = ""
    code: Tokens = ()
    column: int = 0
    header: Tokens = ()  # the parameters
    parameters: frozenset[str] = frozenset()
    results: tuple[str, ...] = ()  # the declared types
    returns_value: bool = False
    implicit: bool = False  # a framework or the language may call it without naming it
    # Of a constructor: each use of a parameter or a literal (""), with the edit that makes it a zero.
    inputs: tuple[tuple[str, Edit], ...] | None = None


class Language(Protocol):
    def definitions(self, root: SgNode) -> Iterator[tuple[str, Definition]]:
        """List a file's definitions, each with a key that lasts. An overload's ends in `(its types)`."""

    def empty(self, function: Definition) -> str:
        """A body that compiles and returns a zero."""

    def statements(self, root: SgNode) -> Iterator[Statement]:
        """Each test, and each statement outside tests."""

    def names(self, statement: SgNode) -> list[str]:
        """What a statement outside tests defines for them."""

    def rows(self, statement: SgNode) -> list[Tokens]:
        """The cases that it gives to a parameterised test."""

    def claim(self, node: SgNode) -> tuple[Tokens, Strength] | None:
        """What must hold, if the node is an assertion."""

    def skips(self, code: Tokens) -> int:
        """How many marks and calls can keep this test from running."""

    def is_named(self, title: str, result: str) -> bool:
        """Whether a runner would give this name to a result of the test."""
