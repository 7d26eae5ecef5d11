"""KEEP or DISCARD. The loop and `octo-code eval` share it, so it needs no run and no database."""

from dataclasses import dataclass

from bot.config.logs import redact
from bot.config.model import Eval
from bot.domain.problems import Problem, Stop
from bot.domain.verdict import Verification
from bot.features.improve.scope import allowed, class_of, forbidden_edits
from bot.features.improve.scores import REPEATS, Comparison, Judgement, masked, read_score, score_line
from bot.verify.change import Version, compose
from bot.verify.policy import Policy
from bot.verify.verifier import verify
from bot.workspace.workspace import Workspace
from prompts import in_each_language


@dataclass(frozen=True)
class Measurement:
    score: float
    line: str
    leftovers: list[str]  # the files that the run left


@dataclass(frozen=True)
class Gate:
    workspace: Workspace
    eval: Eval
    policy: Policy

    async def judge(self, start: str, head: str) -> Judgement:
        """Compare `head` with the `start` that it builds on. Stop if either gives no score."""
        against = forbidden_edits(await self.workspace.git.changed(start, head), self.eval)
        if against := against or objections(await self.verify(head)):
            return Judgement(against=against)
        commits = [await self._over_base(start), await self._over_base(head)]
        scores: tuple[list[float], list[float]] = ([], [])
        first = None
        for number in range(REPEATS):
            # In turns, and each first in turn, so that a machine that drifts favours neither.
            for side in (1, 0) if number % 2 else (0, 1):
                measurement = await self.score(commits[side], like=first)
                first = first or measurement
                scores[side].append(measurement.score)
        return Judgement.of(
            Comparison(base=scores[0], head=scores[1], lower_is_better=self.eval.lower_is_better)
        )

    async def verify(self, head: str) -> Verification:
        edited = await self.workspace.git.changed(self.workspace.base, head)
        change_class = class_of([path for path in edited if path not in self.policy.generated])
        return await verify(
            self.workspace, head, self.policy.model_copy(update={"change_class": change_class})
        )

    async def score(self, commit: str, like: Measurement | None = None) -> Measurement:
        """One run, in a checkout of its own: no run can help the next."""
        async with self.workspace.checkout(commit) as worktree:
            ran = await worktree.run(self.eval.score, timeout=self.policy.gate_seconds, merged=False)
            leftovers = await worktree.git.paths("ls-files", "--others", "--exclude-standard")
        if not ran.ok or (score := read_score(ran.output)) is None:
            output = redact("\n".join(filter(None, [ran.output[-1000:].rstrip(), ran.errors[-1000:]])))
            facts = {"command": self.eval.score, "status": ran.status, "output": output}
            raise Stop("improve.no_score", commit=commit, **facts)
        line = score_line(ran.output)
        if like and masked(line) != masked(like.line):
            lines = {"line": redact(line)[-200:], "expected": redact(like.line)[-200:]}
            raise Stop("improve.other_line", command=self.eval.score, commit=commit, **lines)
        return Measurement(score, line, leftovers)

    async def _over_base(self, commit: str) -> str:
        """The base commit with only the allowed paths as `commit` has them."""
        git, base = self.workspace.git, self.workspace.base
        raw = await git.paths("diff", "--raw", "--no-abbrev", "--no-renames", base, commit)
        entries = {path: fields.split() for fields, path in zip(raw[::2], raw[1::2], strict=True)}
        if len(paths := allowed(list(entries), self.eval)) == len(entries):
            return commit
        files = {path: Version(path, f"{entries[path][1]} {entries[path][3]}") for path in paths}
        return await compose(git, base, files)


def objections(verification: Verification) -> list[Problem]:
    """Empty only for a commit that the verifier accepts, with no gate excused."""
    red = [
        Problem(
            code="improve.gate_red", facts={"command": gate.command, "output": redact(gate.output[-1000:])}
        )
        for gate in verification.gates
        if gate.status != 0 or not gate.passed
    ]
    findings = [
        Problem(code="improve.finding", facts=in_each_language(each.text))
        for each in (*verification.reasons, *verification.flags)
        if not (red and each.code == "gate_failed")
    ]
    return findings + red
