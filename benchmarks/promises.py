"""What must hold after every trial. Each check yields the violations that it finds."""

import contextlib
import json
from collections import Counter
from itertools import pairwise
from pathlib import Path

from benchmarks.faults import BOUNDARIES, IN_FLIGHT
from benchmarks.model import REPLY_USD, STAGES
from benchmarks.stage import query
from tests.repos import branches, git


def delivery(team, repo, scenario, first_run):
    """Nothing that was asked is lost, and nothing is doubled."""
    runs = query(team, "SELECT id, task_id, outcome FROM runs ORDER BY id")
    for task, parts in scenario.parts.items():
        outcomes = [outcome for run, of, outcome in runs if of == task and run >= first_run]
        if outcomes.count("Succeeded") != 1:
            yield f"T{task} has the outcomes {outcomes}, and the last word is {_last_word(team)}"
            continue
        [(number,)] = query(team, f"SELECT pr_number FROM tasks WHERE id = {task}")
        pull = repo.numbered(number)
        told = [each.text for each in team.results if f" T{task} " in each.text.splitlines()[0]]
        if not (told and told[-1].startswith("✅") and pull.url in told[-1]):
            yield f"T{task}'s result was not told: the last word is {_last_word(team)}"
        if (pull.state == "merged") != scenario.merges:
            yield f"T{task}'s pull request is {pull.state}"
        found = git(repo.path, "grep", "return", "main" if scenario.merges else pull.head)
        lacking = [part for part in parts if f"shop/part{part}.py:    return {part}" not in found]
        if lacking:
            yield f"T{task}'s pull request lacks the parts {lacking}"
    counts = {"pull requests": len(repo.pulls), "threads": len(team.octo.threads)}
    counts |= {"branches": len(branches(repo.path)) - 1, "tasks": len({task for _, task, _ in runs})}
    yield from (f"doubled: {count} {what}" for what, count in counts.items() if count > max(scenario.parts))
    if len(team.results) != (ended := sum(bool(outcome) for *_, outcome in runs)):
        yield f"{len(team.results)} results for {ended} runs"


def _last_word(team):
    return [each.text for each in team.octo.sent[-1:]]


def payments(team, fault, scenario, first_run):
    """No finished call is paid for again, and the ledger holds what the model served in this trial."""
    own = f"calls JOIN runs ON runs.id = run_id WHERE run_id >= {first_run}"
    calls = query(team, f"SELECT task_id, name, usd, CAST(reply AS TEXT) FROM {own} ORDER BY calls.id")
    finished = set()
    for task, name, usd, reply in calls:
        if (task, name) in finished and usd:
            yield f"paid twice: T{task}'s {name} had finished"
        if reply and not json.loads(reply).get("problem"):
            finished.add((task, name))

    # The same from the model's side. Only a call that the fault cut short may be answered again.
    # One run's step boundary is a random moment for the runs beside it.
    in_flight = IN_FLIGHT.get(fault, int(fault in BOUNDARIES and len(scenario.parts) > 1))
    model, cut_short = team.model, in_flight or int(fault in ("disk", "disconnect"))
    for part in set(model.parts):
        served = [reply for reply, of in zip(model.served, model.parts, strict=True) if of == part]
        answers = Counter(stage for stage, final in served if final)
        # The probe runs beside the coder, so a fault can cut a call of each short.
        in_turn = [STAGES.index(stage) for stage, _ in served if stage != "probe"]
        went_back, probes = any(old > new for old, new in pairwise(in_turn)), answers.pop("probe", 0)
        if went_back or max(answers.total() - len(answers), probes - 1) > cut_short:
            yield f"paid twice: for part {part} the model served {served}"

    counted = sum(usd for _, _, usd, _ in calls)
    missing = round(len(model.served) - counted / REPLY_USD, 1)
    if not 0 <= missing <= 2 * in_flight * len(scenario.parts):
        yield f"spend miscounted: ${len(model.served) * REPLY_USD:.3f} served, ${counted:.3f} in the ledger"


def leftovers(workers):
    """List the worktrees, and the other processes that name the team's folder or work in it."""
    found = [f"worktree left: {path.name}" for data in workers.folders for path in data.glob("runs/*")]
    own = {str(process.pid) for process in workers.processes.values()}
    for process in (path for path in Path("/proc").glob("[0-9]*") if path.name not in own):
        with contextlib.suppress(OSError):
            line = (process / "cmdline").read_text(errors="replace").replace("\0", " ")
            if str(workers.team.folder) in f"{line} {(process / 'cwd').readlink()}":
                found.append(f"process left: {process.name} {line[:80]}")
    return found
