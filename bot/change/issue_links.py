"""The issues that a pull request links to: those of its repo that the requester's own words name."""

import re
from collections.abc import Sequence

from bot.domain.chat import bare_uid
from bot.forges import ForgeError, linked
from bot.forges.links import MENTIONED
from bot.runtime.active import ActiveRun
from bot.runtime.services import hosting

MAX_ISSUES = 5
# "do #5 in shop" leaves two words beside the issue and the repo. Two Chinese characters count as one.
MOST_WORDS = 2
WORD = re.compile(r"[\u4e00-\u9fff]{1,2}|[^\W\u4e00-\u9fff]+")
ISSUE_PAGE = re.compile(r"/(?:issues|work_items)/\d+$")


async def issue_links(run: ActiveRun) -> dict[int, bool]:
    """Give each issue's number, and whether merging the PR should close it."""
    links, names = dict[int, bool](), [run.task.repo, *run.repo.aliases]
    for each in run.instructions():
        request = each.request
        if (
            each.source == "request"
            and not request.generated
            and bare_uid(request.asker.uid) == run.task.requester
        ):
            found = linked(request.text, run.forge.url, hosting(run.repo, run.config)[0])
            if (place := request.asker.on_forge) and not place.is_pull and not found:
                found = [("issue", place.number)]
            closes = len(found) == 1 and is_only_a_link(request.text, names)
            links |= {number: closes for kind, number in found if kind != "pull"}
    return {number: links[number] for number in list(links)[:MAX_ISSUES] if await _is_issue(run, number)}


def is_only_a_link(text: str, repo_names: Sequence[str]) -> bool:
    """Whether the request says nothing of its own, so that the issue is the whole task."""
    names = "|".join(map(re.escape, repo_names))
    rest = re.sub(
        rf"@\S+|(?<![\w-])(?:{names})(?![\w-])", " ", MENTIONED.sub(" ", text), flags=re.I | re.ASCII
    )
    return len(WORD.findall(rest)) <= MOST_WORDS


async def _is_issue(run: ActiveRun, number: int) -> bool:
    try:
        issue = await run.forge.issue(number)
    except ForgeError as error:
        if error.kind not in ("rights", "missing"):
            raise
        return False
    return issue is not None and ISSUE_PAGE.search(issue.url) is not None
