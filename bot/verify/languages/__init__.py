"""The languages that bring their own rules for tests, syntax and emptying."""

from bot.verify.languages.interface import Language
from bot.verify.languages.jvm.java import Java
from bot.verify.languages.jvm.kotlin import Kotlin
from bot.verify.syntax import grammar_of

__all__ = ["Language", "language_of"]

BY_GRAMMAR: dict[str | None, Language] = {"java": Java(), "kotlin": Kotlin()}


def language_of(path: str) -> Language | None:
    return BY_GRAMMAR.get(grammar_of(path))
