"""A commit's statuses, which Actions jobs report too, and those jobs' logs."""

import re
from collections.abc import Sequence
from urllib.parse import quote, urljoin, urlsplit

from pydantic import BaseModel

from bot.forges.checks import CiCheck, Result, summarize_checks
from bot.forges.forge import Ci, CiFailure, ForgeError, ignoring
from bot.forges.rest import RestClient, restart

RESULTS: dict[str, Result] = {
    "success": "passed",
    "warning": "passed",
    "skipped": "passed",
    "failure": "failed",
    "error": "failed",
}
# Actions reports a cancelled job as a failure with these words.
CANCELLED = "Has been cancelled"
TIMESTAMP = re.compile(r"^\d{4}-\d\d-\d\dT[\d:.]+Z ", re.MULTILINE)


class Status(BaseModel):
    id: int
    context: str
    status: str
    description: str
    target_url: str

    @property
    def result(self) -> Result:
        if self.description == CANCELLED:
            return "cancelled"
        return RESULTS.get(self.status, "running" if "/actions/runs/" in self.target_url else "awaited")


class Job(BaseModel):
    id: int
    html_url: str = ""
    conclusion: str = ""


class Page(BaseModel):
    workflow_runs: list[Job] | None = None
    jobs: list[Job] | None = None


async def read_ci(api: RestClient, root: str, commit: str, logs: bool) -> Ci:
    path = f"/commits/{quote(commit, safe='')}/statuses"
    statuses = [status async for status in api.each(list[Status], path, sort="highestindex")]
    latest = {status.context: status for status in sorted(statuses, key=lambda status: status.id)}
    checks = [
        CiCheck(
            name=status.context,
            url=status.target_url and urljoin(root, status.target_url),
            result=status.result,
            summary=status.description,
        )
        for status in latest.values()
    ]
    return await summarize_checks(checks, (lambda check: _log(api, commit, check)) if logs else None)


async def rerun_jobs(api: RestClient, commit: str, failures: Sequence[CiFailure]) -> list[str]:
    """Start the failed Actions jobs again. Gitea 1.25 has no call for it, and outside CI never has."""

    async def failed_runs() -> dict[int, str]:
        page = await api.find_if_allowed(Page, "/actions/runs", head_sha=commit, limit=50) or Page()
        runs = (run for run in page.workflow_runs or [] if run.conclusion == "failure")
        return {run.id: f"{urlsplit(run.html_url).path}/" for run in runs}

    started = []
    for run, path in (await failed_runs()).items():
        with ignoring("missing"):
            await restart(api, f"/actions/runs/{run}/rerun-failed-jobs", run, failed_runs)
            started += [each.name for each in failures if urlsplit(each.url).path.startswith(path)]
    return started


async def _log(api: RestClient, commit: str, check: CiCheck) -> str:
    """Fetch a job's log. It is empty for outside CI, and where the server keeps its jobs from the bot."""
    if "/actions/runs/" not in check.url:
        return ""
    try:
        runs = await api.call(Page, "GET", "/actions/runs", params={"head_sha": commit, "limit": 50})
        for run in runs.workflow_runs or []:
            jobs = await api.call(Page, "GET", f"/actions/runs/{run.id}/jobs", params={"limit": 50})
            for job in jobs.jobs or []:
                if urlsplit(job.html_url).path == urlsplit(check.url).path:
                    return TIMESTAMP.sub("", await api.log(f"/actions/jobs/{job.id}/logs"))
    except ForgeError:
        return ""
    return ""
