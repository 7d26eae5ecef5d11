"""Measures Rust's executed lines, with the compiler's instrumentation and LLVM's tools."""

import re
import subprocess
from pathlib import Path

from .focus import KIT, Lines

TOOLS = "OCTO_CODE_LLVM"  # the variable that names their folder
HIT = re.compile(r"^DA:(\d+),[1-9]", re.MULTILINE)


def build_settings() -> dict[str, str]:
    wrapper = Path(__file__).with_name("rustc_cover.sh")
    return {"RUSTC_WORKSPACE_WRAPPER": str(wrapper), "LLVM_PROFILE_FILE": f"{KIT}/reports/%p-%m.profraw"}


def record(tools: str, program: str, watched: list[str]) -> None:
    """Record what a test program has just run."""
    profiles, merged = list(Path(KIT, "reports").glob("*.profraw")), f"{KIT}/reports/merged.profdata"
    merge = [f"{tools}/llvm-profdata", "merge", "-sparse", "-o", merged, *map(str, profiles)]
    export = [f"{tools}/llvm-cov", "export", "-format=lcov", f"-instr-profile={merged}", program]
    if subprocess.run(merge, capture_output=True).returncode:
        return
    lines, report = Lines(), subprocess.run(export, capture_output=True).stdout.decode(errors="replace")
    for section in report.split("SF:")[1:]:
        if (file := section.partition("\n")[0]) in watched:
            for line in ["0", *HIT.findall(section)]:
                lines.add(file, int(line))
