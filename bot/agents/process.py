"""One call of the Claude Code CLI, in the sandbox and behind the gateway."""

import asyncio
import contextlib
import importlib.util
import json
import math
import os
import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import httpx
from pydantic import BaseModel, ValidationError

from bot.agents.cost import Spend, settle
from bot.agents.gateway import Gateway
from bot.agents.login import Login
from bot.agents.permissions import Permissions
from bot.agents.stream import ANSWER_TOOL, Ending, EventReader, running_commands, subject_of, tools_used
from bot.agents.transcript import CONFIG_FOLDER
from bot.agents.waiting import MAX_WAIT_SECONDS
from bot.config import Config
from bot.domain.problems import Problem, Stop
from bot.domain.request import Picture
from bot.workspace.inside import SERVICE_FAILED
from bot.workspace.sandbox import Sandbox, SandboxSpec, exit_of, keep_tail
from bot.workspace.scratch import scratch_folder

# No --max-budget-usd: the CLI prices other makers' models as Opus, so the gateway keeps the budget.
# No settings source: a repo's own could run hooks or send our requests to another server.
FLAGS = [
    *("-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"),
    *("--setting-sources", "", "--strict-mcp-config", "--disable-slash-commands"),
    *("--permission-mode", "acceptEdits", "--permission-prompt-tool", "stdio"),
]
ENVIRONMENT = {
    "ANTHROPIC_BASE_URL": "http://localhost",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    # For streams that break. The gateway waits out a server that refuses, within the time for one request.
    "CLAUDE_CODE_MAX_RETRIES": "6",
    "API_TIMEOUT_MS": str((600 + MAX_WAIT_SECONDS) * 1000),
}
INTERRUPT = {"type": "control_request", "request_id": "stop", "request": {"subtype": "interrupt"}}
GRACE_SECONDS = 0.8
# The CLI's own timeouts for a shell command: when the model names none, and the most that it may name.
SHELL_DEFAULT_SECONDS, SHELL_MAX_SECONDS = 120, 600
# For the CLI to end a command that ran out of time, and say so.
SHELL_GRACE_SECONDS = 60


@dataclass(frozen=True)
class Call:
    prompt: str
    session: str
    budget: float = 0
    resume: bool = False
    folder: Path | None = None  # to read, besides the tree
    pictures: Sequence[Picture] = ()
    earlier_total: float = 0
    tools: Sequence[str] = ()
    shell: Sequence[str] | None = None  # the command prefixes that Bash may run; None: any
    shell_seconds: float | None = None  # how long one command may need; None: the CLI's defaults do
    schema: dict[str, Any] | None = None
    model: str | None = None
    turns: int | None = None
    used_tokens: int = 0  # of `limits.unpriced_tokens`, by the run's earlier calls
    on_spend: Callable[[Spend], None] = lambda spend: None
    on_wait: Callable[[float | None], None] = lambda seconds: None
    on_tool: Callable[[str, str], None] = lambda tool, subject: None

    @property
    def long_shell_seconds(self) -> float | None:
        """`shell_seconds`, if the CLI's default timeout is too short for it."""
        seconds = self.shell_seconds
        return seconds if seconds and seconds > SHELL_DEFAULT_SECONDS else None


class Reply(BaseModel):
    text: str = ""
    answer: Any = None
    total: float = 0
    unpriced_tokens: int = 0
    idle: bool = False  # it only talked: no tool, not even the one for its answer
    denied: list[tuple[str, str]] = []  # each tool call that the CLI refused, with its file or command
    problem: Problem | None = None


@dataclass(frozen=True)
class Engine:
    config: Config
    login: Login
    sandbox: Sandbox
    http: httpx.AsyncClient

    def program(self) -> Path:
        if named := self.config.engine.path:
            path = Path(shutil.which(named.expanduser()) or named)
        else:
            # Found, not imported: the import takes most of a second.
            package = importlib.util.find_spec("claude_agent_sdk")
            path = (
                Path(package.origin or "").parent / "_bundled/claude" if package else Path("claude-agent-sdk")
            )
        if not (path.is_file() and os.access(path, os.X_OK)):
            raise Stop("engine_missing")
        return path.resolve()

    def gateway(self, budget: float, on_spend: Callable[[Spend], None], used_tokens: int = 0) -> Gateway:
        tokens, prices = self.config.limits.unpriced_tokens - used_tokens, self.config.engine.prices
        return Gateway(self.login, self.http, budget, on_spend, prices=prices, unpriced_tokens=tokens)

    async def call(self, call: Call, spec: SandboxSpec) -> Reply:
        """Run Claude Code once.

        `call.on_spend` gets the running cost, and last the settled one, also when this is cancelled.
        """
        gateway = self.gateway(call.budget, call.on_spend, call.used_tokens)
        gateway.on_wait = call.on_wait
        with scratch_folder() as folder:
            socket = Path(folder, "gateway")
            spec = replace(spec, readable=[*spec.readable, *filter(None, [call.folder])])
            spec = replace(spec, env={**spec.env, **_shell_timeouts(call)})
            spec = self._equip(spec, socket, gateway.token)
            tree = self.sandbox.tree_of(spec)
            permissions = Permissions(tree, self.sandbox.isolated, spec.writable, call.shell)
            async with gateway.serve(socket), self.sandbox.start(self._argv(call), spec) as process:
                exchange = _Exchange(process, call, self.config.limits.silence_seconds, permissions)
                gateway.on_activity = exchange.heard
                try:
                    await exchange.run()
                finally:
                    call.on_spend(settle(exchange.ending, gateway.requests, call.earlier_total))
        ending = exchange.ending or Ending()
        problem = self._problem(exchange, gateway, call)
        return Reply(
            # An ending in error has the CLI's words, which must never be taken for the model's.
            text=exchange.attempted or ("" if ending.is_error else ending.text),
            answer=ending.structured_output,
            total=ending.total_cost_usd,
            unpriced_tokens=gateway.spend.unpriced_tokens,
            idle=not exchange.acted,
            denied=[(each.tool_name, subject_of(each.tool_input)) for each in ending.permission_denials],
            problem=problem,
        )

    def _argv(self, call: Call) -> list[str]:
        argv = [str(self.program()), *FLAGS, "--tools", ",".join(call.tools)]
        if "Bash" in call.tools:
            scoped = [
                rule for prefix in call.shell or () for rule in (f"Bash({prefix})", f"Bash({prefix} *)")
            ]
            argv += ["--allowedTools", *(scoped or ["Bash"])]
        argv += ["--max-turns", str(call.turns or self.config.limits.turns)]
        argv += ["--resume" if call.resume else "--session-id", call.session]
        argv += ["--add-dir", str(call.folder)] if call.folder else []
        if model := call.model or self.config.engine.model:
            argv += ["--model", model]
        return [*argv, "--json-schema", json.dumps(call.schema)] if call.schema else argv

    def _equip(self, spec: SandboxSpec, socket: Path, token: str) -> SandboxSpec:
        program = self.program()
        # One installed with npm needs the rest of its package.
        shown = program.parent if "node_modules" in program.parts else program
        env = {
            **spec.env,
            **self.login.models,
            **ENVIRONMENT,
            "ANTHROPIC_API_KEY": token,
            "ANTHROPIC_UNIX_SOCKET": str(socket),
            "CLAUDE_CONFIG_DIR": str(self.sandbox.home_of(spec) / CONFIG_FOLDER),
        }
        return replace(spec, env=env, readable=[*spec.readable, shown, socket.parent])

    def _problem(self, exchange: "_Exchange", gateway: Gateway, call: Call) -> Problem | None:
        ending = exchange.ending
        if exchange.silent:
            return Problem(code="engine_silent", facts={"seconds": exchange.silent})
        if ending is None:
            code = "service_failed" if exchange.process.returncode == SERVICE_FAILED else "engine_crashed"
            return Problem(code=code, facts={"detail": exchange.errors.decode(errors="replace")})
        if ending.stop_reason == "refusal":
            return Problem(code="model.refused")
        if not ending.is_error or ending.subtype == "error_max_structured_output_retries":
            return None
        if ending.subtype == "error_max_turns":
            return Problem(code="over_turns", facts={"turns": call.turns or self.config.limits.turns})
        if gateway.problem:
            return gateway.problem
        if ending.text.startswith("No conversation found"):
            return Problem(code="conversation_lost")
        return Problem(code="engine_failed", facts={"detail": ending.text})


def _shell_timeouts(call: Call) -> dict[str, str]:
    if not (seconds := call.long_shell_seconds):
        return {}
    return {
        "BASH_DEFAULT_TIMEOUT_MS": str(math.ceil(seconds * 1000)),
        "BASH_MAX_TIMEOUT_MS": str(math.ceil(max(seconds, SHELL_MAX_SECONDS) * 1000)),
    }


def _close_output(process: asyncio.subprocess.Process) -> None:
    """Stop reading from a process, so that nobody waits while the system frees its memory after a kill."""
    for descriptor in (1, 2):
        process._transport.get_pipe_transport(descriptor).close()  # type: ignore[attr-defined]


@dataclass
class _Exchange:
    """The exchange with one engine process."""

    process: asyncio.subprocess.Process
    call: Call
    silence: float
    permissions: Permissions
    ending: Ending | None = None
    silent: float | None = None  # the seconds of silence that ended it
    commands: frozenset[str] = frozenset()  # the shell commands under way
    acted: bool = False
    attempted: str = ""  # the summary of its last answer, which may not have fitted the schema
    errors: bytearray = field(default_factory=bytearray)
    last_heard: float = field(default_factory=time.monotonic)

    def heard(self) -> None:
        self.last_heard = time.monotonic()

    @property
    def allowed_silence(self) -> float:
        if self.commands and (seconds := self.call.long_shell_seconds):
            return max(self.silence, seconds + SHELL_GRACE_SECONDS)
        return self.silence

    async def run(self) -> None:
        assert self.process.stdin and self.process.stderr
        # Without `client_composed`, "@/etc/passwd" in a request would inline that file.
        images = [
            {"type": "image", "source": {"type": "base64", **each.model_dump()}}
            for each in self.call.pictures
        ]
        message = {"role": "user", "content": [*images, {"type": "text", "text": self.call.prompt}]}
        self._send({"type": "user", "message": message, "client_composed": True})
        reading = asyncio.create_task(self._read())
        errors = asyncio.create_task(keep_tail(self.process.stderr, self.errors, 2000))
        exited = asyncio.create_task(exit_of(self.process))
        try:
            while not (reading.done() or exited.done() or self.silent):
                left = self.last_heard + self.allowed_silence - time.monotonic()
                self.silent = self.allowed_silence if left <= 0 else None
                # The allowance shrinks again when a command ends.
                wait = min(left, self.silence)
                await asyncio.wait([reading, exited], timeout=wait, return_when=asyncio.FIRST_COMPLETED)
        finally:
            if not reading.done():
                # A signal would kill it outright, with no result and so no cost.
                self._send(INTERRUPT)
                await asyncio.wait([reading], timeout=GRACE_SECONDS)
            self.process.stdin.close()
            # It finishes writing the transcript on its way out, and only a writer's is ever resumed.
            if self.permissions.writable or not self.ending:
                await asyncio.wait([exited, errors], timeout=GRACE_SECONDS if self.ending else 0.2)
            else:
                _close_output(self.process)
            for task in (reading, errors, exited):
                task.cancel()
        if reading.done() and not reading.cancelled():
            reading.result()

    def _send(self, message: dict[str, Any]) -> None:
        assert self.process.stdin
        with contextlib.suppress(OSError, RuntimeError):
            self.process.stdin.write(json.dumps(message).encode() + b"\n")

    def _answer(self, event: dict[str, Any]) -> None:
        match event:
            case {"type": "control_request", "request_id": str(name), "request": dict(request)}:
                response = {
                    "subtype": "success",
                    "request_id": name,
                    "response": self.permissions.answer(request),
                }
                self._send({"type": "control_response", "response": response})

    async def _read(self) -> None:
        assert self.process.stdout
        reader = EventReader()
        while chunk := await self.process.stdout.read(2**16):
            self.heard()
            for event in reader.feed(chunk):
                if event.get("type") == "result":
                    with contextlib.suppress(ValidationError):
                        self.ending = Ending.model_validate(event)
                        return
                self._answer(event)
                self.commands = running_commands(self.commands, event)
                for tool, subject in tools_used(event):
                    self.acted = True
                    if tool == ANSWER_TOOL:
                        self.attempted = subject
                    self.call.on_tool(tool, subject)
