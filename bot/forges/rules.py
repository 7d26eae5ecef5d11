"""What a forge demands of the commits and branches that are pushed to it."""

import re
from typing import Literal

from pydantic import BaseModel


class Author(BaseModel):
    name: str
    email: str


class Pattern(BaseModel):
    operator: Literal["starts_with", "ends_with", "contains", "regex"] = "regex"
    pattern: str
    negate: bool = False

    def allows(self, text: str) -> bool:
        plain = re.escape(self.pattern)
        forms = {"starts_with": f"^{plain}", "ends_with": f"{plain}$", "contains": plain}
        try:
            return (re.search(forms.get(self.operator, self.pattern), text) is None) == self.negate
        except re.error:
            # Forges use RE2. A pattern that only they can read is theirs to judge, at the push.
            return True

    def __str__(self) -> str:
        return f"{'not ' if self.negate else ''}{self.operator.replace('_', ' ')} {self.pattern}"


class PushRules(BaseModel):
    signed: bool = False
    signed_off: bool = False
    emails: list[Pattern] = []
    branches: list[Pattern] = []
