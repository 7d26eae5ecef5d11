"""What the doctor finds."""

from collections.abc import Awaitable
from typing import Literal

from pydantic import BaseModel, computed_field

from bot.config.logs import redact
from bot.domain.problems import Stop
from bot.forges import ForgeError
from bot.runtime.probes import Caution


class DoctorCheck(BaseModel):
    status: Literal["ok", "warn", "fail"]
    required: Literal["req", "opt"] = "req"
    name: str
    detail: str = ""


class Report(BaseModel):
    checks: list[DoctorCheck]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ready(self) -> bool:
        return not any(check.status == "fail" and check.required == "req" for check in self.checks)

    def without_details(self) -> "Report":
        return Report(checks=[check.model_copy(update={"detail": ""}) for check in self.checks])


async def run_check(language: str, name: str, probe: Awaitable[str], *, required: bool = True) -> DoctorCheck:
    try:
        return DoctorCheck(status="ok", required="req" if required else "opt", name=name, detail=await probe)
    except ForgeError as error:
        stop = Stop("forge_failed", detail=str(error))
    except Stop as error:
        stop = error
    detail = redact(stop.problem.text(language))
    if required and not isinstance(stop, Caution):
        return DoctorCheck(status="fail", name=name, detail=detail)
    return DoctorCheck(status="warn", required="opt", name=name, detail=detail)
