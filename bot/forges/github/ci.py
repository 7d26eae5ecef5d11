"""A commit's statuses, check runs and Actions logs."""

import re
from collections.abc import AsyncIterator, Callable, Sequence
from typing import TypeVar
from urllib.parse import quote

from pydantic import BaseModel

from bot.forges.checks import CiCheck, Result, summarize_checks
from bot.forges.forge import Ci, CiFailure, ForgeError
from bot.forges.github.session import GitHubApi
from bot.forges.rest import restart

T = TypeVar("T")

# A refusal costs quota, so a login that lacks a grant asks again only this often.
DENIAL_KEPT = 600
IF_NO_RERUN = "Run it again on GitHub, or ask a repo admin to give the bot write access to Actions."
RESULTS: dict[str | None, Result] = {
    "success": "passed",
    "neutral": "passed",
    "skipped": "passed",
    "failure": "failed",
    "error": "failed",
    "timed_out": "failed",
    "startup_failure": "failed",
    "cancelled": "cancelled",
    "stale": "cancelled",
    # It waits for a person, not for a fix.
    "action_required": "cancelled",
}
TIMESTAMP = re.compile(r"^\d{4}-\d\d-\d\dT[\d:.]+Z ", re.MULTILINE)
UP_TO_LAST_ERROR = re.compile(r".*^##\[error\][^\n]*", re.DOTALL | re.MULTILINE)


class Status(BaseModel):
    context: str
    state: str
    description: str | None
    target_url: str | None


class Job(BaseModel):
    id: int
    name: str | None = None
    html_url: str | None
    status: str | None
    conclusion: str | None

    @property
    def result(self) -> Result:
        if self.status == "completed":
            return RESULTS.get(self.conclusion, "cancelled")
        # A deployment waits for its reviewers.
        return "cancelled" if self.status in ("waiting", "action_required") else "running"

    def check(self) -> CiCheck:
        return CiCheck(name=self.name or "workflow", url=self.html_url or "", result=self.result)


class CheckSuite(BaseModel):
    id: int


class CheckApp(BaseModel):
    slug: str = ""


class CheckOutput(BaseModel):
    title: str | None
    summary: str | None
    text: str | None


class CheckRun(Job):
    app: CheckApp | None
    check_suite: CheckSuite | None
    output: CheckOutput

    @property
    def suite(self) -> int | None:
        return self.check_suite.id if self.check_suite else None

    def check(self) -> CiCheck:
        check = super().check()
        check.summary = "\n".join(filter(None, [self.output.title, self.output.summary, self.output.text]))
        if self.app and self.app.slug == "github-actions":
            check.job = self.id
        elif check.result == "running":
            check.result = "awaited"
        return check


class WorkflowRun(Job):
    workflow_id: int
    event: str
    check_suite_id: int | None = None

    def check(self) -> CiCheck:
        return super().check().model_copy(update={"run": self.id})


class Page(BaseModel):
    statuses: list[Status] = []
    check_runs: list[CheckRun] = []
    workflow_runs: list[WorkflowRun] = []
    jobs: list[Job] = []


class Checks:
    def __init__(self, api: GitHubApi, clock: Callable[[], float]) -> None:
        self._api = api
        self._clock = clock
        self._denied_until: dict[str, float] = {}

    async def ci(self, commit: str, logs: bool) -> Ci:
        path = f"/commits/{quote(commit, safe='')}"
        each = self._api.each_within
        statuses = await self._granted("statuses", each(Page, lambda page: page.statuses, f"{path}/status"))
        unreadable = ["Commit statuses"] if statuses is None else []
        checks = [
            CiCheck(
                name=status.context,
                url=status.target_url or "",
                result=RESULTS.get(status.state, "awaited"),
                summary=status.description or "",
            )
            for status in statuses or []
        ]
        found = await self._granted("checks", each(Page, lambda page: page.check_runs, f"{path}/check-runs"))
        if found is None:
            # A fine-grained token can read Actions, but no other app's checks.
            runs = await self._granted("actions", self._runs(commit))
            unreadable += ["Checks", "Actions"] if runs is None else ["Checks"]
            checks += [run.check() for run in _latest(runs or [])]
        else:
            checks += [run.check() for run in await self._current(found, commit)]
        return await summarize_checks(checks, self._log if logs else None, unreadable)

    async def rerun(self, commit: str, failures: Sequence[CiFailure]) -> list[str]:
        """Start the failed Actions runs again. Another app's checks are for that app to run."""

        async def failed() -> list[int]:
            runs = _latest([run async for run in self._runs(commit)])
            return [run.id for run in runs if run.result == "failed"]

        runs = await failed()
        for run in runs:
            try:
                await restart(self._api, f"/actions/runs/{run}/rerun-failed-jobs", run, failed)
            except ForgeError as error:
                if error.kind != "rights":
                    raise
                # The usual advice asks for read access only.
                raise ForgeError("rights", f"{error.message.partition(' Ask ')[0]} {IF_NO_RERUN}") from None
        return [
            each.name for each in failures if any(f"/actions/runs/{run}/" in f"{each.url}/" for run in runs)
        ]

    async def _granted(self, grant: str, items: AsyncIterator[T]) -> list[T] | None:
        """Collect the items, or give None if the login may not read them."""
        if grant in self._denied_until:
            if self._clock() < self._denied_until[grant]:
                return None
            # Of many parallel calls, only this one asks again.
            self._denied_until[grant] = self._clock() + DENIAL_KEPT
        try:
            found = [item async for item in items]
        except ForgeError as error:
            if error.kind != "rights":
                raise
            self._denied_until[grant] = self._clock() + DENIAL_KEPT
            return None
        self._denied_until.pop(grant, None)
        return found

    async def _current(self, check_runs: list[CheckRun], commit: str) -> list[CheckRun]:
        """Leave out the check runs that a later attempt, or a later run of the same workflow, replaced."""
        latest = list({(run.suite, run.name): run for run in sorted(check_runs, key=_id)}.values())
        if len({run.suite for run in latest}) < 2 or all(run.result == "passed" for run in latest):
            return latest
        # Names can't tell: two workflows may each have a job called "test".
        try:
            runs = [run async for run in self._runs(commit)]
        except ForgeError as error:
            if error.kind not in ("rights", "missing"):
                raise
            return latest
        replaced = {run.check_suite_id for run in runs} - {run.check_suite_id for run in _latest(runs)}
        return [run for run in latest if run.suite not in replaced]

    def _runs(self, commit: str) -> AsyncIterator[WorkflowRun]:
        return self._api.each_within(Page, lambda page: page.workflow_runs, "/actions/runs", head_sha=commit)

    async def _log(self, check: CiCheck) -> str:
        job = await self._failed_job(check.run) if check.run else check.job
        if job is None:
            return ""
        log = TIMESTAMP.sub("", await self._api.log(f"/actions/jobs/{job}/logs"))
        # What follows the last error is the runner cleaning up.
        useful = UP_TO_LAST_ERROR.match(log)
        return useful[0] if useful else log

    async def _failed_job(self, run: int) -> int | None:
        jobs = self._api.each_within(Page, lambda page: page.jobs, f"/actions/runs/{run}/jobs")
        try:
            return next(iter([job.id async for job in jobs if job.result == "failed"]), None)
        except ForgeError:
            return None


def _id(job: Job) -> int:
    return job.id


def _latest(runs: list[WorkflowRun]) -> list[WorkflowRun]:
    """Pick each workflow's last run for each event. A cancelled one yields to its twin from another event."""
    last = {(run.workflow_id, run.event): run for run in sorted(runs, key=_id)}.values()
    alive = {run.workflow_id for run in last if run.result != "cancelled"}
    return [run for run in last if run.result != "cancelled" or run.workflow_id not in alive]
