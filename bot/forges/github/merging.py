"""Merging a PR within the repo's own rules."""

import re

from pydantic import AliasPath, BaseModel, Field

from bot.forges.calls import TransientError, with_retries
from bot.forges.forge import ForgeError
from bot.forges.github.rules import rules_of
from bot.forges.github.session import GitHubApi
from bot.forges.github.shapes import Pull

# A branch's rules can forbid a method that the repo allows, and the refusal has no code of its own.
WRONG_METHOD = re.compile(r"(?:merges|merge commits) are not allowed|merge method", re.IGNORECASE)
ENQUEUE = (
    "mutation($id: ID!, $head: GitObjectID!) "
    "{ enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head}) { clientMutationId } }"
)
IN_QUEUE = "query($id: ID!) { node(id: $id) { ... on PullRequest { isInMergeQueue } } }"


class Merged(BaseModel):
    sha: str


class InQueue(BaseModel):
    answer: bool = Field(validation_alias=AliasPath("data", "node", "isInMergeQueue"))


async def is_queued(api: GitHubApi, number: int) -> bool:
    pull = await api.call(Pull, "GET", f"/pulls/{number}")
    return (await api.query(InQueue, IN_QUEUE, id=pull.node_id)).answer


async def merge(api: GitHubApi, number: int, commit: str) -> str | None:
    """Merge a PR, and return the merge commit, or None if the PR has joined the merge queue."""
    path = f"/pulls/{number}"
    pull = await api.call(Pull, "GET", path)
    if not pull.merged_at:
        try:
            return await _merge_or_enqueue(api, pull, commit)
        except ForgeError as error:
            # A merge whose answer was lost makes its own retry fail.
            if error.kind not in ("refused", "unavailable"):
                raise
            pull = await api.call(Pull, "GET", path)
            if not pull.merged_at:
                raise
    if pull.head.sha != commit or not pull.merge_commit_sha:
        raise ForgeError(
            "refused",
            f"#{number} was already merged at {pull.head.sha[:7]}, not at {commit[:7]}. "
            f"Check what went in at {pull.html_url}.",
        )
    return pull.merge_commit_sha


async def _merge_or_enqueue(api: GitHubApi, pull: Pull, commit: str) -> str | None:
    # Asked first, because a login that may bypass the rules would be let past the queue.
    if not any(rule.type == "merge_queue" for rule in await rules_of(api, pull.base.ref) or []):
        try:
            return await _merge_open(api, pull.number, commit)
        except ForgeError as error:
            # A queue that classic branch protection demands shows only in the refusal.
            if "merge queue" not in error.message.lower():
                raise
    try:
        await api.graphql(ENQUEUE, id=pull.node_id, head=commit)
    except ForgeError as error:
        if not re.search(r"already (in|queued)", error.message):
            raise
    return None


async def _merge_open(api: GitHubApi, number: int, commit: str) -> str:
    repo = await api.repo()
    if repo.permissions.get("admin"):
        await with_retries(lambda _: _check_rules(api, number), api.sleep)
    allowed = {
        "squash": repo.allow_squash_merge,
        "merge": repo.allow_merge_commit,
        "rebase": repo.allow_rebase_merge,
    }
    refusal = ForgeError("refused", "The repo allows no way of merging. Ask a repo admin to turn one on.")
    for method in filter(allowed.get, allowed):
        fields = {"sha": commit, "merge_method": method}
        try:
            return (await api.call(Merged, "PUT", f"/pulls/{number}/merge", json=fields)).sha
        except ForgeError as error:
            if not WRONG_METHOD.search(error.message):
                raise
            refusal = error
    raise refusal


async def _check_rules(api: GitHubApi, number: int) -> None:
    """Refuse a PR that branch protection blocks, since GitHub would let an admin's token merge it."""
    pull = await api.call(Pull, "GET", f"/pulls/{number}")
    if pull.state == "open" and pull.mergeable_state == "unknown":
        raise TransientError(
            f"GitHub is still working out whether #{number} can merge. Try again in a minute."
        )
    if pull.state == "open" and pull.mergeable_state in ("blocked", "behind"):
        raise ForgeError(
            "refused",
            f"GitHub says that #{number} is {pull.mergeable_state}: the branch's rules are not met. "
            f"See what is missing at {pull.html_url}, then try again.",
        )
