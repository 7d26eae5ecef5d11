"""A name that is safe in a branch, a path and a URL."""

import hashlib
import re
from collections.abc import Container
from typing import Self

from pydantic import GetCoreSchemaHandler
from pydantic_core import CoreSchema, core_schema
from slugify import slugify

MAX_LENGTH = 48
_SHAPE = re.compile(r"[a-z0-9][a-z0-9-]*")


class Slug(str):
    """Lower-case letters, digits and hyphens. Holding one is proof that it was checked."""

    __slots__ = ()

    def __new__(cls, value: str) -> Self:
        if len(value) > MAX_LENGTH or not _SHAPE.fullmatch(value):
            raise ValueError(
                f"{value[:80]!r} is not a slug. Use 1 to {MAX_LENGTH} lower-case letters, digits and "
                "hyphens, starting with a letter or digit."
            )
        return super().__new__(cls, value)

    @classmethod
    def of(cls, text: str) -> Self:
        """Derive a slug from any text; the same text always gives the same slug."""
        # Without entity decoding, "&amp;" and "&#65;" stay the words that were typed.
        words = slugify(text.lstrip()[:1000], entities=False, decimal=False, hexadecimal=False)
        digest = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
        return cls(_cut(words, MAX_LENGTH) or digest[:8])

    def unique(self, taken: Container[str]) -> Self:
        """Return this slug, or the first of slug-2, slug-3, ... that is free."""
        candidate, number = self, 1
        while candidate in taken:
            number += 1
            suffix = f"-{number}"
            candidate = type(self)(_cut(self, MAX_LENGTH - len(suffix)) + suffix)
        return candidate

    @classmethod
    def __get_pydantic_core_schema__(cls, source: object, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_after_validator_function(cls, core_schema.str_schema())


def _cut(words: str, length: int) -> str:
    """Keep the whole words that fit, or the start of a first word that doesn't."""
    if len(words) <= length:
        return words
    return words[: length + 1].rpartition("-")[0] or words[:length]
