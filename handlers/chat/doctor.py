"""/doctor in chat. What it tells of the host goes to operators only, and only by DM."""

import prompts
from bot.app.doctor import DoctorCheck, Report, examine
from bot.domain.access import may_mention
from bot.domain.problems import Problem
from bot.domain.request import Request
from bot.runtime.worker import Worker
from bot.store import outbox
from bot.understanding import Understood


async def make_report(worker: Worker, request: Request, understood: Understood) -> Report:
    repos = worker.rights.repos_for(request.asker)
    is_operator = worker.rights.is_operator(request.asker)
    chosen = {understood.repo: repos[understood.repo]} if understood.repo else repos
    checks = [DoctorCheck(status="ok", name="config", detail=str(worker.services.config_path or ""))]
    if not repos:
        checks.append(
            DoctorCheck(status="fail", name="repos", detail=Problem(code="no_repos").text(request.language))
        )
    checks += await examine(worker.services, chosen, request.language, call_engine=is_operator)
    return Report(checks=checks)


def post_report(worker: Worker, key: str, request: Request, report: Report, *, as_json: bool) -> None:
    def text(report: Report, *, brief: bool) -> str:
        if as_json:
            return f"```json\n{report.model_dump_json(indent=1)}\n```"
        return prompts.say(
            "replies.doctor",
            request.language,
            report=report,
            brief=brief,
            short=not any(each.detail for each in report.checks),
        )

    place, direct = request.asker.place, f"dm:{request.asker.uid}"
    trusted = worker.rights.is_operator(request.asker)
    with worker.db.write() as session:
        if trusted:
            outbox.post(session, f"doctor:{key}", direct, text(report, brief=False))
        if not trusted or place != direct:
            outbox.post(
                session,
                f"reply:{key}",
                place,
                text(_public_report(worker, request, report), brief=not trusted),
            )
        if trusted and place != direct:
            receipt = prompts.say("replies.doctor_by_dm", request.language)
            outbox.post_after(session, f"doctor:{key}", place, receipt, mention=request.asker)


def _public_report(worker: Worker, request: Request, report: Report) -> Report:
    """Give the report without details, and without the repos that this place may not hear of."""
    asker, repos = request.asker, worker.config.repos.items()
    hidden = [name for name, repo in repos if not may_mention(worker.config, asker, repo)]
    shown = [check for check in report.checks if check.name.partition(": ")[0] not in hidden]
    return Report(checks=shown).without_details()
