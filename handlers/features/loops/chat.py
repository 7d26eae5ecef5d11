"""`/loops …` in chat."""

import json
import re

import prompts
from bot.features.loops.operations import execute
from bot.features.loops.terminal import run_queued_here
from bot.octo.splitting import LIMIT
from bot.runtime.operation import Actor, Receipt, Refusal
from bot.store import outbox
from bot.understanding.prose import language_of, without_address
from handlers.chat.turn import Turn
from handlers.features.loops.authoring import ask_for_loop
from handlers.features.loops.replies import format_help, format_receipt
from handlers.features.loops.words import HELP, is_json_form, read_command

COMMAND = re.compile(r"[/／]loops(?:\s|\Z)", re.IGNORECASE)
FENCED = "```json\n{}\n```"
# A longer answer goes as a file, in one piece.
MAX_MESSAGE = LIMIT - len(FENCED)


def answer_loops(turn: Turn) -> bool:
    """Whether the message was such a command."""
    text = without_address(turn.request.text, turn.bot_names)
    if not (command_word := COMMAND.match(text)):
        return False
    words, asker = text[command_word.end() :], turn.asker
    language = language_of(words[:2000])
    prefix = (
        "octo-code loops" if turn.terminal else prompts.say("loops.prefix", "en", group=asker.in_shared_place)
    )
    # The webhook's sender can name any user.
    actor = Actor(
        asker,
        person=asker.via != "webhook",
        language=language,
        sent_at=None if turn.terminal else turn.request.sent_at,
        quoted_id=turn.quoted_id,
    )
    try:
        command = read_command(words)
        if command.name == HELP:
            turn.say(format_help(command.payload.get("operation"), language, prefix))
            return True
        receipt = execute(turn.worker, turn.session, actor, command.name, command.payload)
    except Refusal as refusal:
        receipt = refusal.as_json()
    turn.run = run_queued_here(turn.worker, turn.session, receipt)
    _send(turn, receipt, None if is_json_form(words) else format_receipt(receipt, language, prefix))
    return True


def _send(turn: Turn, receipt: Receipt, formatted: str | None) -> None:
    # Someone who may use a repo can ask about it in a group that may not.
    hidden = {receipt.get("repo"), *receipt.get("repos", [])} & (turn.repos.keys() - turn.repos_here.keys())
    place = f"dm:{turn.asker.uid}" if hidden else turn.asker.place
    # Escaped, so that no value can close the code block.
    text = formatted or json.dumps(receipt, ensure_ascii=False).replace("`", "\\u0060")
    file_name = None
    if len(text) > MAX_MESSAGE:
        file_name = f"{receipt.get('operation', 'refusal')}.{'md' if formatted else 'json'}"
    elif not formatted:
        text = FENCED.format(text)
    outbox.post(turn.session, f"reply:{turn.key}", place, text, file_name=file_name)


READERS = [answer_loops, ask_for_loop]
