"""A project, what text sets off in it, and how the API shows its parts."""

import re
import zlib
from dataclasses import dataclass, field

from tests.servers.github.replies import dates, stamp
from tests.servers.github.repo import BOT_LOGIN, Issue, Pull, Remark, Repo, git

USERS = [BOT_LOGIN, "bob", "carol", "eve", "reporter"]
DRAFT = re.compile(r"draft:|\[draft\]|\(draft\)", re.IGNORECASE)
# Only a closed fence of three backticks shelters a command.
COMMAND = re.compile(
    r"^```[^`\n]*\n.+?\n```$|^/(merge|approve|close|assign|label)(?: [^\n]*)?$", re.IGNORECASE | re.M | re.S
)
REFERENCE = r"(?:[\w./-]*#|GL-|\[issue:|https?://\S+/(?:issues|work_items)/)(\d+)\]?"
CLOSING = re.compile(
    r"\b(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?):? +"
    rf"(?:(?:issues? +)?{REFERENCE}(?: *,? +and +| *,? *)|[A-Z][A-Z0-9_]+-\d+)+",
    re.IGNORECASE,
)
VERDICTS = {"APPROVED": "approved this merge request", "CHANGES_REQUESTED": "requested changes"}
JOB_STATES = {
    "success": "success",
    "failure": "failed",
    None: "running",
    "cancelled": "canceled",
    "action_required": "manual",
}


def user(login):
    return {"id": USERS.index(login) + 1, "username": login}


@dataclass
class Project(Repo):
    next_issue: int = 501
    """Issues are counted apart from MRs. Where the two meet, people's actions here mean the MR."""
    may_merge: bool = True
    role: int | None = 30
    commands: list[str] = field(default_factory=list)
    """The quick actions that were run."""
    internal: list[int] = field(default_factory=list)
    head_pipeline: str | None = None
    """The commit whose pipeline the MRs show, if that is not their head."""
    optional_jobs: tuple[str, ...] = ()
    runner_failures: tuple[str, ...] = ()
    lag: int = 2
    """How many more requests for an MR find that their branch does not exist yet."""
    moved: bool = False
    """It was renamed, and its old path serves only reads."""
    push_rule: dict | None = None
    checked: set[str] = field(default_factory=set)

    def add_issue(self, title, body, author="reporter"):
        number, self.next_issue = self.next_issue, self.next_issue + 1
        self.issues.append(Issue(number, f"{self.url}/-/issues/{number}", title, body, author=author))
        return self.issues[-1]

    def add_pull(self, branch, title, author, body="", base="main"):
        number = len(self.pulls) + 1
        url = f"{self.url}/-/merge_requests/{number}"
        self.pulls.append(Pull(number, url, title, body, branch, base, False, author=author))
        self.sync()
        return self.pulls[-1]

    def pull_ref(self, number):
        return f"refs/merge-requests/{number}/head"

    def merge(self, number, method="squash"):
        super().merge(number, method)
        pull = self.numbered(number)
        for statement in CLOSING.finditer(f"{pull.title}\n{pull.body}"):
            for issue in self.issues:
                if str(issue.number) in re.findall(REFERENCE, statement[0]):
                    issue.state = "closed"

    def saved(self, text):
        """Runs the text's quick actions, and gives what is left of it."""

        def run(found):
            self.commands += [found[1].lower()] if found[1] else []
            return "" if found[1] else found[0]

        return COMMAND.sub(run, text.replace("\r", "").strip()).strip()

    def merge_status(self, pull):
        approvals = {r.author for r in pull.reviews if r.state == "APPROVED" and self.can_write(r.author)}
        if pull.state != "open":
            return "not_open"
        if pull.sha not in self.checked:
            return "checking"
        if DRAFT.match(pull.title):
            return "draft_status"
        return "not_approved" if len(approvals) < self.required_approvals else "mergeable"

    def shown(self, item):
        body = {
            "id": 9000 + item.number,
            "iid": item.number,
            "web_url": item.url,
            "title": item.title,
            "description": item.body or None,
            "author": user(item.author),
            "state": "opened" if item.state == "open" else item.state,
            "updated_at": stamp(item.updated),
        }
        if not isinstance(item, Pull):
            return body
        return body | {
            "draft": bool(DRAFT.match(item.title)),
            "source_branch": item.head,
            "target_branch": item.base,
            "source_project_id": 2 if item.fork else 1,
            "target_project_id": 1,
            "sha": item.sha,
            # The project fast-forwards.
            "merge_commit_sha": None,
            "squash_commit_sha": item.merge_commit,
            "reviewers": [user(login) for login in item.reviewers],
        }

    def diff_refs(self, pull):
        start = self.merge_base(pull.base_sha, pull.sha)
        return {"base_sha": start, "start_sha": pull.base_sha, "head_sha": pull.sha}

    def notes(self, item):
        """Oldest first. Pending reviews are drafts, which are not notes; a dismissed one was deleted."""

        def note(remark, part, body, **more):
            when = {"id": remark.id * 100 + part, **dates(remark)}
            when |= {
                "noteable_iid": item.number,
                "noteable_type": "MergeRequest" if isinstance(item, Pull) else "Issue",
            }
            hidden = remark.id in self.internal
            return (
                when
                | {"body": body, "author": user(remark.author), "system": False, "internal": hidden}
                | more
            )

        notes = [note(remark, 0, remark.body) for remark in item.remarks]
        notes.append(note(Remark("bob", "", id=0, at=0), 0, "changed the description", system=True))
        for review in getattr(item, "reviews", []):
            if review.state in ("PENDING", "DISMISSED"):
                continue
            for index, line in enumerate(review.inline):
                position = {"new_path": line.path, "new_line": line.line, "head_sha": review.commit}
                notes.append(note(review, index, line.body, position=position))
            notes += [note(review, 98, review.body)] if review.body else []
            notes += (
                [note(review, 99, VERDICTS[review.state], system=True)] if review.state in VERDICTS else []
            )
        return sorted(notes, key=lambda each: each["id"])

    def latest_jobs(self, commit):
        return [
            {
                "id": job.id,
                "name": job.name,
                "status": JOB_STATES[job.conclusion],
                "failure_reason": "runner_system_failure" if job.name in self.runner_failures else None,
                "allow_failure": job.name in self.optional_jobs,
                "web_url": f"{self.url}/-/jobs/{job.id}",
            }
            for job in {job.name: job for job in self.jobs[commit]}.values()
        ]

    def pipeline(self, commit):
        if not (jobs := self.latest_jobs(commit)):
            return None
        states = {job["status"] for job in jobs if not job["allow_failure"]}
        # An outside status is no job, but holds the pipeline.
        states |= {"running" for state, _ in self.statuses[commit].values() if state == "pending"}
        status = next(
            (state for state in ("running", "manual", "canceled", "failed") if state in states), "success"
        )
        number = zlib.crc32(commit.encode())
        return {
            "id": number,
            "project_id": 1,
            "sha": commit,
            "status": status,
            "web_url": f"{self.url}/-/pipelines/{number}",
        }

    def parents(self, commit):
        return git(self.path, "rev-parse", f"{commit}^@").split()
