"""Reply bodies, with every field that GitHub's OpenAPI file requires."""

import json
import zlib
from datetime import UTC, datetime, timedelta

TIME = "2026-01-01T00:00:00Z"
DATES = {"created_at": TIME, "updated_at": TIME}
USER_LINKS = (
    "avatar events followers following gists organizations received_events repos starred subscriptions"
)
REPO_LINKS = """archive assignees blobs branches collaborators comments commits compare contents contributors
    deployments downloads events forks git_commits git_refs git_tags hooks issue_comment issue_events issues
    keys labels languages merges milestones notifications pulls releases stargazers statuses subscribers
    subscription tags teams trees git ssh svn"""
REPO_COUNTS = """forks forks_count open_issues open_issues_count size stargazers_count watchers watchers_count
    network_count subscribers_count"""
REPO_FLAGS = "fork disabled has_projects has_wiki has_pages has_discussions has_downloads"
MERGE_FLAGS = {"squash": "allow_squash_merge", "merge": "allow_merge_commit", "rebase": "allow_rebase_merge"}
PULL_LINKS = "comments commits diff issue patch review_comment review_comments statuses"
PULL_RELATIONS = "comments commits statuses html issue review_comments review_comment self"
PULL_COUNTS = "additions changed_files comments commits deletions review_comments"


def error(status, message, *errors, headers=None):
    """An HTTP error to raise. `status` is one of aiohttp's exception classes."""
    body = {"message": message, "documentation_url": "https://docs.github.com/rest"}
    if errors:
        body["errors"] = [{"resource": "PullRequest", "code": "custom", **each} for each in errors]
    return status(text=json.dumps(body), content_type="application/json", headers=headers)


def stamp(tick):
    return f"{datetime(2025, 1, 1) + timedelta(seconds=tick):%Y-%m-%dT%H:%M:%SZ}"


def dates(remark):
    times = {"created_at": remark.at, "updated_at": remark.edited_at or remark.at}
    return {name: f"{datetime.fromtimestamp(at, UTC):%Y-%m-%dT%H:%M:%SZ}" for name, at in times.items()}


def page(items, query):
    size, number = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
    return items[(number - 1) * size : number * size]


def node_id(repo, pull):
    return f"PR_{repo.path.stem}_{pull.number}"


def resource(url, links):
    number = zlib.crc32(url.encode())
    identity = {"id": number, "node_id": f"N_{number}", "url": url, "html_url": url}
    return identity | {f"{name}_url": f"{url}/{name}" for name in links.split()}


def user(root, login):
    kind = "Bot" if login.endswith("[bot]") else "User"
    fields = {"login": login, "gravatar_id": "", "site_admin": False, "type": kind}
    return resource(f"{root}/{login}", USER_LINKS) | fields


def repository(root, repo, push=False):
    methods = {name: method in repo.merge_methods for method, name in MERGE_FLAGS.items()}
    return {
        **(methods if repo.shows_merge_methods else {}),
        "has_issues": repo.has_issues,
        **resource(repo.url, REPO_LINKS),
        **DATES,
        **dict.fromkeys(REPO_COUNTS.split(), 0),
        **dict.fromkeys(REPO_FLAGS.split(), False),
        **dict.fromkeys(["description", "homepage", "language", "license", "mirror_url"]),
        "name": repo.name.partition("/")[2],
        "full_name": repo.name,
        "owner": user(root, repo.owner),
        "private": repo.private,
        "archived": repo.archived,
        "clone_url": f"{repo.url}.git",
        "default_branch": (repo.path / "HEAD").read_text().strip().removeprefix("ref: refs/heads/"),
        "pushed_at": TIME,
        "permissions": {"admin": repo.admin, "pull": True, "push": push},
    }


def listed_pull(root, repo, pull):
    """A PR as lists show it, with no `merged` field."""
    home = {"repo": repository(root, repo), "user": user(root, repo.owner)}

    def end(branch, sha):
        return home | {"label": f"{repo.owner}:{branch}", "ref": branch, "sha": sha}

    return {
        **resource(pull.url, PULL_LINKS),
        **DATES,
        **dict.fromkeys(["assignee", "milestone", "auto_merge"]),
        "_links": {name: {"href": pull.url} for name in PULL_RELATIONS.split()},
        "node_id": node_id(repo, pull),
        "number": pull.number,
        "title": pull.title,
        "body": pull.body or None,
        "head": end(pull.head, pull.sha) | ({"repo": home["repo"] | {"id": 1}} if pull.fork else {}),
        "base": end(pull.base, pull.base_sha),
        "draft": pull.draft,
        "state": "open" if pull.state == "open" else "closed",
        "closed_at": None if pull.state == "open" else TIME,
        "merged_at": TIME if pull.state == "merged" else None,
        # Before the merge it is a trial commit.
        "merge_commit_sha": pull.merge_commit or "7" * 40,
        "updated_at": stamp(pull.updated),
        "requested_reviewers": [user(root, login) for login in pull.reviewers],
        "user": user(root, pull.author),
        "author_association": "COLLABORATOR",
        "labels": [],
        "locked": False,
    }


def full_pull(root, repo, pull, mergeable_state="unknown"):
    return {
        **listed_pull(root, repo, pull),
        **dict.fromkeys(PULL_COUNTS.split(), 0),
        "merged": pull.state == "merged",
        "merged_by": None,
        "mergeable": None,
        "mergeable_state": mergeable_state,
        "maintainer_can_modify": False,
    }


def commit(repo, sha):
    tree = {"sha": sha, "url": repo.url}
    inner = {"url": repo.url, "author": None, "committer": None, "message": "", "comment_count": 0}
    links = resource(f"{repo.url}/commit/{sha}", "comments")
    people = {"author": {}, "committer": {}}
    return links | people | {"sha": sha, "parents": [], "commit": inner | {"tree": tree}}


def branch(repo, name):
    return {
        "name": name,
        "commit": commit(repo, repo.tip(name)),
        "_links": {"html": repo.url, "self": repo.url},
        "protected": repo.protects(name),
        "protection": {},
        "protection_url": repo.url,
    }


def comparison(repo, base, start):
    return {
        **dict.fromkeys(["url", "html_url", "permalink_url", "diff_url", "patch_url"], repo.url),
        **dict.fromkeys(["ahead_by", "behind_by", "total_commits"], 0),
        "base_commit": commit(repo, base),
        "merge_base_commit": commit(repo, start),
        "status": "diverged",
        "commits": [],
    }


def installation(root, repo, app_id, permissions):
    # The file asks for a user and an enterprise in one.
    account = user(root, repo.owner) | DATES | {"name": repo.owner, "slug": repo.owner}
    return {
        **DATES,
        **dict.fromkeys(["single_file_name", "suspended_by", "suspended_at"]),
        **dict.fromkeys(["access_tokens_url", "html_url", "repositories_url"], root),
        "id": account["id"],
        "account": account,
        "app_id": app_id,
        "app_slug": "octo-code",
        "target_id": account["id"],
        "target_type": "Organization",
        "repository_selection": "all",
        "events": [],
        "permissions": permissions,
    }
