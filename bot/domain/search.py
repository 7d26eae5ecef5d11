"""The form in which titles are searched."""

import unicodedata


def folded(text: str) -> str:
    """Remove case, accents and full-width forms. SQLite ignores the case of ASCII letters only."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(each for each in letters if not unicodedata.combining(each)).lower()
