"""Defining a command: an operation that answers with a text for people."""

import re
import time
import uuid
from collections.abc import Callable
from typing import Annotated, Any, get_type_hints

from pydantic import BaseModel, BeforeValidator, Field
from sqlalchemy.orm import Session

from bot.app.context import CommandContext, Forbidden, NotFound
from bot.domain.problems import Stop
from bot.domain.request import Request
from bot.runtime.operation import PEOPLE, Actor, Caller, Operation, Receipt, Refusal, Right, Words
from bot.runtime.worker import Worker
from bot.store.names import remember_name

Function = Callable[[CommandContext, Any], str | BaseModel | None]
CODES: dict[type[Stop], str] = {Forbidden: "forbidden", NotFound: "not_found"}
TaskNumber = Annotated[
    int,
    Field(ge=0, lt=2**31),
    BeforeValidator(lambda given: re.sub(r"^[Tt]", "", given.strip()) if isinstance(given, str) else given),
]


class Input(BaseModel, extra="forbid"):
    """The base of a command's input, and the input of a command that takes none."""


class AboutTask(Input):
    task: TaskNumber | None = Field(None, description="A task, such as 42 for T42.")


def command(
    right: Right,
    words: Words | None = None,
    *,
    name: str | None = None,
    callers: frozenset[Caller] = PEOPLE,
    not_operator: str = Operation.not_operator,
    starts_run: bool = False,
) -> Callable[[Function], Operation]:
    """Make an operation of a function, from its name, its docstring and the type of its `given`.

    It answers with a text, or for a page with a model.
    """

    def define(function: Function) -> Operation:
        def perform(worker: Worker, session: Session, actor: Actor, given: BaseModel) -> Receipt:
            request = actor.request or Request(
                asker=actor.asker, text="", language=actor.language, sent_at=time.time()
            )
            key = actor.key or uuid.uuid4().hex
            context = CommandContext(
                worker, session, key, request, actor.quoted_id, actor.own_repo, caller=actor.caller
            )
            if right != "read":
                remember_name(session, actor.asker)
            try:
                answer = function(context, given)
            except Stop as stop:
                code, problem = CODES.get(type(stop), "conflict"), stop.problem
                raise Refusal(code, problem.text(actor.language), {"reason": problem.code}) from None
            if isinstance(answer, BaseModel):
                return answer.model_dump()
            return {"text": answer} | ({"runId": context.run.id} if context.run else {})

        about, takes = function.__doc__ or "", get_type_hints(function)["given"]
        return Operation(
            name or function.__name__,
            about,
            takes,
            right,
            perform,
            callers,
            words,
            starts_run=starts_run,
            not_operator=not_operator,
        )

    return define
