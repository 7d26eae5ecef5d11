"""Plain words about loops: "make a loop that …", and "approve" or "reject" at a review node."""

import re

from bot.features.loops.operations import Actor, Refusal, execute
from bot.features.loops.versions import may_create
from bot.forges import sanitize
from bot.store.tables import NO_REPO, Run, Wait
from bot.store.tasks import open_task
from bot.understanding import understand
from handlers.chat.turn import Reply, Turn

# "Add a loop" and "write a loop" are left to code.
MAKE_A_LOOP = re.compile(
    r"(?:(?:please|pls|can you|could you),? )*(?:make|create|build|author|draft|set up) "
    r"(?:me |us )?a (?:new )?loop(?: (?:that|which|to|for|called|named)\b|:)"
    r"|(?:请|帮我|帮忙|给我)*(?:做|建|创建|新建)一?个 ?(?:loop\b|(?:循环|流程)[，,：:])",
    re.IGNORECASE | re.ASCII,
)
MAX_COMMENT = 10_000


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
        raise Reply("looping.may_not_create", webhook=turn.asker.via == "webhook")
    title = sanitize(read.title)
    task = open_task(
        turn.session, turn.request, kind="author", repo=NO_REPO, title=title, change_type="", own_repo=None
    )
    turn.queue(task, "request", read.text)
    return True


def decide_review(turn: Turn, run: Run, wait: Wait, decision: str, comment: str) -> None:
    actor = Actor(turn.asker, person=turn.asker.via != "webhook", language=turn.request.language)
    payload = {"run": run.task.name, "step": int(wait.subject), "decision": decision}
    try:
        execute(turn.worker, turn.session, actor, "review", payload | {"comment": comment[:MAX_COMMENT]})
    except Refusal:
        raise Reply("not_an_approver", task=run.task) from None
    if turn.terminal and run.worker == turn.worker.name:
        turn.run = run
    turn.reply(f"looping.{decision}", task=run.task, by=turn.asker.name)
