"""The calls. None is repeated here, and each is safe for the caller to repeat."""

import contextlib
from dataclasses import dataclass, field
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, TypeAdapter, ValidationError

from bot.features.multica.api.shapes import (
    Agent,
    AgentRun,
    Comment,
    Issue,
    Issues,
    LinkedPulls,
    Named,
    Runtime,
    Workspace,
)
from bot.features.multica.api.text import escape

T = TypeVar("T")
MAX_DETAIL = 200


class ErrorBody(BaseModel):
    error: str = ""
    issue: Issue | None = None  # the duplicate


class MulticaError(Exception):
    """`status` is 0 where no answer came."""

    def __init__(self, status: int, body: ErrorBody, retry_after: float = 0) -> None:
        super().__init__(f"{status or ''} {body.error[:MAX_DETAIL]}".strip())
        self.status, self.body, self.retry_after = status, body, retry_after

    @property
    def is_transient(self) -> bool:
        return self.status in (0, 408, 429) or self.status >= 500

    @property
    def issue_is_gone(self) -> bool:
        """Whether the issue was deleted. A wrong address or workspace is a 404 too, in other words."""
        return self.status == 404 and self.body.error == "issue not found"


@dataclass(frozen=True)
class Multica:
    api_url: str
    token: str = field(repr=False)
    http: httpx.AsyncClient
    workspace: Workspace | None = None

    async def me(self) -> Named:
        return await self._call(Named, "GET", "me")

    async def workspaces(self) -> list[Workspace]:
        return await self._call(list[Workspace], "GET", "workspaces")

    async def agents(self) -> list[Agent]:
        return await self._call(list[Agent], "GET", "agents")

    async def runtimes(self) -> list[Runtime]:
        return await self._call(list[Runtime], "GET", "runtimes")

    async def find_issue(self, key: str) -> Issue | None:
        found = await self._call(Issues, "GET", "issues/search", params={"q": key, "include_closed": "true"})
        return next((each for each in found.issues if each.title.endswith(f"[{key}]")), None)

    async def open_issue(self, title: str, description: str, *, key: str, agent: Named | None) -> Issue:
        """Open an issue, once for a key. With an agent, this starts a paid run."""
        # The server's own guard against duplicates overlooks an issue that is closed by now.
        if issue := await self.find_issue(key):
            return issue
        fields = {"title": f"{escape(title)} [{key}]", "description": description}
        fields |= {"assignee_type": "agent", "assignee_id": agent.id} if agent else {"status": "in_progress"}
        try:
            return await self._call(Issue, "POST", "issues", json=fields)
        except MulticaError as error:
            if error.status == 409 and error.body.issue:
                return error.body.issue
            raise

    async def issue(self, issue: str) -> Issue:
        return await self._call(Issue, "GET", f"issues/{issue}")

    async def set_status(self, issue: str, status: str) -> None:
        await self._call(Issue, "PUT", f"issues/{issue}", json={"status": status, "suppress_run": True})

    async def comments(self, issue: str) -> list[Comment]:
        return await self._call(list[Comment], "GET", f"issues/{issue}/comments")

    async def instruct(self, issue: str, text: str, *, key: str) -> None:
        """Post a comment, once for a key. This starts a paid run of the issue's agent."""
        await self._comment(issue, f"[{key}]", text)

    async def note(self, issue: str, text: str, *, key: str) -> None:
        """Post a note, once for a key. This starts nothing."""
        await self._comment(issue, f"/note [{key}]", escape(text))

    async def runs(self, issue: str) -> list[AgentRun]:
        """Newest first."""
        return await self._call(list[AgentRun], "GET", f"issues/{issue}/task-runs")

    async def cancel(self, issue: str, run: str) -> AgentRun:
        """Stop an agent's run, which cancelling its issue doesn't do."""
        return await self._call(AgentRun, "POST", f"issues/{issue}/tasks/{run}/cancel")

    async def open_pulls(self, issue: str) -> list[str]:
        """Their URLs, newest first. Empty unless the workspace has connected its forge."""
        linked = await self._call(LinkedPulls, "GET", f"issues/{issue}/pull-requests")
        return [each.html_url for each in linked.pull_requests if each.state in ("open", "draft")]

    async def _comment(self, issue: str, opening: str, text: str) -> None:
        if not any(each.content.startswith(opening) for each in await self.comments(issue)):
            content = f"{opening}\n\n{text}"
            # Octo's hosted server is documented to call the field `body`. Unknown keys are dropped.
            fields = {"content": content, "body": content}
            await self._call(object, "POST", f"issues/{issue}/comments", json=fields)

    async def _call(self, shape: type[T], method: str, route: str, **options: Any) -> T:
        headers = {"Authorization": f"Bearer {self.token}"}
        headers |= {"X-Workspace-ID": self.workspace.id} if self.workspace else {}
        url = f"{self.api_url.rstrip('/').removesuffix('/api')}/api/{route}"
        try:
            response = await self.http.request(method, url, headers=headers, **options)
        except httpx.HTTPError as error:
            raise MulticaError(0, ErrorBody(error=type(error).__name__)) from None
        body = ErrorBody(error="the answer is not multica's")
        with contextlib.suppress(ValidationError):
            if response.is_success:
                return TypeAdapter(shape).validate_json(response.content)
            body = ErrorBody.model_validate_json(response.content)
        wait = response.headers.get("Retry-After", "")
        raise MulticaError(response.status_code, body, float(wait) if wait.isdecimal() else 0)
