"""The rulesets that apply to a branch."""

from typing import Any
from urllib.parse import quote

from pydantic import BaseModel

from bot.forges.forge import ForgeError
from bot.forges.github.session import Session
from bot.forges.rules import Pattern, PushRules


class Rule(BaseModel):
    type: str
    parameters: dict[str, Any] = {}


async def rules_of(session: Session, branch: str) -> list[Rule] | None:
    """Fetch a branch's rules, or None if there are no rulesets here or the login may not read them."""
    try:
        return [rule async for rule in session.each(list[Rule], f"/rules/branches/{quote(branch, safe='')}")]
    except ForgeError as error:
        if error.kind not in ("rights", "missing"):
            raise
        return None


def push_rules(rules: list[Rule]) -> PushRules:
    def patterns(*types: str) -> list[Pattern]:
        return [Pattern.model_validate(rule.parameters) for rule in rules if rule.type in types]

    return PushRules(
        signed=any(rule.type == "required_signatures" for rule in rules),
        emails=patterns("commit_author_email_pattern", "committer_email_pattern"),
        branches=patterns("branch_name_pattern"),
    )
