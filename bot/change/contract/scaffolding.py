"""Starting a contract for a person's own loop, or adding to one."""

import itertools
import json
from pathlib import Path

from bot.change.contract import files
from bot.change.contract.files import Contract
from bot.change.contract.folder import note_gaps, read_checks, read_tasks, read_terms, read_text, write
from bot.change.contract.ledger import Ledger
from bot.change.contract.spec import Spec
from bot.change.contract.terms import Terms, flaws
from bot.config import Config
from bot.domain.plan import Criterion, Subtask
from bot.domain.problems import Problem, Stop


def parse_criterion(given: str) -> Criterion:
    """Split a criterion at the first `::`, because a test's id has more. One with spaces around it wins."""
    text, _, command = given.partition(" :: " if " :: " in given else "::")
    if not text.strip() or "\n" in command.strip():
        raise Stop("contract.bad_criterion", given=given)
    return Criterion(text=files.one_line(text), check=command.strip())


def scaffold(folder: Path, config: Config, wanted: Terms, gates: list[str]) -> list[Problem]:
    """Write the missing files and add the new criteria. Gives the gaps that are left."""
    exists = (folder / "SPEC.md").exists()
    if not (exists or (wanted.goal and wanted.criteria)):
        raise Stop("contract.say_what")
    first = wanted.model_copy(update={"criteria": wanted.criteria[:1]})
    checks = read_checks(folder)
    checks["gates"] = list(dict.fromkeys([*checks["gates"], *gates]))
    contract = Contract(
        terms=first, config=config, gates=checks["gates"], exported=(folder / files.EXPORT).exists()
    )
    texts = files.scaffold(contract)
    spec = Spec.of(read_text(folder, "SPEC.md") if exists else texts["SPEC.md"])
    rows: list[files.Json] = []
    document, rows = read_tasks(folder) if (folder / "TASKS.json").exists() else ({"tasks": rows}, rows)
    for criterion in wanted.criteria:
        spec = _with_criterion(spec, rows, criterion)
    texts = {name: text for name, text in texts.items() if not (folder / name).exists()}
    write(folder, texts | {"SPEC.md": spec.text, "TASKS.json": files.as_json(document)})

    terms = read_terms(folder)
    for number, criterion in enumerate(terms.criteria, 1):
        if not terms.serving(number):
            taken = {each.id for each in terms.subtasks}
            name = next(f"S{each}" for each in itertools.count(number) if f"S{each}" not in taken)
            subtask = Subtask(id=name, title=criterion.text, criterion_ref=number, verify=criterion.check)
            terms.subtasks.append(subtask)
            rows.append(files.task_row(subtask, Ledger()))
    write(folder, {"TASKS.json": files.as_json(document)})

    records = files.records(contract.model_copy(update={"terms": terms}))
    del records[files.STATE]
    records[files.CHECKS] = files.as_json(json.loads(records[files.CHECKS]) | checks)
    write(folder, records)
    note_gaps(folder, gaps := flaws(terms))
    return gaps


def _with_criterion(spec: Spec, rows: list[files.Json], criterion: Criterion) -> Spec:
    """Add a criterion. If it is there already, change only its command and that of its subtasks."""
    known = spec.terms.criteria
    for number, old in enumerate(known, 1):
        if old.text == criterion.text:
            if criterion.check in ("", old.check):
                return spec
            for row in rows:
                if row.get("criterion_ref") == number and (row.get("verify") or "") == old.check:
                    row |= {"verify": criterion.check, "status": "pending", "evidence": None}
            return spec.with_criterion(number, criterion)
    return spec.with_criterion(len(known) + 1, criterion)
