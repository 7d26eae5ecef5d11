"""A contract's folder: writing one, reading one that a person has edited, and keeping it current."""

import contextlib
import difflib
import hashlib
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError, field_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from bot.change.contract import files
from bot.change.contract.files import (
    CHECKS,
    EXPORT,
    FOLDERS,
    SCRIPTS,
    STATE,
    TERMINAL_STATE,
    Contract,
    Json,
    State,
)
from bot.change.contract.ledger import Status
from bot.change.contract.spec import Spec
from bot.change.contract.terms import Terms, all_of, flaws
from bot.domain.outcome import Outcome
from bot.domain.plan import Subtask
from bot.domain.problems import Problem, Stop

MAX_BYTES = 2**20
MANIFEST = ".loop/manifest.yaml"
MANIFEST_KEYS = ("inputs", "outputs", "permissions", "approval_gates", "policies", "terminal_states")
LAST_STATE = ".loop/.state.last"  # as the bot wrote it, to tell when someone else has
REQUIRED = ("AGENTS.md", "WORKFLOW.md", MANIFEST)


class Row(Subtask):
    """A subtask as TASKS.json has it."""

    status: Status = "pending"
    attempts: int = Field(0, ge=0)
    evidence: Any = None

    @field_validator("criterion_ref", mode="before")
    @classmethod
    def _numbers(cls, value: Any) -> Any:
        """Read the numbers of criteria as people write them: "2", "SC-2" or "1, 3"."""
        if not isinstance(value, str) or re.search(r"\d\s*[-–.]\s*\d", value):
            return value
        numbers = [int(each) for each in re.findall(r"\d{1,9}", value)]
        return numbers[0] if len(numbers) == 1 else numbers or value

    @field_validator("status", mode="before")
    @classmethod
    def _status(cls, value: Any) -> Any:
        return re.sub(r"[ -]", "_", value.strip().lower()) if isinstance(value, str) else value

    @field_validator("depends_on", mode="before")
    @classmethod
    def _ids(cls, value: Any) -> Any:
        return (
            [each.strip() for each in value.split(",") if each.strip()] if isinstance(value, str) else value
        )


def write(folder: Path, texts: Mapping[str, str]) -> None:
    """Write the contract's files. A reader sees each file whole, old or new."""
    for name in FOLDERS:
        (folder / name).mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        path, data = folder / name, text.encode(errors="replace")
        if path.exists() and (name == TERMINAL_STATE or path.read_bytes() == data):
            continue
        path.parent.mkdir(exist_ok=True)
        (draft := path.with_name(f".{path.name}.new")).write_bytes(data)
        if name.startswith("scripts/"):
            draft.chmod(0o755)
        draft.replace(path)


def keep_current(folder: Path, contract: Contract) -> None:
    """Update the records, the log and each subtask's progress in a person's folder."""
    texts = files.records(contract)
    (folder / EXPORT).unlink(missing_ok=True)
    # One that is half edited is brought up to date at the next transition.
    with contextlib.suppress(Stop):
        _note_progress(folder, contract)
    with contextlib.suppress(Stop):
        texts[CHECKS] = files.as_json(read_checks(folder) | json.loads(texts[CHECKS]))
    last = folder / LAST_STATE
    if _is_live(folder) and not (last.exists() and last.read_bytes() == (folder / STATE).read_bytes()):
        _archive(folder, STATE)
    with (folder / "RUNLOG.md").open("a+", encoding="utf-8", errors="replace") as log:
        log.seek(0)
        seen = set(log.read().splitlines())
        log.writelines(f"\n{each}" for each in files.log(contract) if each.partition("\n")[0] not in seen)
    write(folder, texts | {LAST_STATE: texts[STATE]})


def _note_progress(folder: Path, contract: Contract) -> None:
    """Write each subtask's progress into its row.

    A row whose command has been edited is another subtask, of which the bot knows nothing.
    """
    known = {(each.id, each.verify): each for each in contract.terms.subtasks}
    ours = [files.evidence_of(each) for each in contract.ledger.attempts]
    document, rows = read_tasks(folder)
    theirs = False
    for row, written in zip(rows, read_terms(folder).subtasks, strict=False):
        if subtask := known.get((written.id, written.verify)):
            theirs |= bool(row.get("evidence") or row.get("attempts")) and row.get("evidence") not in ours
            progress = files.task_row(subtask, contract.ledger)
            row |= {name: progress[name] for name in ("status", "attempts", "evidence")}
    if theirs:
        _archive(folder, "TASKS.json")
    write(folder, {"TASKS.json": files.as_json(document)})


def _archive(folder: Path, name: str) -> None:
    data = (folder / name).read_bytes()
    (place := folder / ".loop/checkpoints").mkdir(parents=True, exist_ok=True)
    (place / f"own-{hashlib.sha256(data).hexdigest()[:12]}-{Path(name).name}").write_bytes(data)


def read_terms(folder: Path) -> Terms:
    """Read a folder's terms. A subtask with no command of its own has that of its criterion."""
    terms = Spec.of(read_text(folder, "SPEC.md")).terms
    commands = {number: each.check for number, each in enumerate(terms.criteria, 1)}
    for row in _rows(folder):
        row.verify = row.verify or all_of([commands.get(number, "") for number in row.criteria])
        terms.subtasks.append(Subtask.model_validate(row.model_dump()))
    return terms


def faults(folder: Path) -> list[Problem]:
    """List all that keeps a folder from being a valid contract."""
    try:
        found = flaws(read_terms(folder))
        found += [
            Problem(code="contract.no_evidence", facts={"id": row.id})
            for row in _rows(folder)
            if row.status == "done" and not _shows_success(row.evidence)
        ]
        for path in (folder / "scripts" / name for name in SCRIPTS):
            if not (read_text(folder, f"scripts/{path.name}").strip() and os.access(path, os.X_OK)):
                found.append(Problem(code="contract.not_executable", facts={"path": str(path)}))
        texts = {name: read_text(folder, name) for name in REQUIRED}
        if not (folder / "RUNLOG.md").exists():
            raise Stop("contract.no_file", path=str(folder / "RUNLOG.md"))
        read_json(folder, STATE)
        manifest = YAML(typ="safe").load(texts[MANIFEST])
    except Stop as stop:
        return [stop.problem]
    except YAMLError as error:
        return [_unreadable(MANIFEST, files.one_line(str(error))).problem]
    lacking = {
        "WORKFLOW.md": [each.value for each in Outcome if each not in texts["WORKFLOW.md"]],
        MANIFEST: [key for key in MANIFEST_KEYS if not (isinstance(manifest, dict) and key in manifest)],
    }
    return found + [
        Problem(code="contract.lacks", facts={"name": name, "words": words})
        for name, words in lacking.items()
        if words
    ]


def note_gaps(folder: Path, gaps: list[Problem]) -> None:
    """Write the gaps to state.json, unless a run or a person's own loop has written there."""
    if _is_live(folder):
        return
    state = State(state=Outcome.SPEC_GAP, missing=[each.text() for each in gaps]) if gaps else State()
    write(folder, {STATE: files.as_json(state.model_dump())})


def _is_live(folder: Path) -> bool:
    if not (folder / STATE).exists():
        return False
    try:
        old = State.model_validate(read_json(folder, STATE))
    except (ValidationError, Stop):
        return True
    return old not in (State(), State(state=Outcome.SPEC_GAP, missing=old.missing))


def export(folder: Path, contract: Contract, created_at: float) -> None:
    """Export a task's contract to a folder, with a marker that names the task.

    The marker also says when the task began, since another database may have one of the same number.
    """
    marker = {"task": contract.state.task, "repo": contract.repo, "created_at": created_at}
    ours = (folder / EXPORT).exists() and read_json(folder, EXPORT) == marker
    if folder.exists() and any(folder.iterdir()) and not ours:
        raise Stop("contract.in_use", folder=str(folder))
    (folder / TERMINAL_STATE).unlink(missing_ok=True)
    texts = files.render(contract.model_copy(update={"exported": True}))
    write(folder, {EXPORT: files.as_json(marker)} | texts)


def task_named_in(folder: Path) -> str | None:
    state = read_json(folder, STATE) if (folder / STATE).exists() else None
    return str(state["task"]) if isinstance(state, dict) and state.get("task") else None


def read_checks(folder: Path) -> Json:
    checks = read_json(folder, CHECKS) if (folder / CHECKS).exists() else {}
    gates = checks.get("gates", []) if isinstance(checks, dict) else None
    if not (isinstance(gates, list) and all(isinstance(each, str) for each in gates)):
        raise _unreadable(CHECKS, "`gates` should be a list of commands")
    return {**checks, "gates": gates}


def read_tasks(folder: Path) -> tuple[Any, list[Json]]:
    """Read TASKS.json, and give the whole document and its rows."""
    document = read_json(folder, "TASKS.json")
    rows = document.get("tasks") if isinstance(document, dict) else document
    if not (isinstance(rows, list) and all(isinstance(row, dict) for row in rows)):
        raise _unreadable("TASKS.json", 'it should be {"tasks": [...]}, with one object for each subtask')
    return document, rows


def read_text(folder: Path, name: str) -> str:
    if not (path := folder / name).is_file():
        raise Stop("contract.no_file", path=str(path))
    if path.stat().st_size > MAX_BYTES:
        raise _unreadable(name, "it is larger than 1 MB")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise _unreadable(name, "it is not saved as UTF-8") from None


def read_json(folder: Path, name: str) -> Any:
    try:
        return json.loads(read_text(folder, name))
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise _unreadable(name, f"it is not JSON at {where} ({error.msg})") from None


def _rows(folder: Path) -> list[Row]:
    rows = []
    for number, row in enumerate(read_tasks(folder)[1], 1):
        # People may keep notes of their own here, but a misspelt key would drop a check or an order.
        for key in row.keys() - Row.model_fields.keys():
            if near := difflib.get_close_matches(key.lower(), Row.model_fields.keys() - row.keys(), 1, 0.75):
                raise _unreadable("TASKS.json", f"subtask {number} has {key!r} where {near[0]!r} is meant")
        try:
            rows.append(Row.model_validate({key: value for key, value in row.items() if value is not None}))
        except ValidationError as error:
            first = error.errors()[0]
            raise _unreadable("TASKS.json", f"subtask {number}, {first['loc'][0]}: {first['msg']}") from None
    return rows


def _shows_success(evidence: Any) -> bool:
    return bool(evidence) and not (isinstance(evidence, dict) and evidence.get("passed") is False)


def _unreadable(name: str, why: str) -> Stop:
    return Stop("contract.unreadable", name=name, why=why)
