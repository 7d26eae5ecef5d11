"""GitHub's rules for pull requests. Each function changes the repo or raises the refusal."""

from aiohttp import web

from tests.servers.github.replies import error
from tests.servers.github.repo import BOT_LOGIN, Pull, git

NO_DRAFTS = "Draft pull requests are not supported in this repository."


def invalid(**detail):
    return error(web.HTTPUnprocessableEntity, "Validation Failed", detail)


def check_text(fields):
    for name, limit in (("title", 256), ("body", 65_536)):
        if len(fields.get(name) or "") > limit:
            raise invalid(field=name, message=f"{name} is too long (maximum is {limit} characters)")


def create(repo, fields):
    for name in ("title", "head", "base"):
        if not fields.get(name):
            raise invalid(field=name, code="missing_field")
    check_text(fields)
    head, base, draft = fields["head"].rpartition(":")[2], fields["base"], fields.get("draft", False)
    for name, branch in (("head", head), ("base", base)):
        if not repo.tip(branch):
            raise invalid(field=name, code="invalid")
    if draft and not repo.drafts:
        raise error(web.HTTPUnprocessableEntity, NO_DRAFTS)
    # Only the pair is unique: one branch can have open PRs into several bases.
    if any((pull.head, pull.base, pull.state) == (head, base, "open") for pull in repo.pulls):
        raise invalid(message=f"A pull request already exists for {repo.owner}:{head}.")
    if not git(repo.path, "rev-list", f"{repo.tip(base)}..{repo.tip(head)}"):
        raise invalid(message=f"No commits between {base} and {head}")
    number = len(repo.pulls) + 1
    pull = Pull(
        number, f"{repo.url}/pull/{number}", fields["title"], fields.get("body", ""), head, base, draft
    )
    repo.pulls.append(pull)
    return pull


def search(repo, query):
    """Newest first. A head without its owner filters nothing."""
    state, head = query.get("state", "open"), query.get("head", "")
    return [
        pull
        for pull in reversed(repo.pulls)
        if state in ("all", "open" if pull.state == "open" else "closed")
        and (":" not in head or head == f"{repo.owner}:{pull.head}")
    ]


def update(pull, fields):
    """REST ignores `draft` here."""
    check_text(fields)
    for name in ("title", "body", "base"):
        setattr(pull, name, fields.get(name, getattr(pull, name)))


def request_reviewers(repo, pull, logins):
    known = {login.lower(): login for login in repo.collaborators}
    if BOT_LOGIN in logins:
        raise error(web.HTTPUnprocessableEntity, "Review cannot be requested from pull request author.")
    if any(login.lower() not in known for login in logins):
        raise error(web.HTTPUnprocessableEntity, "Reviews may only be requested from collaborators.")
    pull.reviewers = list(dict.fromkeys([*pull.reviewers, *(known[login.lower()] for login in logins)]))
