"""The pages' one way to the data: the table of operations, with the rights of whoever is signed in."""

from typing import Any, TypeVar

from aiohttp import web
from pydantic import BaseModel

from bot.app.operations import execute
from bot.runtime.operation import Actor, Caller, Refusal
from handlers.console.language import language_of
from handlers.console.session import asker_of, worker_of

M = TypeVar("M", bound=BaseModel)
STATUSES = {"not_found": 404, "forbidden": 403, "invalid": 400, "too_large": 413}


def read(request: web.Request, answer: type[M], name: str, /, **payload: Any) -> M:
    """Run an operation that only reads. What it refuses to show is a page that doesn't exist."""
    worker = worker_of(request)
    try:
        with worker.db.read() as session:
            return answer.model_validate(execute(worker, session, _actor(request), name, payload))
    except Refusal:
        raise web.HTTPNotFound from None


def write(request: web.Request, answer: type[M], name: str, given: BaseModel) -> M:
    """Run an operation that changes something, and give its answer as a model."""
    return answer.model_validate(perform(request, name, given))


def perform(request: web.Request, name: str, payload: Any) -> dict[str, Any]:
    """Run any operation, and give its answer as JSON. Raises its `Refusal`."""
    worker = worker_of(request)
    with worker.db.write() as session:
        return execute(worker, session, _actor(request), name, payload)


def status_of(refusal: Refusal) -> int:
    return STATUSES.get(refusal.code, 409)


def _actor(request: web.Request) -> Actor:
    return Actor(asker_of(request), person=True, language=language_of(request), caller=Caller.CONSOLE)
