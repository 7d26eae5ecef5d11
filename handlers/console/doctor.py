"""The doctor's page. It examines only when asked, because its call to the engine costs a little."""

import asyncio

from aiohttp import web

from bot.app.doctor import Report
from bot.domain.request import Asker, Language, Request
from bot.runtime.worker import Worker
from bot.understanding import Kind, Understood
from handlers.chat.doctor import make_report
from handlers.console.language import language_of
from handlers.console.session import asker_of, page, worker_of

EVERYTHING = Understood(kind=Kind.DOCTOR, language="en", text="", title="")


async def show(request: web.Request) -> web.Response:
    operator = worker_of(request).rights.is_operator(asker_of(request))
    return page(request, "doctor.html", report=None, operator=operator)


class Doctor:
    def __init__(self) -> None:
        self._turn = asyncio.Lock()
        self._under_way: dict[tuple[Asker, Language], asyncio.Task[Report]] = {}

    async def examine(self, request: web.Request) -> web.Response:
        """A second click waits for the report of the first."""
        worker, asker = worker_of(request), asker_of(request)
        if (key := (asker, language_of(request))) not in self._under_way:
            self._under_way[key] = asyncio.create_task(self._report(worker, *key))
            self._under_way[key].add_done_callback(lambda _: self._under_way.pop(key))
        report, operator = await asyncio.shield(self._under_way[key]), worker.rights.is_operator(asker)
        shown = report if operator else report.without_details()
        return page(request, "doctor.html", report=shown, operator=operator, address=request.path)

    async def _report(self, worker: Worker, asker: Asker, language: Language) -> Report:
        async with self._turn:
            return await make_report(worker, Request(asker=asker, text="", language=language), EVERYTHING)
