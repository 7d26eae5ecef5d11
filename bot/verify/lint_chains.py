"""Running every linter of a chain such as `a && b`, in which a red `a` would hide all that `b` finds."""

import json
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from ast_grep_py import SgNode, SgRoot

from bot.verify.runners import GateRun
from bot.verify.runners.gate import run_gate
from bot.workspace.folders import read_inside
from bot.workspace.worktree import Worktree

MAX_MANIFEST = 2**20
# These only prepare the shell for the commands after them.
SETS_STATE = re.compile(r"(?:cd|\.|source|export|set|unset)\s|\w+=\S*$")
CHANGES_FOLDER = re.compile(r"cd\s+(['\"]?)(.+)\1")
RUNS_SCRIPT = re.compile(r"(?:npm run|(?:pnpm|yarn|bun)(?: run)?) +(?:-s |--silent )?([\w:.-]+)")


async def run_past_failures(worktree: Worktree, command: str, red: GateRun, *, timeout: float) -> GateRun:
    """The result of a red lint gate, with what the steps after the first red one have to say."""
    steps = list(_Shell(worktree.tree).steps(command))
    if len(steps) < 2:
        return red
    runs = [await run_gate(worktree, step, timeout=timeout) for step in steps]
    if not (failed := [run for run in runs if run.status != 0]):
        return red
    # One step that fails for a reason that can't be read leaves the whole gate's reasons unknown.
    readable = all(run.diagnostics for run in failed)
    return red.model_copy(
        update={
            # Linters differ in their status, and repairing the first must not look like a new way to fail.
            "status": 1 if readable else red.status,
            "output": "\n".join(run.output for run in failed),
            "seconds": red.seconds + sum(run.seconds for run in runs),
            "diagnostics": [each for run in failed for each in run.diagnostics] if readable else [],
        }
    )


@dataclass(frozen=True)
class _Shell:
    """The state of a shell at some point of a gate."""

    tree: Path
    folder: str = ""
    before: tuple[str, ...] = ()  # the commands that bring a new shell to this state
    scripts: tuple[str, ...] = ()  # the package scripts that it is inside of

    def steps(self, command: str) -> Iterator[str]:
        """Each step of a chain, as a command that runs by itself from the repo's root."""
        shell = self
        for step in _links(SgRoot(command, "bash").root()):
            if SETS_STATE.match(step):
                moved = CHANGES_FOLDER.fullmatch(step)
                folder = posixpath.join(shell.folder, moved[2]) if moved else shell.folder
                shell = replace(shell, folder=folder, before=(*shell.before, step))
            else:
                inner = list(shell._script_steps(step))
                yield from inner if len(inner) > 1 else [" && ".join([*shell.before, step])]

    def _script_steps(self, step: str) -> Iterator[str]:
        """The steps of the package script that this step runs, if it runs one."""
        called = RUNS_SCRIPT.fullmatch(step)
        if not called or called[1] in self.scripts:
            return
        manifest = read_inside(self.tree, self.tree / self.folder / "package.json", MAX_MANIFEST)
        try:
            scripts = json.loads(manifest or b"")["scripts"]
            body = scripts[called[1]]
            parts = [scripts.get(f"pre{called[1]}"), body, scripts.get(f"post{called[1]}")]
        except (ValueError, LookupError, TypeError):
            return
        # As a package manager does, for the package and for the workspace around it.
        depth = len(Path(posixpath.normpath(self.folder)).parts)
        programs = ":".join(f"$PWD/{'../' * up}node_modules/.bin" for up in range(depth + 1))
        before = (*self.before, f'export PATH="{programs}:$PATH"')
        for part in filter(None, parts):
            yield from replace(self, before=before, scripts=(*self.scripts, called[1])).steps(str(part))


def _links(node: SgNode) -> list[str]:
    """The commands that `&&` joins. Anything else, such as `a || b` or `a; b`, stays in one piece."""
    children = node.children()
    if node.kind() == "program" and len(children) == 1:
        return _links(children[0])
    if node.kind() == "list" and children[1].kind() == "&&":
        return [*_links(children[0]), *_links(children[-1])]
    if node.kind() == "redirected_statement" and children[0].kind() == "list":
        # The grammar gives the last command's redirection to the whole chain.
        *first, last = _links(children[0])
        return [*first, last + node.text().removeprefix(children[0].text())]
    return [node.text().strip()]
