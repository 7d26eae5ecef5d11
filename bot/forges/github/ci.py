"""A commit's statuses, check runs and Actions logs."""

import re
from collections.abc import Callable
from urllib.parse import quote

from pydantic import BaseModel

from bot.forges.checks import Check, Result, judged
from bot.forges.forge import Ci, ForgeError
from bot.forges.github.session import Session

# A refusal costs quota, so a login that may not read check runs asks again only this often.
DENIAL_KEPT = 600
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
        return RESULTS.get(self.conclusion, "cancelled") if self.status == "completed" else "running"

    def check(self) -> Check:
        return Check(name=self.name or "workflow", url=self.html_url or "", result=self.result)


class Suite(BaseModel):
    id: int


class Maker(BaseModel):
    slug: str = ""


class Output(BaseModel):
    title: str | None
    summary: str | None
    text: str | None


class CheckRun(Job):
    app: Maker | None
    check_suite: Suite | None
    output: Output

    @property
    def suite(self) -> int | None:
        return self.check_suite.id if self.check_suite else None

    def check(self) -> Check:
        check = super().check()
        check.summary = "\n".join(filter(None, [self.output.title, self.output.summary, self.output.text]))
        if self.app and self.app.slug == "github-actions":
            check.job = self.id
        return check


class Run(Job):
    workflow_id: int
    event: str
    check_suite_id: int | None = None

    def check(self) -> Check:
        return super().check().model_copy(update={"run": self.id})


class Page(BaseModel):
    statuses: list[Status] = []
    check_runs: list[CheckRun] = []
    workflow_runs: list[Run] = []
    jobs: list[Job] = []


class Checks:
    def __init__(self, session: Session, clock: Callable[[], float]) -> None:
        self._session = session
        self._clock = clock
        self._denied_until: float | None = None

    async def ci(self, commit: str, logs: bool) -> Ci:
        path = f"/commits/{quote(commit, safe='')}"
        checks = [
            Check(
                name=status.context,
                url=status.target_url or "",
                result=RESULTS.get(status.state, "running"),
                summary=status.description or "",
            )
            async for status in self._session.each_within(Page, lambda page: page.statuses, f"{path}/status")
        ]
        check_runs = await self._check_runs(path)
        if check_runs is None:
            checks += [run.check() for run in _latest(await self._runs(commit))]
        else:
            checks += [run.check() for run in await self._current(check_runs, commit)]
        return await judged(checks, self._log if logs else None)

    async def _check_runs(self, path: str) -> list[CheckRun] | None:
        """None if the login may not read them, as a fine-grained token may not."""
        if self._denied_until is not None:
            if self._clock() < self._denied_until:
                return None
            # Of many parallel calls, only this one asks again.
            self._denied_until = self._clock() + DENIAL_KEPT
        pages = self._session.each_within(Page, lambda page: page.check_runs, f"{path}/check-runs")
        try:
            runs = [run async for run in pages]
        except ForgeError as error:
            if error.kind != "rights":
                raise
            self._denied_until = self._clock() + DENIAL_KEPT
            return None
        self._denied_until = None
        return runs

    async def _current(self, check_runs: list[CheckRun], commit: str) -> list[CheckRun]:
        """Without those that a later attempt, or a later run of the same workflow, replaced."""
        latest = list({(run.suite, run.name): run for run in sorted(check_runs, key=_id)}.values())
        if len({run.suite for run in latest}) < 2 or all(run.result == "passed" for run in latest):
            return latest
        # Names can't tell: two workflows may each have a job called "test".
        try:
            runs = await self._runs(commit)
        except ForgeError as error:
            if error.kind not in ("rights", "missing"):
                raise
            return latest
        replaced = {run.check_suite_id for run in runs} - {run.check_suite_id for run in _latest(runs)}
        return [run for run in latest if run.suite not in replaced]

    async def _runs(self, commit: str) -> list[Run]:
        runs = self._session.each_within(
            Page, lambda page: page.workflow_runs, "/actions/runs", head_sha=commit
        )
        return [run async for run in runs]

    async def _log(self, check: Check) -> str:
        job = await self._failed_job(check.run) if check.run else check.job
        if job is None:
            return ""
        log = TIMESTAMP.sub("", await self._session.log(f"/actions/jobs/{job}/logs"))
        # What follows the last error is the runner cleaning up.
        useful = UP_TO_LAST_ERROR.match(log)
        return useful[0] if useful else log

    async def _failed_job(self, run: int) -> int | None:
        jobs = self._session.each_within(Page, lambda page: page.jobs, f"/actions/runs/{run}/jobs")
        try:
            return next(iter([job.id async for job in jobs if job.result == "failed"]), None)
        except ForgeError:
            return None


def _id(job: Job) -> int:
    return job.id


def _latest(runs: list[Run]) -> list[Run]:
    """Each workflow's last run for each event. A cancelled one yields to its twin from another event."""
    last = {(run.workflow_id, run.event): run for run in sorted(runs, key=_id)}.values()
    alive = {run.workflow_id for run in last if run.result != "cancelled"}
    return [run for run in last if run.result != "cancelled" or run.workflow_id not in alive]
