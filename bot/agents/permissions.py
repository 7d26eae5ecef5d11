"""Answers to the CLI's questions about tool calls that its own rules don't allow.

It asks before it edits a file that it thinks sensitive, such as `.npmrc`, and before it leaves the tree.
"""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ast_grep_py import SgNode, SgRoot

SCRATCH = (Path("/tmp"), Path("/var/tmp"), Path(os.devnull))
# Shell syntax whose meaning shows in its text: no expansion, assignment, function or loop.
PLAIN_SYNTAX = {
    *("program", "list", "pipeline", "redirected_statement", "command", "command_name", "comment"),
    *("word", "number", "string", "string_content", "raw_string", "concatenation"),
    *("file_redirect", "file_descriptor"),
}

# Prompts send every role to the base commit for guides and skills, whatever its shell is limited to.
SHOW_FILE = re.compile(r"git show (?:[0-9a-f]{40,64}:[\w./@+-]*|'[0-9a-f]{40,64}:[^']*')")


@dataclass(frozen=True)
class Permissions:
    tree: Path  # as the engine sees it
    isolated: bool
    writable: bool
    shell: Sequence[str] | None  # the command prefixes that Bash may run; None: any

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        """The response to a `can_use_tool` request."""
        if refusal := self._refusal(request):
            return {"behavior": "deny", "message": refusal}
        return {"behavior": "allow", "updatedInput": request["input"]}

    def _refusal(self, request: dict[str, Any]) -> str | None:
        match request:
            case {"tool_name": "Write" | "Edit", "input": {"file_path": str(path)}}:
                if self.writable and self._may_write(path):
                    return None
                return "You have no permission to write there."
            case {"tool_name": "Read" | "Grep" | "Glob", "input": dict()} if self.isolated:
                return None
            case {"tool_name": "Bash", "input": {"command": str(command)}} if SHOW_FILE.fullmatch(command):
                return None
            case {"tool_name": "Bash", "input": {"command": str(command)}} if self.isolated:
                # The request doesn't say whether the command is on the list, only its first objection.
                if not self.shell or self._is_listed(command, str(request.get("blocked_path") or ".")):
                    return None
                return (
                    f"You have no permission for this command. The shell runs only: {', '.join(self.shell)}"
                )
        return "You have no permission for this. Stay in the tree, and change its files with Write or Edit."

    def _may_write(self, path: str) -> bool:
        if "\0" in path or path.startswith("~"):
            return False
        if self.isolated:
            # Not the home folder: the shell reads its start-up files from there.
            target = Path(os.path.normpath(self.tree / path))
            return any(map(target.is_relative_to, (self.tree, *SCRATCH)))
        tree, target = self.tree.resolve(), Path(os.path.realpath(self.tree / path))
        return target.is_relative_to(tree) and ".git" not in target.relative_to(tree).parts

    def _is_listed(self, command: str, blocked_path: str) -> bool:
        """Whether it plainly runs only listed programs, and sends their output only where Write may."""
        root = SgRoot(command.encode(errors="replace").decode(), "bash").root()
        nodes = [root, *root.find_all(regex="(?s).")]
        return self._may_write(blocked_path) and all(self._allows(node) for node in nodes if node.is_named())

    def _allows(self, node: SgNode) -> bool:
        if node.kind() == "command":
            return any(f"{node.text()} ".startswith(f"{prefix} ") for prefix in self.shell or ())
        if node.kind() == "file_redirect":
            return all(
                self._may_write(each.text().strip("\"'")) for each in node.field_children("destination")
            )
        return node.kind() in PLAIN_SYNTAX
