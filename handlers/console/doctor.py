"""The doctor's page. It examines only when asked, because its call to the engine costs a little."""

import asyncio

from aiohttp import web

from bot.domain.request import Request
from bot.understanding import Kind, Understood
from handlers.chat.doctor import make_report
from handlers.console.session import asker_of, page, worker_of

EVERYTHING = Understood(kind=Kind.DOCTOR, language="en", text="", title="")


async def show(request: web.Request) -> web.Response:
    operator = worker_of(request).rights.is_operator(asker_of(request))
    return page(request, "doctor.html", report=None, operator=operator)


class Doctor:
    def __init__(self) -> None:
        self._turn = asyncio.Lock()

    async def examine(self, request: web.Request) -> web.Response:
        worker, asker = worker_of(request), asker_of(request)
        async with self._turn:
            report = await make_report(worker, Request(asker=asker, text=""), EVERYTHING)
        operator = worker.rights.is_operator(asker)
        shown = report if operator else report.without_details()
        return page(request, "doctor.html", report=shown, operator=operator)
