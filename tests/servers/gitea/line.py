"""An httpx transport between the bot and the real Gitea, for what that can't be made to do."""

import re
from collections import defaultdict

import httpx

ACTIONS = {"pulls": "pull", "comments": "comment", "merge": "merge", "issues": "ticket", "reviews": "review"}


class FaultyLine(httpx.AsyncBaseTransport):
    def __init__(self, repo):
        self._repo, self._faults, self._inner = repo, defaultdict(list), httpx.AsyncHTTPTransport()
        self.expired = False
        self.reruns = None
        """Set to a list to answer as the versions after 1.25 do, which can start a run again."""

    def fail(self, action, how, times=1):
        self._faults[action] += [how] * times

    async def handle_async_request(self, request):
        path = request.url.path
        faults = self._faults[ACTIONS.get(path.rpartition("/")[2]) if request.method == "POST" else None]
        fault = faults.pop(0) if faults else None
        if fault == "500":
            return httpx.Response(502, text="<h1>Bad Gateway</h1>")
        if fault in ("rate_limit", "quota"):
            return httpx.Response(429, headers={"Retry-After": "1" if fault == "rate_limit" else "3600"})
        if path.endswith("/rerun-failed-jobs"):
            if self.reruns is not None:
                self.reruns.append(int(path.split("/")[-2]))
                return httpx.Response(201)
        elif "/actions/" in path:
            return self._actions(path)
        if self.expired:
            request.headers["Authorization"] = "Bearer " + "0" * 40
        response = await self._inner.handle_async_request(request)
        if fault == "lost" and response.status_code == 405:
            # Gitea was still checking the PR, so there is no success to lose yet.
            faults.insert(0, fault)
        elif fault == "lost":
            await response.aclose()
            raise httpx.ReadTimeout("The answer was lost")
        return response

    async def aclose(self):
        await self._inner.aclose()

    def _actions(self, path):
        logs = self._repo.logs
        if job := re.search(r"/jobs/(\d+)/logs$", path):
            if (log := logs[int(job[1]) - 100]) is None:
                return httpx.Response(500)
            lines = [*log.split("\n"), "Job failed"]
            return httpx.Response(
                200, text="".join(f"2026-01-01T00:00:00.0000000Z {each}\n" for each in lines)
            )
        jobs = [
            {"id": 100 + n, "html_url": f"{self._repo.url}/actions/runs/1/jobs/{n}"} for n in range(len(logs))
        ]
        run = {"id": 7, "html_url": f"{self._repo.url}/actions/runs/1", "conclusion": "failure"}
        return httpx.Response(
            200, json={"jobs": jobs} if path.endswith("/jobs") else {"workflow_runs": [run]}
        )
