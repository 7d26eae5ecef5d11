"""A contract as files."""

import json
import re
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel

import prompts
from bot.change.contract.ledger import Attempt, Ledger
from bot.change.contract.terms import MAX_REPAIRS, Terms
from bot.config import Config
from bot.domain.outcome import Outcome
from bot.domain.plan import Subtask
from bot.domain.secrets import PLACEHOLDER, TOKENS

SCRIPTS = ("verify-fast", "verify-full", "verify-safety", "judge-rubric", "extract-trace-metrics")
FOLDERS = (
    *(f"EVALS/{name}" for name in ("dataset", "rubrics", "regressions", "traces")),
    *(f".loop/{name}" for name in ("checkpoints", "artifacts", "approvals", "memory")),
)
STATE, TERMINAL_STATE = ".loop/state.json", ".loop/terminal_state.json"
CHECKS, EXPORT = ".loop/checks.json", ".loop/export.json"
Json = dict[str, Any]


class State(BaseModel, extra="forbid"):
    state: str = "ready"  # or queued, running, waiting, or an outcome
    task: str | None = None
    iteration: int = 0
    subtask: str | None = None
    stage: str = ""
    cost_usd: float | None = 0
    missing: list[str] = []


class Ending(BaseModel):
    outcome: Outcome
    task: str
    run: int
    at: float
    commit: str | None
    pr_url: str | None
    message: str


class Contract(BaseModel):
    terms: Terms
    config: Config
    ledger: Ledger = Ledger()
    state: State = State()
    repo: str = ""
    base: str | None = None
    gates: list[str] = []
    protected: list[str] = []
    read_only: bool = False
    exported: bool = False  # its commands may be a model's, and its scripts run outside the sandbox
    endings: list[Ending] = []
    approvals: dict[int, Json] = {}
    trace: list[Json] = []


def render(contract: Contract) -> dict[str, str]:
    return scaffold(contract) | records(contract) | {"RUNLOG.md": "\n".join(["# Run log\n", *log(contract)])}


def scaffold(contract: Contract) -> dict[str, str]:
    """The files that a person may go on to edit."""
    terms = contract.terms
    numbered = list(enumerate(terms.criteria, 1))
    facts = {
        **dict(contract),
        "outcomes": [each.value for each in Outcome],
        "repairs": MAX_REPAIRS,
        "criteria": [criterion_item(number, each.text, terms.check_of(number)) for number, each in numbered],
        "tokens": TOKENS,
        "placeholder": PLACEHOLDER.pattern,
    }
    texts = ("AGENTS.md", "SPEC.md", "WORKFLOW.md", *(f"scripts/{name}" for name in SCRIPTS))
    return {name: prompts.render(f"contract/{name}", **facts) for name in texts} | {
        "TASKS.json": as_json({"tasks": [task_row(each, contract.ledger) for each in terms.subtasks]}),
        "RUNLOG.md": "# Run log\n",
        "EVALS/rubrics/default.json": as_json({"evidence": 3, "first_attempt": 1, "no_regression": 1}),
        ".loop/manifest.yaml": prompts.render("contract/manifest.yaml", **facts),
    }


def records(contract: Contract) -> dict[str, str]:
    """The files that follow from the run alone."""
    terms, task, attempts = contract.terms, contract.state.task, contract.ledger.attempts
    cases = [each.model_dump(include={"id", "criterion_ref", "verify"}) for each in terms.checks]
    files = {
        STATE: as_json(contract.state.model_dump()),
        CHECKS: as_json(contract.model_dump(include={"gates", "protected", "base"})),
        "EVALS/dataset/checks.jsonl": _lines(cases),
    }
    if contract.trace:
        files[f"EVALS/traces/{task}.jsonl"] = _lines(contract.trace)
    for number, each in enumerate(attempts, 1):
        files[f".loop/artifacts/{task}-{number}.log"] = f"$ {each.command}\n{each.output}"
        evidence = as_json({"subtask": each.id, **evidence_of(each)})
        if each.passed:
            files[f".loop/checkpoints/{task}-{number}.json"] = evidence
        elif any(one.passed and one.command == each.command for one in attempts[:number]):
            files[f"EVALS/regressions/{task}-{number}.json"] = evidence
    for number, approval in contract.approvals.items():
        files[f".loop/approvals/{task}-{number}.json"] = as_json(approval)
    if said := [f"- {each.id}: {one_line(each.summary)}\n" for each in attempts if each.summary]:
        files[f".loop/memory/{task}.md"] = "".join(["# What the coder said of its work\n\n", *said])
    if contract.endings and contract.state.state == (last := contract.endings[-1]).outcome:
        files[TERMINAL_STATE] = as_json(last.model_dump(mode="json") | {"at": _stamp(last.at)})
    return files


def log(contract: Contract) -> list[str]:
    """Give the log's entries, oldest first, so that a later log only adds to an earlier one.

    No two entries have the same first line.
    """
    entries: list[tuple[float, str, list[str]]] = []
    for critique in contract.ledger.critiques:
        found = [f"Objection: {each}" for each in critique.objections] or ["No objection."]
        entries.append((critique.at, f"Iteration 0: critique of {critique.name}", found + critique.notes))
    for number, each in enumerate(contract.ledger.attempts, 1):
        ended = "ran out of time" if each.status is None else f"exit status {each.status}"
        title = f"Iteration {number}: {each.id} {'passed' if each.passed else 'failed'} ({each.kind})"
        entries.append((each.at, title, [f"{_code(each.command)} on {each.commit}: {ended}", each.summary]))
    entries += [(one.at, f"Run {one.run} ended: {one.outcome}", [one.message]) for one in contract.endings]
    return [
        f"## {one_line(title)} · {contract.state.task} · {_stamp(at)}\n\n"
        + "".join(f"- {one_line(line)}\n" for line in lines if line)
        for at, title, lines in sorted(entries, key=lambda entry: entry[0])
    ]


def task_row(subtask: Subtask, ledger: Ledger) -> Json:
    latest = ledger.latest(subtask)
    return subtask.model_dump() | {
        "status": ledger.status(subtask),
        "attempts": sum(each.kind == "work" for each in ledger.attempts_at(subtask)),
        "evidence": evidence_of(latest) if latest else None,
    }


def criterion_item(number: int, text: str, command: str) -> str:
    check = "see TASKS.json" if "\n" in command else _code(command) if command else "none yet"
    return f"{number}. {one_line(text)}\n{' ' * len(f'{number}. ')}Check: {check}"


def as_json(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


def one_line(text: str) -> str:
    return " ".join(text.split())


def _code(command: str) -> str:
    """Format a command as code. Every space is kept, since the command is read back and run."""
    ticks = "`" * (max(map(len, re.findall("`+", command)), default=0) + 1)
    return f"{ticks} {command} {ticks}" if "`" in command else f"`{command}`"


def evidence_of(attempt: Attempt) -> Json:
    shown = attempt.model_dump(include={"command", "commit", "status", "seconds"})
    return shown | {"passed": attempt.passed, "at": _stamp(attempt.at)}


def _lines(rows: list[Json]) -> str:
    return "".join(json.dumps(row) + "\n" for row in rows)


def _stamp(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="seconds")
