"""The checks of Octo beyond the login: its address, its threads, and whom the bot can reach."""

from collections.abc import Awaitable

from bot.app.doctor.report import DoctorCheck, run_check
from bot.config import Config
from bot.domain.access import Rights
from bot.domain.chat import Channel, Identity
from bot.octo import OctoClient, OctoError
from bot.runtime.probes import Caution


async def examine_octo(octo: OctoClient, config: Config, me: Identity, language: str) -> list[DoctorCheck]:
    probes = {
        "octo address": _address(octo),
        "octo threads": _threads(octo),
        "octo approvers": _approvers(octo, config, me),
        "octo groups and targets": _places(octo, config),
    }
    return [await run_check(language, name, _answered(probe)) for name, probe in probes.items()]


async def _answered(probe: Awaitable[str]) -> str:
    try:
        return await probe
    except OctoError as error:
        raise Caution("reach.unchecked", detail=str(error)) from None


async def _address(octo: OctoClient) -> str:
    if better := await octo.better_url():
        raise Caution("reach.slow_url", url=better)
    return "answers"


async def _threads(octo: OctoClient) -> str:
    if not (on := await octo.has_threads()):
        raise Caution("reach.threads_unknown" if on is None else "reach.threads_off")
    return "on"


async def _approvers(octo: OctoClient, config: Config, me: Identity) -> str:
    rights = Rights(config, me.owner)
    uids = dict.fromkeys(uid for repo in (None, *config.repos.values()) for uid in rights.approvers(repo))
    if unreached := [uid for uid in uids if not await _reaches(octo, f"dm:{uid}")]:
        raise Caution("reach.approvers_unreached", uids=unreached, bot_uid=me.uid, name=me.name)
    return ", ".join(uids)


async def _places(octo: OctoClient, config: Config) -> str:
    audiences = [config.access, *(repo.access for repo in config.repos.values())]
    groups = [f"thread:{group}" for audience in audiences if audience for group in audience.groups]
    targets = dict.fromkeys([*groups, *config.notify.targets])
    if unreached := [target for target in targets if not await _reaches(octo, target)]:
        raise Caution("reach.places_unreached", targets=unreached)
    return f"{len(targets)} reached"


async def _reaches(octo: OctoClient, target: str) -> bool:
    try:
        return await octo.can_post(Channel.from_target(target))
    except ValueError:
        return False
