"""A stand-in for multica's API. The test plays the agents: it takes each run and finishes it."""

import hmac
import json
import time
import uuid
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import httpx
from aiohttp import web

from handlers.demo.loopback import serve_on_loopback

CLOSED = ("done", "cancelled")


def new_id():
    return str(uuid.uuid4())


class Refusal(Exception):
    def __init__(self, status, error, **more):
        self.status, self.body = status, {"error": error, **more}


@dataclass
class Issue:
    identifier: str
    title: str
    description: str
    status: str
    agent: dict | None
    creator: str
    id: str = field(default_factory=new_id)
    comments: list[dict] = field(default_factory=list)
    pulls: list[str] = field(default_factory=list)

    def shown(self):
        return {name: getattr(self, name) for name in ("id", "identifier", "title", "description", "status")}

    def say(self, content, author_type="agent", run=None):
        fields = {"author_type": author_type, "content": content, "source_task_id": run and run.id}
        self.comments.append({"id": new_id(), "type": "comment", **fields})
        return self.comments[-1]


@dataclass
class Run:
    issue: Issue
    prompt: str
    id: str = field(default_factory=new_id)
    status: str = "running"
    result: dict | None = None
    error: str | None = None
    usd: float | None = None
    trigger_comment_id: str | None = None
    coalesced_comment_ids: list[str] = field(default_factory=list)

    def shown(self):
        usage = {"model": "m", "input_tokens": 900} | (
            {"cost_usd_ticks": round(self.usd * 1e10)} if self.usd else {}
        )
        shown = {
            name: getattr(self, name)
            for name in ("id", "status", "result", "error", "trigger_comment_id", "coalesced_comment_ids")
        }
        return shown | {"started_at": "2026-08-01T10:00:00Z", "usage": [usage], "work_dir": "/home/runner"}

    def finish(self, answer, usd=None, in_comment=True):
        """As agents do, it answers in a comment, and leaves the issue in review and not done."""
        output = answer if isinstance(answer, str) else f"Done.\n```json\n{json.dumps(answer, indent=1)}\n```"
        # Of an agent that made no comment, the server posts the output, with its escapes undone.
        self.issue.say(output if in_comment else output.replace("\\n", "\n"), run=self)
        output = "I posted the result as a comment." if in_comment else output
        self.result, self.usd = {"output": output, "pr_url": ""}, usd
        self.status, self.issue.status = "completed", "in_review"


class MulticaServer:
    def __init__(self):
        self.token = f"mul_{uuid.uuid4().hex}"
        self.members = {self.token: "operator"}
        self.workspaces = [{"id": new_id(), "name": name, "slug": name.lower()} for name in ("Other", "Acme")]
        self.agents = [
            {"id": new_id(), "name": name, "runtime_bound": True, "instructions": "private"}
            | {"runtime_id": "laptop", "owner_id": "operator", "permission_mode": "public_to"}
            | {"invocation_targets": [{"target_type": "workspace", "target_id": None}]}
            for name in ("Builder", "Thinker")
        ]
        self.runtime = {"id": "laptop", "status": "online"}
        self.issues, self.runs, self.calls = [], [], []
        self._faults = {}

    @asynccontextmanager
    async def serve(self):
        app, issue = web.Application(), "issues/{issue}"
        for method, path, action in (
            ("GET", "me", self._me),
            ("GET", "workspaces", self._workspaces),
            ("GET", "agents", self._agents),
            ("GET", "runtimes", self._runtimes),
            ("POST", "issues", self._create),
            ("GET", "issues/search", self._search),
            ("GET", issue, self._read),
            ("PUT", issue, self._update),
            ("GET", f"{issue}/comments", self._comments),
            ("POST", f"{issue}/comments", self._comment),
            ("GET", f"{issue}/task-runs", self._runs),
            ("GET", f"{issue}/pull-requests", self._pulls),
            ("POST", f"{issue}/tasks/{{run}}/cancel", self._cancel),
        ):
            app.router.add_route(method, f"/api/{path}", self._handler(action))
        async with serve_on_loopback(app) as self.url:
            yield self

    def fail(self, action, *how):
        """Spoil its next calls: "down", "limited", "lost" (done, unanswered) or "stale" (finds nothing)."""
        self._faults[action] = list(how)

    def comment(self, issue, content):
        """As a member. It starts a run, or is merged into one that is still queued."""
        comment = issue.say(content, "member")
        if content.split()[0] != "/note":
            self._start(issue, content, comment["id"])
        return comment

    async def send_webhook(self, url, secret, issue):
        """As a plugin hook."""
        body, stamp = json.dumps({"event_type": "task.completed", "issue_id": issue.id}), int(time.time())
        key = bytes.fromhex(secret.removeprefix("whsec_"))
        signature = hmac.new(key, f"{stamp}.{body}".encode(), "sha256").hexdigest()
        headers = {"X-Multica-Timestamp": str(stamp), "X-Multica-Signature": f"v1={signature}"}
        async with httpx.AsyncClient(trust_env=False) as http:
            return await http.post(url, content=body, headers=headers)

    def _handler(self, action):
        async def handle(request):
            name = action.__name__.lstrip("_")
            self.calls.append(name)
            fault = self._faults[name].pop(0) if self._faults.get(name) else None
            if fault in ("down", "limited"):
                return web.Response(status=503 if fault == "down" else 429, headers={"Retry-After": "1"})
            try:
                self._admit(request, name)
                answer = action(request, await request.json() if request.can_read_body else {})
            except Refusal as refusal:
                return web.Response(status=refusal.status, text=json.dumps(refusal.body))
            if fault == "lost":
                return web.Response(status=504, text="<html>Gateway Time-out</html>")
            return web.json_response({"issues": []} if fault == "stale" else answer)

        return handle

    def _admit(self, request, name):
        if not self._member(request):
            raise Refusal(401, "invalid token")
        if (
            name not in ("me", "workspaces")
            and request.headers.get("X-Workspace-ID") != self.workspaces[-1]["id"]
        ):
            raise Refusal(404, "workspace not found")

    def _member(self, request):
        return self.members.get(request.headers.get("Authorization", "").removeprefix("Bearer "))

    def _issue(self, request):
        if found := [each for each in self.issues if each.id == request.match_info["issue"]]:
            return found[0]
        raise Refusal(404, "issue not found")

    def _start(self, issue, prompt, comment=None):
        busy = [each for each in self.runs if each.issue is issue and each.status in ("queued", "running")]
        if queued := next((each for each in busy if each.status == "queued"), None):
            queued.coalesced_comment_ids += filter(None, [queued.trigger_comment_id])
            queued.trigger_comment_id, queued.prompt = comment, f"{queued.prompt}\n\n{prompt}"
        elif issue.agent and issue.agent["runtime_bound"]:
            status = "queued" if busy else "running"
            self.runs.append(Run(issue, prompt, status=status, trigger_comment_id=comment))

    def _me(self, request, body):
        return {"id": self._member(request), "name": self._member(request)}

    def _runtimes(self, request, body):
        return [self.runtime]

    def _workspaces(self, request, body):
        return self.workspaces

    def _agents(self, request, body):
        return self.agents

    def _create(self, request, body):
        agent = next((each for each in self.agents if each["id"] == body.get("assignee_id")), None)
        if body.get("assignee_type") != ("agent" if agent else None):
            raise Refusal(400, "invalid assignee")
        for each in self.issues:
            if each.title.lower().split() == body["title"].lower().split() and each.status not in CLOSED:
                raise Refusal(409, "duplicate", code="active_duplicate_issue", issue=each.shown())
        identifier, status = f"ACM-{len(self.issues) + 1}", body.get("status", "todo")
        issue = Issue(identifier, body["title"], body["description"], status, agent, self._member(request))
        self.issues.append(issue)
        self._start(issue, issue.description)
        return issue.shown()

    def _search(self, request, body):
        closed = request.query.get("include_closed") == "true"
        found = [each for each in self.issues if request.query["q"] in each.title + each.description]
        return {"issues": [each.shown() for each in found if closed or each.status not in CLOSED]}

    def _read(self, request, body):
        return self._issue(request).shown()

    def _update(self, request, body):
        """No status stops a run."""
        self._issue(request).status = body["status"]
        return self._issue(request).shown()

    def _comments(self, request, body):
        return self._issue(request).comments

    def _comment(self, request, body):
        if not (content := body.get("content")):
            raise Refusal(400, "content is required")
        return self.comment(self._issue(request), content)

    def _runs(self, request, body):
        issue = self._issue(request)
        return [each.shown() for each in reversed(self.runs) if each.issue is issue]

    def _pulls(self, request, body):
        return {"pull_requests": [{"html_url": url, "state": "open"} for url in self._issue(request).pulls]}

    def _cancel(self, request, body):
        [run] = [each for each in self.runs if each.id == request.match_info["run"]]
        run.status = "cancelled" if run.status in ("queued", "running") else run.status
        return run.shown()
