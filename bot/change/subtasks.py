"""Working through a plan's subtasks, each in a conversation of its own."""

from typing import Literal

from bot.change.coding import call_coder, coder_answer
from bot.change.contract.ledger import key_of
from bot.change.contract.records import keep_ledger, ledger_of
from bot.change.contract.terms import MAX_REPAIRS
from bot.change.evidence import attempt, gap_of, latest_ask, ledger_now, record, shown
from bot.change.holes import stop_on_hole
from bot.config.logs import redact
from bot.domain.plan import Subtask
from bot.runtime.active import ActiveRun
from bot.runtime.agent import coder_pushes
from bot.store.tables import Instruction, Progress, Work


async def advance(run: ActiveRun) -> Literal["more", "over", "replan"]:
    """Have the coder work on the next subtask, and then run that subtask's check."""
    subtasks, ledger, ask = run.plan.subtasks, ledger_now(run), latest_ask(run)
    subtask = ledger.next_of(subtasks)
    if not subtask or coder_pushes(run.config):
        return "over"
    asks, tries = run.pending(), ledger.tries(subtask, run.id, ask)
    if not all(each.planned for each in asks):
        return "replan"
    if tries > MAX_REPAIRS:
        return "over"
    left, failed = len(ledger.unfinished(subtasks)), ledger.latest(subtask)
    _begin(run, subtask)
    if tries:
        run.note("contract.repairing", id=shown(subtask.id), number=tries, of=MAX_REPAIRS)
    else:
        run.note(
            "contract.subtask", title=shown(subtask.title), number=len(subtasks) - left + 1, of=len(subtasks)
        )
    name = f"subtask-{key_of(subtask)}-{ask}-{tries}"
    await call_coder(run, name, [gap_of(subtask, failed)] if failed else [], subtask)
    if (answer := coder_answer(run)).decision == "hole":
        await stop_on_hole(run, answer.hole)
    made = await attempt(run, subtask, "work")
    made.summary = redact(answer.summary)
    with run.write() as session:
        record(session, run, made)
        # What was asked stays open until no further subtask will be taken up.
        all_passed = made.passed and left == 1
        out_of_repairs = not made.passed and tries == MAX_REPAIRS
        if all_passed or out_of_repairs:
            for each in asks:
                session.get_one(Instruction, each.id).progress = Progress.DONE
    return "more"


def _begin(run: ActiveRun, subtask: Subtask) -> None:
    with run.write() as session:
        ledger = ledger_of(session, run.task.id)
        if ledger.conversation != key_of(subtask):
            ledger.conversation, session.get_one(Work, run.task.id).session = key_of(subtask), None
            keep_ledger(session, run.task.id, ledger)
