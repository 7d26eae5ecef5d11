"""GitHub's rules for pull requests. Each function changes the repo or raises the refusal."""

from functools import partial
from subprocess import CalledProcessError

from aiohttp import web

from tests.servers.github.replies import error
from tests.servers.github.repo import BOT_LOGIN, git

METHOD_NAMES = {"squash": "Squash merges", "merge": "Merge commits", "rebase": "Rebase merges"}
NO_DRAFTS = "Draft pull requests are not supported in this repository."


def invalid(**detail):
    return error(web.HTTPUnprocessableEntity, "Validation Failed", detail)


def check_text(fields):
    for name, limit in (("title", 256), ("body", 65_536)):
        if len(fields.get(name) or "") > limit:
            raise invalid(field=name, message=f"{name} is too long (maximum is {limit} characters)")


def create(repo, fields, author):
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
    return repo.add_pull(head, fields["title"], author, fields.get("body", ""), base, draft)


def in_state(issue, query):
    return query.get("state", "open") in ("all", "open" if issue.state == "open" else "closed")


def search(repo, query):
    """Newest first, unless asked otherwise. A head without its owner filters nothing."""
    head = query.get("head", "")
    return [
        pull
        for pull in (repo.pulls if query.get("direction") == "asc" else reversed(repo.pulls))
        if in_state(pull, query) and (":" not in head or head == f"{repo.owner}:{pull.head}")
    ]


def unmet_rule(repo, pull):
    """What branch protection has against a merge, or None."""
    verdicts = {
        review.author: review.state
        for review in pull.reviews
        if review.state not in ("COMMENTED", "PENDING") and repo.can_write(review.author or "")
    }
    if list(verdicts.values()).count("APPROVED") < repo.required_approvals:
        return (
            f"At least {repo.required_approvals} approving review is required by reviewers with write access."
        )
    return None


def merge(repo, pull, fields):
    method = fields.get("merge_method", "merge")
    if pull.state != "open":
        raise not_allowed("Pull Request is not mergeable")
    if fields.get("sha", pull.sha) != pull.sha:
        raise error(web.HTTPConflict, "Head branch was modified. Review and try the merge again.")
    if pull.draft:
        raise not_allowed("Pull Request is still a draft")
    if repo.has_queue and not repo.admin:
        raise not_allowed("Changes must be made through the merge queue")
    if method not in repo.merge_methods:
        raise not_allowed(f"{METHOD_NAMES[method]} are not allowed on this repository.")
    if not repo.admin and (rule := unmet_rule(repo, pull)):
        raise not_allowed(rule)
    try:
        repo.merge(pull.number, method)
    except CalledProcessError:
        raise not_allowed("Pull Request has merge conflicts") from None


def not_allowed(message):
    return error(partial(web.HTTPMethodNotAllowed, "PUT", ["PUT"]), message)


def update(repo, pull, fields):
    """REST ignores `draft` here."""
    check_text(fields)
    if fields.get("state") == "open" and pull.state == "closed" and not repo.tip(pull.head):
        raise invalid(
            field="state", message=f"state cannot be changed. The {pull.head} branch has been deleted."
        )
    if "state" in fields and pull.state == "merged":
        raise invalid(field="state", message="state cannot be changed. The pull request has been merged.")
    for name in ("title", "body", "base", "state"):
        setattr(pull, name, fields.get(name, getattr(pull, name)))


def request_reviewers(repo, pull, logins):
    known = {login.lower(): login for login in repo.collaborators}
    if BOT_LOGIN in logins:
        raise error(web.HTTPUnprocessableEntity, "Review cannot be requested from pull request author.")
    if any(login.lower() not in known for login in logins):
        raise error(web.HTTPUnprocessableEntity, "Reviews may only be requested from collaborators.")
    pull.reviewers = list(dict.fromkeys([*pull.reviewers, *(known[login.lower()] for login in logins)]))
