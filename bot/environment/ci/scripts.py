"""Splitting a CI step's shell script into its commands."""

import re
import shlex
from collections.abc import Iterator

from ast_grep_py import SgNode, SgRoot

from bot.environment.ci.jobs import Command, Purpose, expand
from bot.environment.ci.purposes import purpose_of, ships
from bot.environment.files import join

MAX_SCRIPT = 20_000
SEQUENCES = ("program", "list", "pipeline", "redirected_statement")
ASSIGNMENT = re.compile(r"(\w+)=(.*)", re.DOTALL)
EXPORT_TO_JOB = re.compile(
    r"""^\s*echo\s+["']?(\w+)=([^$`\n]*?)["']?\s*>>\s*"?\$\{?GITHUB_ENV""", re.MULTILINE
)


def commands_in(script: str, folder: str, env: dict[str, str]) -> list[Command]:
    """The script's commands, each with the folder and variables that it has at that point.

    A script that runs its tests inside a loop or with shell variables stays one command.
    """
    if len(script) > MAX_SCRIPT:
        return []
    root, commands, start, given = SgRoot(script, "bash").root(), [], folder, env
    for node, is_main in _statements(root):
        words = words_of(node.text())
        if node.kind() == "command" and words[:1] in (["cd"], ["pushd"]):
            folder = _moved(folder, expand("".join(words[1:2]), env))
        elif node.kind() in ("declaration_command", "variable_assignment"):
            pairs = (found.groups() for word in _split(node.text()) if (found := ASSIGNMENT.fullmatch(word)))
            if not re.search(r"\$\(|`", node.text()):
                env = env | {name: expand(value, env) for name, value in pairs}
        elif node.kind() == "command" and words and is_main:
            commands.append(Command(re.sub(r"\s*\\\n\s*", " ", node.text()), words, folder, env))
        elif node.kind() == "subshell":
            commands += commands_in(node.text()[1:-1], folder, env)
        elif node.kind() != "command" and (tests := _tests_within(node)):
            everything = [words_of(each.text()) for each in root.find_all(kind="command")]
            if not any(ships(each) or each[:1] == ["sudo"] for each in everything):
                text = shlex.join(["bash", "-ec", script.strip()])
                return [Command(text, tests[0], start, given, is_script=True)]
    return commands


def exported_to_job(script: str) -> dict[str, str]:
    """The variables that a step of a GitHub job sets for the later ones."""
    return dict(EXPORT_TO_JOB.findall(script[:MAX_SCRIPT]))


def words_of(command: str) -> list[str]:
    """A command's words, from its program on."""
    words = _split(command)
    while words and (ASSIGNMENT.fullmatch(words[0]) or words[0] in ("env", "time", "cross-env")):
        words.pop(0)
    return words


def _statements(root: SgNode) -> Iterator[tuple[SgNode, bool]]:
    """Each statement, and whether it counts by itself and is not behind `|` or `||`."""
    pending, is_main = [root], True
    while pending:
        node = pending.pop()
        if node.kind() in SEQUENCES:
            pending += reversed(node.children())
        elif node.kind() in ("|", "|&", "||"):
            is_main = False
        elif node.is_named() and "redirect" not in node.kind():
            yield node, is_main
            is_main = True


def _tests_within(node: SgNode) -> list[list[str]]:
    commands = (words_of(each.text()) for each in node.find_all(kind="command"))
    return [words for words in commands if purpose_of(words) is Purpose.TEST]


def _moved(folder: str, target: str) -> str:
    from_root = re.match(r"\$\{?(?:GITHUB_WORKSPACE|CI_PROJECT_DIR)\}?/?(.*)", target)
    return join("", from_root[1]) if from_root else join(folder, target)


def _split(command: str) -> list[str]:
    try:
        return shlex.split(command.replace("\\\n", " "))
    except ValueError:
        return []
