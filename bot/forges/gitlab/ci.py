"""A commit's pipeline, its failed jobs and their logs."""

from urllib.parse import quote

from pydantic import BaseModel

from bot.forges.checks import CiCheck, Result, summarize_checks
from bot.forges.forge import Ci, ForgeError
from bot.forges.gitlab.shapes import MergeRequest, Pipeline, Project
from bot.forges.rest import RestClient, restart

# GitLab's own limit for child pipelines.
DEEPEST = 2
# Any other status, such as `created` or `scheduled`, is of a job that waits for something.
RESULTS: dict[str, Result] = {
    "success": "passed",
    "skipped": "passed",
    "failed": "failed",
    "canceled": "cancelled",
    "manual": "cancelled",
    **dict.fromkeys(("pending", "preparing", "running", "canceling"), "running"),
}
RUNNER_FAILURES = (
    "api_failure",
    "ci_quota_exceeded",
    "data_integrity_failure",
    "no_matching_runner",
    "runner_system_failure",
    "runner_unsupported",
    "scheduler_failure",
    "stuck_or_timeout_failure",
)


class Commit(BaseModel):
    parent_ids: list[str]


class Job(BaseModel):
    id: int
    name: str
    web_url: str
    status: str
    failure_reason: str | None = None
    allow_failure: bool = False
    downstream_pipeline: Pipeline | None = None


async def read_ci(api: RestClient, commit: str, logs: bool) -> Ci:
    pipeline = await _pipeline(api, commit)
    if pipeline is None or pipeline.status == "skipped":
        return Ci(state="none")
    if pipeline.status == "success":
        return Ci(state="green")
    checks, whole = await _jobs(api, pipeline, DEEPEST), RESULTS.get(pipeline.status, "awaited")
    if whole in ("failed", "cancelled"):
        # The jobs behind a manual or failed one never start.
        checks = [check for check in checks if check.result in ("failed", "cancelled")]
    if not any(check.result in (whole, "failed") for check in checks):
        # An invalid .gitlab-ci.yml, or a status from outside, decides it without a job.
        checks.append(CiCheck(name="pipeline", url=pipeline.web_url, result=whole))

    async def log(check: CiCheck) -> str:
        return await api.log(f"/jobs/{check.job}/trace") if check.job else ""

    return await summarize_checks(checks, log if logs else None)


async def rerun_jobs(api: RestClient, commit: str) -> list[str]:
    """Retry the failed jobs, and give their names. A status from outside is no job."""

    async def failed_jobs() -> dict[int, str]:
        pipeline = await _pipeline(api, commit)
        checks = await _jobs(api, pipeline, DEEPEST) if pipeline else []
        return {check.job: check.name for check in checks if check.job and check.result == "failed"}

    jobs = await failed_jobs()
    for job in jobs:
        await restart(api, f"/jobs/{job}/retry", job, failed_jobs)
    return list(jobs.values())


async def _pipeline(api: RestClient, commit: str) -> Pipeline | None:
    """Find the pipeline that GitLab judges the commit's MR by, else the commit's latest."""
    path = f"/repository/commits/{quote(commit, safe='')}/merge_requests"
    for listed in await api.find(list[MergeRequest], path) or []:
        if (listed.state, listed.sha) == ("opened", commit):
            head = (await api.call(MergeRequest, "GET", f"/merge_requests/{listed.iid}")).head_pipeline
            if head and (head.sha == commit or await _is_trial_merge(api, head.sha, commit)):
                return head
    try:
        pipelines = await api.call(list[Pipeline], "GET", "/pipelines", params={"sha": commit, "per_page": 1})
    except ForgeError as error:
        # The answer of a project that has CI turned off. Its own merge checks still apply.
        if error.kind == "rights" and (await api.call(Project, "GET", "")).builds_access_level == "disabled":
            return None
        raise
    return pipelines[0] if pipelines else None


async def _is_trial_merge(api: RestClient, tested: str, commit: str) -> bool:
    """Tell whether `tested` is the merge of `commit` that a merged-result pipeline runs on.

    Just after a push, the MR still shows the pipeline before.
    """
    found = await api.find(Commit, f"/repository/commits/{quote(tested, safe='')}")
    return found is not None and found.parent_ids[1:] == [commit]


async def _jobs(api: RestClient, pipeline: Pipeline, depth: int) -> list[CiCheck]:
    """List the jobs that the pipeline needs. A failed child pipeline is replaced by its failed jobs."""
    checks = []
    for kind in ("jobs", "bridges"):
        async for job in api.each(list[Job], f"/pipelines/{pipeline.id}/{kind}"):
            if job.allow_failure:
                continue
            child, below = job.downstream_pipeline, []
            if job.status == "failed" and child and depth and child.project_id == pipeline.project_id:
                below = [each for each in await _jobs(api, child, depth - 1) if each.result == "failed"]
            check = CiCheck(
                name=job.name,
                url=job.web_url,
                result=RESULTS.get(job.status, "awaited"),
                job=job.id if kind == "jobs" else None,
                runner_failed=job.failure_reason in RUNNER_FAILURES,
            )
            checks += below or [check]
    return checks
