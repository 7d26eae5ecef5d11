"""Running the gates on a clean checkout, and proposing some for a repo that names none."""

import re
from collections.abc import Sequence

from bot.problems import Stop
from bot.verify.verdict import GateResult, Verification
from bot.workspace.git import Git
from bot.workspace.inside import SERVICE_FAILED
from bot.workspace.workspace import SetupBroken, Workspace

KEPT_OUTPUT = 8000


async def run_gates(workspace: Workspace, commit: str, gates: Sequence[str], timeout: float) -> Verification:
    results = []
    try:
        async with workspace.checkout(commit) as worktree:
            for gate in gates:
                done = await worktree.run(gate, timeout=timeout)
                if done.status == SERVICE_FAILED and workspace.repo.services:
                    raise Stop("service_failed", detail=done.output)
                output, seconds = done.output[-KEPT_OUTPUT:], round(done.seconds, 2)
                results.append(
                    GateResult(
                        command=gate, commit=commit, status=done.status, output=output, seconds=seconds
                    )
                )
    except SetupBroken as broken:
        facts = broken.problem.facts
        results = [
            GateResult(command=facts["command"], commit=commit, status=1, output=facts["detail"], seconds=0)
        ]
    passed = all(result.passed for result in results)
    return Verification(commit=commit, verdict="passed" if passed else "failed", gates=results)


async def propose_gates(git: Git, commit: str) -> list[str]:
    """The test commands that the repo's own files point to."""
    files = await git.files(commit)
    if re.search(r"^test\s*:(?!=)", await git.read_text(commit, "Makefile") or "", re.MULTILINE):
        return ["make test"]
    gates = []
    if "go.mod" in files:
        gates += ["go vet ./...", "go test ./..."]
    if "Cargo.toml" in files:
        gates.append("cargo test")
    if re.search(r'"test"\s*:\s*"(?!echo )', await git.read_text(commit, "package.json") or ""):
        runner = "pnpm" if "pnpm-lock.yaml" in files else "yarn" if "yarn.lock" in files else "npm"
        gates.append(f"{runner} test")
    if any(re.search(r"(^|/)(test_[^/]*|[^/]*_test)\.py$", path) for path in files):
        gates.append("uv run --frozen pytest" if "uv.lock" in files else "python3 -m pytest")
    return gates
