"""A task's contract, from the bot's own records."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from bot.change.contract.files import Contract, Ending, Json, State
from bot.change.contract.ledger import Attempt, Ledger
from bot.change.contract.terms import Terms, all_of
from bot.config import Config
from bot.domain.kinds import TaskKind
from bot.domain.plan import Criterion, Plan, Subtask
from bot.store.budget import task_cost
from bot.store.progress import describe, events_of, stage_of
from bot.store.report import repo_of, result_text
from bot.store.tables import CallRecord, Run, Task, Wait, Work
from bot.store.tasks import OPEN, instructions_of, runs_of

UNCHANGED = Criterion(text="The repo is left as it was.", check='test -z "$(git status --porcelain)"')


def ledger_of(session: Session, task_id: int) -> Ledger:
    return Ledger.model_validate(session.get_one(Work, task_id).contract or {})


def keep_ledger(session: Session, task_id: int, ledger: Ledger) -> None:
    session.get_one(Work, task_id).contract = ledger.model_dump(mode="json")


def standing_ledger(session: Session, run: Run) -> Ledger:
    return ledger_of(session, run.task_id).standing({each.id for each in instructions_of(session, run)})


def terms_of(plan: Plan) -> Terms:
    """Turn a plan into terms.

    A planner's `check` may be the name of a test, so only its subtasks' commands count.
    """
    return Terms(
        goal=plan.goal,
        criteria=[Criterion(text=each.text) for each in plan.acceptance],
        subtasks=plan.subtasks,
        constraints=list(filter(None, [plan.design, plan.test_strategy])),
        non_goals=plan.out_of_scope,
    )


def contract_of(session: Session, config: Config, task: Task, gates: list[str] | None = None) -> Contract:
    """Build any task's contract. A task with no subtasks is shown as one, checked by the gates."""
    runs, repo = runs_of(session, task.id), repo_of(task, config)
    run = next((each for each in runs if each.state in OPEN), runs[-1])
    judged = next((each.verification for each in reversed(runs) if each.verification), None)
    gates = gates or ([each.command for each in judged.gates] if judged else repo.gates if repo else [])
    ledger = standing_ledger(session, run)
    terms = ledger.given or (terms_of(task.plan) if task.plan else Terms(goal="", criteria=[], subtasks=[]))
    if not terms.subtasks:
        terms = _as_one_subtask(task, terms, gates)
        ledger.attempts = [one for each in runs if (one := _as_attempt(each, terms.subtasks[0]))]
    stage, current = stage_of(session, run.id), ledger.next_of(terms.subtasks)
    problem = run.result and run.result.problem
    state = State(
        state=run.outcome or run.state,
        task=task.name,
        iteration=len(ledger.attempts),
        subtask=current.id if current else None,
        stage=describe(stage, "en") if stage else "",
        cost_usd=task_cost(session, task.id),
        missing=problem.facts["missing"]["en"] if problem and problem.code == "contract.spec_gap" else [],
    )
    waits = session.scalars(select(Wait).join(Run).where(Run.task_id == task.id))
    told = ("kind", "subject", "answer", "answered_by", "answered_at")
    return Contract(
        terms=terms,
        config=config,
        ledger=ledger,
        state=state,
        repo=task.repo,
        base=task.base,
        gates=gates,
        protected=repo.protected if repo else [],
        read_only=task.kind == TaskKind.INSPECT,
        endings=[ending for each in runs if (ending := _ending(session, each))],
        approvals={wait.id: {name: getattr(wait, name) for name in told} for wait in waits},
        trace=_trace(session, runs),
    )


def _as_one_subtask(task: Task, terms: Terms, gates: list[str]) -> Terms:
    reads = task.kind == TaskKind.INSPECT
    criteria = [UNCHANGED] if reads else terms.criteria or [Criterion(text=task.title)]
    whole = Subtask(
        id="S1",
        title=task.title,
        criterion_ref=list(range(1, len(criteria) + 1)),
        verify=UNCHANGED.check if reads else all_of(gates),
    )
    return terms.model_copy(
        update={"goal": terms.goal or task.title, "criteria": criteria, "subtasks": [whole]}
    )


def _as_attempt(run: Run, whole: Subtask) -> Attempt | None:
    if not (run.ended_at and run.verification and (gates := run.verification.gates)):
        return None
    red = run.verification.red
    return Attempt(
        id=whole.id,
        command=all_of([each.command for each in gates]),
        run=run.id,
        ask=0,
        commit=run.verification.commit,
        # A hollow gate is red although it exited with 0.
        status=(1 if red[0].hollow else red[0].status) if red else 0,
        output="\n".join(each.output for each in gates),
        seconds=sum(each.seconds for each in gates),
        at=run.ended_at,
    )


def _ending(session: Session, run: Run) -> Ending | None:
    if not (run.result and run.ended_at):
        return None
    delivery = run.result.delivery
    return Ending(
        outcome=run.result.outcome,
        task=run.task.name,
        run=run.id,
        at=run.ended_at,
        commit=delivery.commit if delivery else None,
        pr_url=delivery.pr_url if delivery else None,
        message=result_text(session, run),
    )


def _trace(session: Session, runs: Sequence[Run]) -> list[Json]:
    rows: list[Json] = []
    for run in runs:
        rows += [
            {"run": run.id, "kind": each.kind, "at": each.at, "facts": each.facts}
            for each in events_of(session, run.id)
        ]
        rows += [
            {"run": run.id, "kind": "call", "name": each.name, "role": each.role, "usd": each.usd}
            for each in session.scalars(
                select(CallRecord).where(CallRecord.run_id == run.id).order_by(CallRecord.id)
            )
        ]
    return rows
