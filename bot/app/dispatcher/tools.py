"""The dispatcher's tools."""

import functools
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field, create_model

from bot.app.command import AboutTask, Input
from bot.app.operations import operations_for
from bot.runtime.dispatcher_call import Tool
from bot.runtime.operation import Caller

# The flag that says that a message answers the bot's open question.
CONTINUES = "answers_question"


class ReplyText(Input, str_strip_whitespace=True):
    words: str = Field(min_length=1, description="Short, and in the person's language.")


class Offer(AboutTask):
    command: Literal["merge", "merge_when_green", "approve", "reject", "accept", "cancel", "retry", "doctor"]


OWN_TOOLS = {
    "answer": Tool(
        "Reply from what you are shown, and do nothing. Also for thanks and small talk, and for what you "
        "can't do: then say so, with the nearest thing that you can.",
        ReplyText,
    ),
    "ask": Tool("Ask one question, if you can't tell what the person wants done.", ReplyText),
    "offer": Tool(
        "For what only a person may decide. This does nothing, and tells them the command that does it.",
        Offer,
    ),
}


@functools.cache
def tools(*, has_question: bool = False) -> Mapping[str, Tool]:
    """List the operations that name the dispatcher as a caller, and its own tools."""
    listed = {}
    for name, operation in operations_for(Caller.DISPATCHER).items():
        takes = operation.input
        if has_question and "text" in takes.model_fields:
            about = "True if the message answers your open question, so that it adds to that request."
            flag: dict[str, Any] = {CONTINUES: (bool, Field(False, description=about))}
            takes = create_model(takes.__name__, __base__=takes, **flag)
        listed[name] = Tool(operation.about, takes)
    return listed | OWN_TOOLS
