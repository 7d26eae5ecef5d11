"""What people do and see in a repo on the real Gitea, under the names that the stand-ins use."""

import contextlib
import itertools
import shutil
import sqlite3
import time
from types import SimpleNamespace

from tests.servers.github.repo import git

EVENTS = {None: "COMMENT", "approved": "APPROVED", "changes": "REQUEST_CHANGES"}
STATES = {"green": "success", "red": "failure", "pending": "pending", "cancelled": "failure"}


def wait_for(condition):
    """Gitea does much in queues, after it has answered."""
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.1)
    raise AssertionError("Gitea never got there")


def entry(body):
    state = "merged" if body.get("merged") else body["state"]
    return SimpleNamespace(**body | {"url": body["html_url"], "state": state})


class Repo:
    def __init__(self, server, name, stored, copy):
        self.server, self.name, self.url = server, name, f"{server.url}/{name}"
        self._stored, self._copy = stored, copy
        self.logs = []
        """Of each Actions job that `set_ci` reported. There is no runner, so FaultyLine serves them."""

    def call(self, method, path="", by=None, **fields):
        return self.server.call(method, f"/repos/{self.name}{path}", by, **fields)

    @property
    def path(self):
        """A copy of the bare repo as it is now. Git refuses the original, which another user may own."""
        shutil.rmtree(self._copy, ignore_errors=True)
        return shutil.copytree(self._stored, self._copy, ignore=shutil.ignore_patterns("hooks", "*.lock"))

    def tip(self, branch):
        return self.call("GET", f"/branches/{branch}")["commit"]["id"]

    def force_push(self, branch, source):
        commit, login = self.tip(source), f"http.extraHeader=Authorization: token {self.server.bobs_token}"
        git(self.path, "-c", login, "push", "--force", self.url, f"{commit}:refs/heads/{branch}")
        for pull in self.pulls:
            if (pull.state, pull.head["label"]) == ("open", branch):
                ref = f"/git/refs/pull/{pull.number}/head"
                wait_for(lambda ref=ref: self.call("GET", ref)[0]["object"]["sha"] == commit)

    def _all(self, path):
        pages = (self.call("GET", f"{path}&state=all&page={number}") for number in itertools.count(1))
        found = [entry(body) for page in itertools.takewhile(bool, pages) for body in page]
        return sorted(found, key=lambda each: each.number)

    pulls = property(lambda self: self._all("/pulls?"))
    issues = property(lambda self: self._all("/issues?type=issues"))
    has_issues = property(fset=lambda self, value: self.call("PATCH", has_issues=value))
    required_approvals = property(
        fset=lambda self, count: self.call(
            "POST", "/branch_protections", rule_name="main", required_approvals=count
        )
    )

    def add_issue(self, title, body):
        return entry(self.call("POST", "/issues", "eve", title=title, body=body))

    def add_pull(self, branch, title, author, body=""):
        return entry(self.call("POST", "/pulls", author, head=branch, base="main", title=title, body=body))

    def add_fork_pull(self, branch, author):
        self.call("POST", "/forks", author, name=self.name.partition("/")[2])
        return self.add_pull(f"{author}:{branch}", "From a fork", author)

    def comment(self, number, author, body):
        self.call("POST", f"/issues/{number}/comments", author, body=body)

    def edit_last_comment(self, number, body):
        """As if it had been written ten seconds before."""
        last = self.call("GET", f"/issues/{number}/comments")[-1]["id"]
        self.call("PATCH", f"/issues/comments/{last}", body=body)
        with contextlib.closing(sqlite3.connect(self.server.folder / "gitea.db", timeout=60)) as db, db:
            db.execute("UPDATE comment SET created_unix = created_unix - 10 WHERE id = ?", [last])

    def comments(self, number):
        return [each["body"] for each in self.call("GET", f"/issues/{number}/comments")]

    def review(self, number, author, body, verdict=None, inline=(), pending=False):
        notes = [{"path": path, "new_position": line, "body": text} for path, line, text in inline]
        fields = {"event": "PENDING" if pending else EVENTS[verdict], "body": body, "comments": notes}
        made = self.call("POST", f"/pulls/{number}/reviews", author, **fields)
        return f"/pulls/{number}/reviews/{made['id']}"

    def dismiss(self, review):
        self.call("POST", f"{review}/dismissals", message="Outdated")

    def set_ci(self, commit, state, log="", name="test"):
        """Report as Actions does."""
        target = f"/{self.name}/actions/runs/1/jobs/{len(self.logs)}"
        self.logs.append(log)
        words = "Has been cancelled" if state == "cancelled" else ""
        fields = {"state": STATES[state], "context": name, "description": words, "target_url": target}
        self.call("POST", f"/statuses/{commit}", **fields)

    def await_checks(self):
        """Until Gitea knows that the open PRs can merge."""
        wait_for(
            lambda: all(pull.mergeable for pull in self.pulls if pull.state == "open" and not pull.draft)
        )

    def merge(self, number, method="squash"):
        self.await_checks()
        self.call("POST", f"/pulls/{number}/merge", "bob", Do=method)

    def close(self, number):
        self.call("PATCH", f"/issues/{number}", state="closed")

    def age(self):
        """As if nothing had happened for an hour."""
        with contextlib.closing(sqlite3.connect(self.server.folder / "gitea.db", timeout=60)) as db, db:
            db.execute("UPDATE issue SET updated_unix = updated_unix - 3600")
