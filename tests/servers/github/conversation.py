"""The routes for issues, comments, reviews and people's rights."""

from aiohttp import web

from tests.servers.github import pulls, replies
from tests.servers.github.replies import DATES, dates, error, page, resource
from tests.servers.github.repo import BOT_LOGIN, Pull

PROFILE_BLANKS = "bio blog company email hireable location name"
PROFILE_COUNTS = "followers following public_gists public_repos"


class ConversationRoutes:
    """A part of GitHubServer."""

    async def _get_user(self, request):
        if self._caller(request) != self.token:
            raise error(web.HTTPForbidden, "Resource not accessible by integration")
        return self._profile(BOT_LOGIN)

    async def _get_account(self, request):
        self._caller(request)
        return self._profile(request.match_info["login"])

    def _profile(self, login):
        profile = dict.fromkeys(PROFILE_BLANKS.split()) | dict.fromkeys(PROFILE_COUNTS.split(), 0)
        profile["user_view_type"] = "public"
        return web.json_response(replies.user(self.url, login) | DATES | profile)

    async def _get_permission(self, request):
        repo, login = self._repo(request, self._caller(request)), request.match_info["login"]
        level = "write" if repo.can_write(login) else "none" if repo.private else "read"
        user = replies.user(self.url, login) | {"role_name": level}
        return web.json_response({"permission": level, "role_name": level, "user": user})

    async def _list_issues(self, request):
        """Newest first, and with the PRs among them."""
        repo, query = self._repo(request, self._caller(request)), request.query
        found = [
            issue
            for issue in sorted([*repo.issues, *repo.pulls], key=lambda each: -each.number)
            if pulls.in_state(issue, query) and query.get("creator", issue.author) == issue.author
        ]
        return web.json_response([self._issue_body(issue) for issue in page(found, query)])

    async def _create_issue(self, request):
        repo, fields = self._repo(request, self._caller(request), write=True), await request.json()
        if not repo.has_issues:
            raise error(web.HTTPGone, "Issues are disabled for this repo")
        pulls.check_text(fields)
        issue = repo.add_issue(fields["title"], fields.get("body", ""), self._author(request))
        return web.json_response(self._issue_body(issue), status=201)

    async def _get_issue(self, request):
        return web.json_response(self._issue_body(self._numbered(request)[1]))

    async def _list_comments(self, request):
        _, issue = self._numbered(request)
        return web.json_response([self._comment_body(issue, r) for r in page(issue.remarks, request.query)])

    async def _list_all_comments(self, request):
        repo = self._repo(request, self._caller(request))
        bodies = [self._comment_body(each, r) for each in (*repo.issues, *repo.pulls) for r in each.remarks]
        found = [each for each in bodies if each["updated_at"] >= request.query.get("since", "")]
        return web.json_response(page(sorted(found, key=lambda each: each["id"]), request.query))

    async def _create_comment(self, request):
        (repo, issue), fields = self._numbered(request, write=True), await request.json()
        pulls.check_text(fields)
        remark = repo.comment(issue.number, self._author(request), fields["body"])
        return web.json_response(self._comment_body(issue, remark), status=201)

    async def _list_reviews(self, request):
        _, pull = self._pull(request)
        return web.json_response([self._review_body(pull, r) for r in page(pull.reviews, request.query)])

    async def _create_review(self, request):
        (repo, pull), fields = self._pull(request), await request.json()
        pulls.check_text(fields)
        inline = [(each["path"], each["line"], each["body"]) for each in fields.get("comments", [])]
        if any(line not in repo.diff_lines(pull, path) for path, line, _ in inline):
            raise pulls.invalid(message="Line could not be resolved")
        verdict = {"COMMENT": None, "APPROVE": "approved", "REQUEST_CHANGES": "changes"}[fields["event"]]
        review = repo.review(pull.number, self._author(request), fields["body"], verdict, inline)
        return web.json_response(self._review_body(pull, review))

    async def _list_line_comments(self, request):
        _, pull = self._pull(request)
        notes = page([(review, note) for review in pull.reviews for note in review.inline], request.query)
        return web.json_response([self._line_body(pull, review, note) for review, note in notes])

    def _post_body(self, issue, remark):
        return resource(f"{issue.url}#post-{remark.id}", "") | {
            "id": remark.id,
            "user": remark.author and replies.user(self.url, remark.author),
            "body": remark.body,
            # It says nothing of rights: a collaborator may be read-only.
            "author_association": "COLLABORATOR",
        }

    def _comment_body(self, issue, remark):
        return self._post_body(issue, remark) | dates(remark) | {"issue_url": issue.url}

    def _on_pull(self, pull, review, remark):
        links = {name: {"href": pull.url} for name in ("self", "html", "pull_request")}
        fields = {"pull_request_url": pull.url, "commit_id": review.commit, "_links": links}
        return self._post_body(pull, remark) | fields

    def _review_body(self, pull, review):
        submitted = {} if review.state == "PENDING" else {"submitted_at": dates(review)["created_at"]}
        body = self._on_pull(pull, review, review) | submitted | {"state": review.state}
        return {name: value for name, value in body.items() if name != "url"}

    def _line_body(self, pull, review, note):
        return {
            **self._on_pull(pull, review, note),
            **dates(note),
            **({"line": note.line} if review.commit == pull.sha else {}),
            "pull_request_review_id": review.id,
            "original_commit_id": review.commit,
            "original_line": note.line,
            "path": note.path,
            "diff_hunk": f"@@ -0,0 +{note.line} @@\n+line {note.line} of {note.path}",
        }

    def _issue_body(self, issue):
        links = dict.fromkeys(["url", "html_url", "diff_url", "patch_url"], issue.url)
        return {
            **resource(issue.url, "comments events labels repository"),
            **DATES,
            **dict.fromkeys(["assignee", "milestone", "closed_at"]),
            **({"pull_request": links} if isinstance(issue, Pull) else {}),
            "number": issue.number,
            "title": issue.title,
            "body": issue.body or None,
            "user": replies.user(self.url, issue.author),
            "state": "open" if issue.state == "open" else "closed",
            "comments": len(issue.remarks),
            "labels": [],
            "locked": False,
        }
