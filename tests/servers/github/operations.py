"""The routes, by the names that `fail` takes and `calls` lists."""

REPO = "/api/v3/repos/{owner}/{name}"
PULL = REPO + r"/pulls/{number:\d+}"
ISSUE = REPO + r"/issues/{number:\d+}"
OPERATIONS = {
    "get_user": ("GET", "/api/v3/user"),
    "get_account": ("GET", "/api/v3/users/{login}"),
    "list_rules": ("GET", REPO + "/rules/branches/{branch}"),
    "get_repo": ("GET", REPO),
    "get_branch": ("GET", REPO + "/branches/{branch}"),
    "compare": ("GET", REPO + "/compare/{commits}"),
    "get_permission": ("GET", REPO + "/collaborators/{login}/permission"),
    "list_pulls": ("GET", REPO + "/pulls"),
    "create_pull": ("POST", REPO + "/pulls"),
    "get_pull": ("GET", PULL),
    "update_pull": ("PATCH", PULL),
    "merge_pull": ("PUT", PULL + "/merge"),
    "request_reviewers": ("POST", PULL + "/requested_reviewers"),
    "list_reviews": ("GET", PULL + "/reviews"),
    "create_review": ("POST", PULL + "/reviews"),
    "list_line_comments": ("GET", PULL + "/comments"),
    "list_issues": ("GET", REPO + "/issues"),
    "create_issue": ("POST", REPO + "/issues"),
    "get_issue": ("GET", ISSUE),
    "list_comments": ("GET", ISSUE + "/comments"),
    "list_all_comments": ("GET", REPO + "/issues/comments"),
    "create_comment": ("POST", ISSUE + "/comments"),
    "get_status": ("GET", REPO + "/commits/{commit}/status"),
    "list_check_runs": ("GET", REPO + "/commits/{commit}/check-runs"),
    "list_runs": ("GET", REPO + "/actions/runs"),
    "list_jobs": ("GET", REPO + "/actions/runs/{id}/jobs"),
    "rerun": ("POST", REPO + "/actions/runs/{id}/rerun-failed-jobs"),
    "get_log": ("GET", REPO + "/actions/jobs/{id}/logs"),
    "get_installation": ("GET", REPO + "/installation"),
    "create_token": ("POST", "/api/v3/app/installations/{id}/access_tokens"),
    "graphql": ("POST", "/api/graphql"),
    "git": ("*", "/{owner}/{name}/{service:info/refs|git-upload-pack|git-receive-pack}"),
}
