"""Reading what the probes wrote. Code under test could write there too, so none of it is trusted."""

import os
from itertools import islice
from pathlib import Path

from pydantic import BaseModel, ValidationError

from bot.verify.runners.results import Case, Report
from bot.workspace.folders import read_inside

MAX_FILES = 5000
MAX_BYTES = 64 * 2**20  # of all the probes' reports together, and again of all JUnit files


class Line(BaseModel):
    """One line of a report; `probes/report.py` and `probes/report.cjs` write them."""

    test: Case | None = None
    unloaded: str | None = None
    end: bool = False
    cut: bool = False


def read_reports(home: Path, folder: Path) -> list[Report]:
    reports: list[Report] = []
    left = MAX_BYTES
    if not Path(os.path.realpath(folder)).is_relative_to(home.resolve()):
        return []
    paths = list(islice(folder.glob("*.jsonl"), MAX_FILES + 1))
    for path in sorted(paths):
        data = read_inside(home, path, left) or b""
        left -= len(data)
        reports.append(parse_report(path.name.partition(".")[0], data))
    if len(paths) > MAX_FILES:
        reports[-1].ended = False
    return reports


def parse_report(runner: str, data: bytes) -> Report:
    """Parse one report. A damaged one counts up to the damage, and has not ended."""
    report, ended, cut = Report(runner=runner), False, False
    for text in data.splitlines():
        try:
            line = Line.model_validate_json(text)
        except ValidationError:
            return report
        if line.test:
            report.cases.append(line.test)
        if line.unloaded:
            report.unloaded.append(line.unloaded)
        ended, cut = ended or line.end, cut or line.cut
    report.ended = ended and not cut
    return report
