"""A task's runs, each with its result and all that the bot and people did during it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from pydantic import BaseModel
from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import defer

import prompts
from bot.app.context import CommandContext
from bot.app.views.evidence import EvidenceView, GateView, evidence_of, gates_of
from bot.app.views.rows import UNTESTED
from bot.domain.kinds import Cause, ResultShape, WaitKind
from bot.runtime.feature import feature_of
from bot.store import budget
from bot.store.names import name_of
from bot.store.progress import describe, events_of, remarks
from bot.store.report import facts_of
from bot.store.tables import Event, Instruction, Outgoing, Progress, Run, Wait
from bot.store.waits import APPROVED

# Of the engine's tool calls in one stage.
MAX_TOOLS = 50
MAX_QUOTE = 4000
# The runs that a person starts. The bot opens the others in the requester's name.
ASKED_FOR = (Cause.REQUEST, Cause.FOLLOW_UP, Cause.RETRY, Cause.MERGE)
# These are repeated with new figures, and only the last one is shown.
REPEATED = ("coding", "queued")


class TimelineEntry(BaseModel):
    at: float
    text: str
    # What someone wrote, with the ids of their pictures.
    quote: str = ""
    pictures: list[int] = []
    by_person: bool = False
    tools: list[str] = []


class RequestView(BaseModel):
    by: str
    text: str
    pictures: list[int]


class RunHistory(BaseModel):
    id: int
    cause: str
    by: str  # empty if the bot started it
    round: int  # of rework, or 0
    created_at: float
    status: str
    ended: bool
    usd: float | None
    seconds: float
    problems: list[str]
    summary: str
    report: str
    remarks: list[str]
    evidence: EvidenceView | None
    e2e: list[GateView]
    moments: list[TimelineEntry]


class TaskHistory:
    def __init__(self, context: CommandContext, runs: Sequence[Run]) -> None:
        self.context, self.session, self.runs = context, context.session, runs
        self.language = context.request.language
        given = select(Instruction).where(Instruction.task_id == runs[0].task_id).order_by(Instruction.id)
        self.instructions = self.session.scalars(given.options(defer(Instruction.context))).all()

    def asks(self) -> list[RequestView]:
        """List the request, and what was added to it and still holds."""
        asks = [each for each in self.instructions if each.source == "request"]
        requests = [each.request for each in asks if each.progress != Progress.WITHDRAWN]
        return [RequestView(by=each.asker.name, text=each.text, pictures=each.pictures) for each in requests]

    def of_runs(self) -> list[RunHistory]:
        answers = self._forge_answers()
        return [self._of_run(run, answers[run.id]) for run in self.runs]

    def _of_run(self, run: Run, answers: list[TimelineEntry]) -> RunHistory:
        result, language = run.result, self.language
        problems = [*filter(None, [result.problem]), *result.gaps] if result else []
        moments = [*self._instructions(run), *self._stages(run), *self._waits(run), *answers]
        reworks = [each.id for each in self.runs if each.cause == Cause.REWORK]
        return RunHistory(
            id=run.id,
            cause=run.cause,
            by=run.request.asker.name if run.cause in ASKED_FOR else "",
            round=reworks.index(run.id) + 1 if run.id in reworks else 0,
            created_at=run.created_at,
            status=UNTESTED if result and result.shape == ResultShape.UNTESTED else run.outcome or run.state,
            ended=result is not None,
            usd=budget.shown_run_cost(self.session, run.id),
            seconds=run.active_seconds,
            problems=[each.text(language) for each in problems],
            summary=(result.summary or ("" if problems else self._as_told(run))) if result else "",
            report=result.report if result else "",
            remarks=[each.text(language) for each in remarks(self.session, run.id)],
            evidence=evidence_of(run.verification, language) if run.verification else None,
            e2e=gates_of(result.e2e) if result else [],
            moments=sorted(moments, key=lambda moment: moment.at),
        )

    def _as_told(self, run: Run) -> str:
        """Give the chat message for a result that has no summary of its own."""
        assert run.result
        facts = facts_of(self.session, run) | {"who": "", "remarks": []}
        return prompts.say(f"results.{run.result.shape}", self.language, **facts)

    def _stages(self, run: Run) -> list[TimelineEntry]:
        stages: list[tuple[Event, list[Event]]] = []
        for event in events_of(self.session, run.id):
            if stages and event.kind == "tool":
                stages[-1][1].append(event)
            elif stages and event.kind == stages[-1][0].kind and event.kind in REPEATED:
                stages[-1] = (Event(at=stages[-1][0].at, kind=event.kind, facts=event.facts), stages[-1][1])
            else:
                stages.append((event, []))
        return [
            TimelineEntry(
                at=event.at,
                text=self._describe(run, event),
                tools=[describe(each, self.language) for each in tools[-MAX_TOOLS:]],
            )
            for event, tools in stages
        ]

    def _describe(self, run: Run, event: Event) -> str:
        problem = run.result.problem if run.result and event.kind == "ended" else None
        # These say who stopped it, and why.
        if problem and problem.code in ("cancelled", "rejected"):
            return problem.text(self.language)
        if run.result and run.result.shape == ResultShape.UNTESTED and event.kind == "ended":
            return self.context.text("timeline.untested")
        return describe(event, self.language)

    def _instructions(self, run: Run) -> Iterator[TimelineEntry]:
        for each in (each for each in self.instructions if each.run_id == run.id):
            request = each.request
            opens = request.sent_at == run.request.sent_at and request.asker == run.request.asker
            name = "steer" if each.source == "request" and not opens else each.source
            quote = request.text.partition("\nAnswer: ")[2] if each.source == "answer" else request.text
            yield TimelineEntry(
                # Octo's clock is not ours.
                at=run.created_at if opens else max(request.sent_at, run.created_at),
                text=self.context.text(f"timeline.{name}", by=request.asker.name),
                quote=_shortened(quote),
                pictures=request.pictures,
                by_person=each.source not in ("ci", "conflict"),
            )

    def _waits(self, run: Run) -> Iterator[TimelineEntry]:
        """List questions and decisions. An answer, or the reason for redrafting a plan, is an instruction."""
        for wait in self.session.scalars(select(Wait).where(Wait.run_id == run.id).order_by(Wait.id)):
            is_plan = wait.kind in (WaitKind.PLAN, WaitKind.PLAN_FIRST)
            if wait.kind == WaitKind.QUESTION:
                yield TimelineEntry(
                    at=wait.began_at, text=self.context.text("timeline.question"), quote=wait.subject
                )
            if wait.answer == APPROVED or (wait.answer == "rejected" and not is_plan):
                name = "plan_approved" if is_plan else wait.answer
            elif wait.kind == WaitKind.HOLD and wait.answered_by:
                name = "released"
            else:
                continue
            by = name_of(self.session, self.context.worker.roster, wait.answered_by or "")
            text = self.context.text(f"timeline.{name}", by=by, revision=wait.subject)
            quote = _shortened(feature_of(run.task).comment_on(self.session, run.task, wait))
            yield TimelineEntry(at=wait.answered_at or wait.began_at, text=text, quote=quote, by_person=True)

    def _forge_answers(self) -> defaultdict[int, list[TimelineEntry]]:
        """Group the answers to commands that start no run, such as `accept`, by the run before each."""
        answers = defaultdict[int, list[TimelineEntry]](list)
        for message in self.session.scalars(select(Outgoing).where(*forge_answers(self.runs[0].task_id))):
            run = next((each for each in reversed(self.runs) if each.created_at <= message.created_at), None)
            answers[(run or self.runs[0]).id].append(TimelineEntry(at=message.created_at, text=message.text))
        return answers


def _shortened(quote: str) -> str:
    return quote if len(quote) <= MAX_QUOTE else f"{quote[:MAX_QUOTE]}…"


def forge_answers(task_id: int) -> list[ColumnElement[bool]]:
    return [Outgoing.task_id == task_id, Outgoing.key.concat("").startswith("action:")]
