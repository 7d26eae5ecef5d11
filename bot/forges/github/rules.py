"""The rulesets that apply to a branch."""

from typing import Any
from urllib.parse import quote

from pydantic import BaseModel

from bot.forges.forge import ignoring
from bot.forges.github.session import GitHubApi
from bot.forges.rules import Pattern, PushRules


class BranchRule(BaseModel):
    type: str
    parameters: dict[str, Any] = {}


async def rules_of(api: GitHubApi, branch: str) -> list[BranchRule] | None:
    """Fetch a branch's rules, or None if there are no rulesets here or the login may not read them."""
    with ignoring("rights", "missing"):
        return [
            rule async for rule in api.each(list[BranchRule], f"/rules/branches/{quote(branch, safe='')}")
        ]
    return None


def push_rules(rules: list[BranchRule]) -> PushRules:
    def patterns(*types: str) -> list[Pattern]:
        return [Pattern.model_validate(rule.parameters) for rule in rules if rule.type in types]

    return PushRules(
        signed=any(rule.type == "required_signatures" for rule in rules),
        emails=patterns("commit_author_email_pattern", "committer_email_pattern"),
        branches=patterns("branch_name_pattern"),
    )
