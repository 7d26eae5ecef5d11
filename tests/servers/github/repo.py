"""What the stand-in knows of a repo, and what people do there: a real bare repository, PRs, issues and CI."""

import hmac
import itertools
import json
import os
import re
import subprocess
import tempfile
import time
import uuid
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import httpx

BOT_LOGIN = "octo-code-bot"
GIT_ENV = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
REVIEW_STATES = {None: "COMMENTED", "approved": "APPROVED", "changes": "CHANGES_REQUESTED"}
CONCLUSIONS = {
    "green": "success",
    "red": "failure",
    "pending": None,
    "cancelled": "cancelled",
    "manual": "action_required",
}
# Serves as id and as clock: everything happens a second after the thing before.
_ticks = itertools.count(1)
_moments = [0]


def tick():
    return next(_ticks)


def moment():
    """The time of a comment: now, but well after the one before, so that times alone give their order."""
    _moments.append(max(int(time.time()), _moments.pop() + 10))
    return _moments[0]


def git(folder, *args):
    command = ["git", "-C", folder, "-c", "user.name=GitHub", "-c", "user.email=noreply@example.test", *args]
    return subprocess.run(command, env=GIT_ENV, check=True, capture_output=True, text=True).stdout.strip()


@dataclass
class Remark:
    author: str | None  # None once the account is deleted
    body: str
    id: int = field(default_factory=tick)
    at: int = field(default_factory=moment, kw_only=True)
    edited_at: int = field(default=0, kw_only=True)


@dataclass
class LineRemark(Remark):
    path: str = ""
    line: int = 1


@dataclass
class Review(Remark):
    state: str = "COMMENTED"
    commit: str = ""
    inline: list[LineRemark] = field(default_factory=list)


@dataclass
class Issue:
    number: int
    url: str
    title: str
    body: str
    author: str = field(default=BOT_LOGIN, kw_only=True)
    state: str = field(default="open", kw_only=True)  # or "closed", or for a PR "merged"
    remarks: list[Remark] = field(default_factory=list, kw_only=True)
    updated: int = field(default_factory=tick, kw_only=True)


@dataclass
class Pull(Issue):
    head: str
    base: str
    draft: bool
    reviewers: list[str] = field(default_factory=list)
    merge_commit: str | None = None
    merge_method: str | None = None
    sha: str = "0" * 40
    base_sha: str = "0" * 40  # the base's commit at the last push
    fork: bool = False
    reviews: list[Review] = field(default_factory=list)


@dataclass
class Job:
    """An Actions job, alone in its workflow run."""

    name: str
    workflow: str
    event: str
    conclusion: str | None
    log: str | None  # None once it has expired
    app: str = "github-actions"  # another app's check is in no workflow run
    id: int = field(default_factory=tick)


@dataclass
class Repo:
    name: str
    url: str
    path: Path
    private: bool
    collaborators: list[str]
    can_push: bool = True
    drafts: bool = True
    archived: bool = False
    admin: bool = False  # the bot's token, which then passes branch protection
    checks_readable: bool = True
    can_rerun: bool = True  # the login has write access to Actions
    has_issues: bool = True
    required_approvals: int = 0  # which protects main
    rules: list[dict] = field(default_factory=list)  # of a ruleset for all branches
    has_queue: bool = False  # by classic branch protection, which the API doesn't show
    queue: list[int] = field(default_factory=list)
    merge_methods: tuple[str, ...] = ("squash", "merge", "rebase")
    shows_merge_methods: bool = True
    pulls: list[Pull] = field(default_factory=list)
    issues: list[Issue] = field(default_factory=list)
    jobs: dict[str, list[Job]] = field(default_factory=lambda: defaultdict(list))
    statuses: dict[str, dict[str, tuple[str, str]]] = field(default_factory=lambda: defaultdict(dict))
    branches: dict[str, str] = field(default_factory=dict)

    @property
    def owner(self):
        return self.name.partition("/")[0]

    def tip(self, branch):
        """The branch's commit, or None."""
        try:
            return git(self.path, "show-ref", "--verify", "--hash", f"refs/heads/{branch}")
        except subprocess.CalledProcessError:
            return None

    def merge_base(self, base, head):
        """The commit, or None."""
        try:
            return git(self.path, "merge-base", base, head)
        except subprocess.CalledProcessError:
            return None

    def diff_lines(self, pull, path):
        """The lines that the PR's diff shows of a file, each with its old number unless it was added."""
        lines, old, new = {}, 0, 0
        for row in git(self.path, "diff", f"{pull.base_sha}...{pull.sha}", "--", path).split("\n"):
            if hunk := re.match(r"@@ -(\d+)\S* \+(\d+)", row):
                old, new = int(hunk[1]), int(hunk[2])
            elif new and row[:1] in ("+", "-", " "):
                lines |= {} if row[0] == "-" else {new: old if row[0] == " " else None}
                old, new = old + (row[0] != "+"), new + (row[0] != "-")
        return lines

    def sync(self):
        """Notice pushes, also those made straight into the folder, and move refs/pull/N/head."""
        listing = git(self.path, "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
        self.branches = dict(line.split() for line in listing.splitlines())
        for pull in self.pulls:
            if pull.state == "open" and self.branches.get(pull.head, pull.sha) != pull.sha:
                pull.sha, pull.updated = self.branches[pull.head], tick()
                pull.base_sha = self.branches.get(pull.base, pull.base_sha)
                git(self.path, "update-ref", self.pull_ref(pull.number), pull.sha)

    def pull_ref(self, number):
        return f"refs/pull/{number}/head"

    def protects(self, branch):
        return branch == "main" and self.required_approvals > 0

    def add_fork_pull(self, branch, author):
        pull = self.add_pull(branch, "From a fork", author)
        pull.fork = True
        return pull

    def force_push(self, branch, source):
        git(self.path, "branch", "--force", branch, source)

    def numbered(self, number):
        """The PR or issue, or None. They share one run of numbers."""
        return next((each for each in [*self.pulls, *self.issues] if each.number == number), None)

    def can_write(self, login):
        return login.lower() in map(str.lower, [BOT_LOGIN, *self.collaborators])

    def add_issue(self, title, body, author="reporter"):
        number = len(self.pulls) + len(self.issues) + 1
        self.issues.append(Issue(number, f"{self.url}/issues/{number}", title, body, author=author))
        return self.issues[-1]

    def add_pull(self, branch, title, author, body="", base="main", draft=False):
        number = len(self.pulls) + len(self.issues) + 1
        pull = Pull(number, f"{self.url}/pull/{number}", title, body, branch, base, draft, author=author)
        self.pulls.append(pull)
        self.sync()
        assert branch in self.branches, f"push {branch} first"
        return pull

    def comment(self, number, author, body):
        target = self.numbered(number)
        target.remarks.append(Remark(author, body))
        target.updated = tick()
        return target.remarks[-1]

    def edit_last_comment(self, number, body):
        remark = self.numbered(number).remarks[-1]
        remark.body, remark.edited_at = body, moment()

    def comments(self, number):
        return [remark.body for remark in self.numbered(number).remarks]

    def review(self, number, author, body, verdict=None, inline=(), pending=False):
        self.sync()
        pull = self.numbered(number)
        notes = [LineRemark(author, text, path=path, line=line) for path, line, text in inline]
        state = "PENDING" if pending else REVIEW_STATES[verdict]
        pull.reviews.append(Review(author, body, state=state, commit=pull.sha, inline=notes))
        pull.updated = tick()
        return pull.reviews[-1]

    def dismiss(self, review):
        review.state = "DISMISSED"

    def set_ci(
        self, commit, state, log="", name="test", workflow=None, event="pull_request", app="github-actions"
    ):
        """Run a job again, or for the first time. Its workflow has its name, unless one is given."""
        self.jobs[commit].append(Job(name, workflow or name, event, CONCLUSIONS[state], log, app))

    def set_status(self, commit, state, name="jenkins", description=""):
        """Report as a CI server outside GitHub does."""
        self.statuses[commit][name] = (CONCLUSIONS[state] or "pending", description)

    def merge(self, number, method="squash"):
        """As the button does. The branch stays."""
        self.sync()
        pull = self.numbered(number)
        assert pull.state == "open", f"PR {number} is {pull.state}"
        with tempfile.TemporaryDirectory() as clone:
            git(clone, "clone", "--branch", pull.base, self.path, ".")
            if method == "rebase":
                git(clone, "rebase", pull.base, pull.sha)
            else:
                git(clone, "merge", "--squash" if method == "squash" else "--no-ff", "--no-commit", pull.sha)
                git(clone, "commit", "--allow-empty", "-m", f"{pull.title} (#{number})")
            git(clone, "push", "origin", f"HEAD:{pull.base}")
        pull.state, pull.merge_commit, pull.merge_method = "merged", self.tip(pull.base), method
        pull.updated = tick()

    def close(self, number):
        target = self.numbered(number)
        target.state, target.updated = "closed", tick()

    async def send_webhook(self, url, secret, event="pull_request"):
        """Deliver a signed event that holds little more than the repo's name. Returns the response."""
        body = json.dumps({"action": "synchronize", "repository": {"full_name": self.name}}).encode()
        headers = {
            "Content-Type": "application/json",
            "X-GitHub-Event": event,
            "X-GitHub-Delivery": str(uuid.uuid4()),
            "X-Hub-Signature-256": "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest(),
        }
        async with httpx.AsyncClient(trust_env=False) as http:
            return await http.post(str(url), content=body, headers=headers)
