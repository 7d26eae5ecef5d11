"""Plain words about loops: "make a loop that …"."""

import re

from bot.domain.kinds import NO_REPO, Cause
from bot.domain.problems import Stop
from bot.features.loops.versions import may_create
from bot.forges import sanitize
from bot.store.tasks import open_task
from bot.understanding import understand
from handlers.chat.turn import Turn

# "Add a loop" and "write a loop" are left to code.
MAKE_A_LOOP = re.compile(
    r"(?:(?:please|pls|can you|could you),? )*(?:make|create|build|author|draft|set up) "
    r"(?:me |us )?a (?:new )?loop(?: (?:that|which|to|for|called|named)\b|:)"
    r"|(?:请|帮我|帮忙|给我)*(?:做|建|创建|新建)一?个 ?(?:loop\b|(?:循环|流程)[，,：:])",
    re.IGNORECASE | re.ASCII,
)


def ask_for_loop(turn: Turn) -> bool:
    """Whether the message asks for a new loop."""
    if not MAKE_A_LOOP.search(turn.request.text[:300]):
        return False
    read = understand(turn.request.text, [], bot_names=turn.bot_names)
    if not MAKE_A_LOOP.match(read.text):
        return False
    turn.request = turn.request.model_copy(update={"language": read.language})
    # Before any draft is paid for.
    if not may_create(turn.worker.rights, turn.asker):
        raise Stop("looping.may_not_create", webhook=turn.asker.via == "webhook")
    title = sanitize(read.title)
    task = open_task(
        turn.session, turn.request, kind="author", repo=NO_REPO, title=title, change_type="", own_repo=None
    )
    turn.queue(task, Cause.REQUEST, read.text)
    return True
