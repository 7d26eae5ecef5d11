"""Running a command from the repo or the engine where it can see and reach only what it needs."""

import asyncio
import contextlib
import functools
import marshal
import os
import re
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from bot.config import Config, Registry, SandboxConfig, Service, data_dir, logs, tools_dir
from bot.domain.problems import Stop
from bot.workspace import inside
from bot.workspace.bubblewrap import BUBBLEWRAP, bubblewraps, likely_bubblewrap
from bot.workspace.certificates import certificate_settings, extended_java_store, java_store
from bot.workspace.package_managers import (
    ToolSettings,
    java_settings,
    npm_settings,
    proxy_settings,
    registry_settings,
)
from bot.workspace.proxy import Network, endpoint, serve_forward, serve_proxy
from bot.workspace.registries import read_logins, require_logins, secrets_in
from bot.workspace.scratch import scratch_folder
from bot.workspace.tool_store import ToolStore
from bot.workspace.toolchains import SYSTEM, Toolchains, find_toolchains
from bot.workspace.tools import Toolset

TREE = Path("/sandbox/tree")
HOME = Path("/sandbox/home")
MAX_OUTPUT = 16 * 2**20

# Never root inside: PostgreSQL and others refuse to start as root.
ISOLATION = """--unshare-all --unshare-user --uid 1000 --gid 1000 --hostname sandbox --cap-drop ALL
--die-with-parent --new-session --proc /proc --dev /dev"""
ETC_FILES = {
    "passwd": f"agent:x:1000:1000::{HOME}:/bin/sh\n",
    "group": "agent:x:1000:\n",
}
GIT_CONFIG = """[user]
name = agent
email = agent@sandbox.invalid
[safe]
directory = *
[include]
path = /etc/gitconfig
"""
HOST_NAME = re.compile(r"\w[\w.-]*", re.ASCII)
PROBE_SECONDS = 60


@dataclass(frozen=True)
class SandboxSpec:
    """Everything that one sandboxed command is given: folders, network, services and tools."""

    tree: Path
    home: Path
    network: Network
    writable: bool = True
    # A folder whose `tree` and `home` show through the spec's own, and are never written.
    underlay: Path | None = None
    readable: Sequence[Path] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    services: Sequence[Service] = ()
    forward: Sequence[int] = ()
    toolset: Toolset = field(default_factory=Toolset)
    # Folders of the tree that go first on PATH.
    path: Sequence[str] = ()
    # Only for a throwaway clone: git on the host would obey what a command wrote there.
    writable_git: bool = False
    # More names for the loopback address.
    host_names: Sequence[str] = ()
    # Only for set-up on a trusted commit.
    registry_logins: bool = False

    @property
    def loopback_names(self) -> list[str]:
        return list(filter(HOST_NAME.fullmatch, self.host_names))


class Finished(BaseModel, frozen=True):
    status: int | None  # None: it ran out of time
    output: str
    seconds: float
    errors: str = ""  # stderr, where it was kept apart from `output`

    @property
    def ok(self) -> bool:
        return self.status == 0


class Sandbox:
    def __init__(
        self,
        config: SandboxConfig,
        private: Sequence[Path],
        *,
        data: Path | None = None,
        mirror: str | None = None,
        registries: Sequence[Registry] = (),
    ) -> None:
        """`private` is what no command may see, even where it lies in a system folder."""
        self.config = config
        self.isolated = config.kind != "none"
        self._private = [path.resolve() for path in private]
        self._registries, self._mirror = registries, mirror
        self._logins = read_logins(registries, os.environ)
        logs.hide(secrets_in(self._logins))
        self._bwrap: str | None = None
        self._works = False
        self._checking = asyncio.Lock()
        self._overlays: bool | None = None
        self.tools = ToolStore(
            tools_dir(data or data_dir()),
            mirror,
            self.check,
            self._probe,
            lambda: self.toolchains.env,
            self._npm_environment,
        )

    @classmethod
    def configured(cls, config: Config, data: Path, config_path: Path | None = None) -> Self:
        private = [path for path in (data, config_path, config.identity.signing_key) if path]
        return cls(
            config.sandbox, private, data=data, mirror=config.tools.mirror, registries=config.registries
        )

    @functools.cached_property
    def toolchains(self) -> Toolchains:
        return find_toolchains(os.environ, self._private)

    @functools.cached_property
    def _mirrors(self) -> set[tuple[str, int]]:
        """The hosts that the operator named, in the config or in a package manager's variable."""
        named = [self._mirror or "", *(each.url for each in self._registries), *self.toolchains.env.values()]
        return {endpoint(url) for url in re.findall(r"https?://[\w.-]+(?::\d+)?", " ".join(named))}

    def tree_of(self, spec: SandboxSpec) -> Path:
        """Where commands see the spec's tree."""
        return TREE if self.isolated else spec.tree

    def home_of(self, spec: SandboxSpec) -> Path:
        return HOME if self.isolated else spec.home

    async def check(self, *, install: bool = True) -> None:
        """Make sure that commands can run. Unless told not to, this installs bubblewrap where it must."""
        if not self.isolated:
            return
        async with self._checking:
            if self._works and self._bwrap and Path(self._bwrap).exists():
                self.tools.installed(BUBBLEWRAP, use=install)
                return
            async for program in bubblewraps(self.tools, install=install):
                self._bwrap = program
                with empty_spec() as spec:
                    probe = await self.run("true", spec, timeout=30)
                if probe.ok:
                    self._works = True
                    return
        raise Stop("sandbox_broken", detail=probe.output.strip()[-300:])

    async def _probe(self, command: str, toolset: Toolset) -> str | None:
        await self.check(install=False)
        with empty_spec() as spec:
            finished = await self.run(
                command, replace(spec, toolset=toolset), timeout=PROBE_SECONDS, merged=False
            )
        return finished.output if finished.ok else None

    async def can_overlay(self, folder: Path) -> bool:
        """Whether overlay mounts work here.

        It takes bubblewrap 0.11, Linux 5.11 and a file system under `folder` that is no overlay itself.
        """
        if self._overlays is None:
            with tempfile.TemporaryDirectory(dir=folder) as name:
                probe = Path(name)
                for part in ("under/tree/made", "under/home", "tree", "home"):
                    (probe / part).mkdir(parents=True)
                spec = SandboxSpec(probe / "tree", probe / "home", Network([]), underlay=probe / "under")
                self._overlays = (await self.run("rmdir made && mkdir made", spec, timeout=30)).ok
        return self._overlays

    async def run(self, command: str, spec: SandboxSpec, *, timeout: float, merged: bool = True) -> Finished:
        """Run a shell command to its end, keeping the last MAX_OUTPUT bytes of what it printed."""
        started, output, errors = time.monotonic(), bytearray(), bytearray()
        status, stderr = None, asyncio.subprocess.STDOUT if merged else asyncio.subprocess.PIPE
        # `last` reads what the ended process left in its pipes, also if this is cancelled.
        async with (
            contextlib.AsyncExitStack() as last,
            self.start(["/bin/sh", "-c", command], spec, stderr=stderr) as process,
        ):
            assert process.stdin
            process.stdin.close()
            streams = ((process.stdout, output), (process.stderr, errors))
            tails = (keep_tail(each, kept, MAX_OUTPUT) for each, kept in streams if each)
            last.push_async_callback(_finish_reading, asyncio.gather(*tails))
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(timeout):
                    status = await exit_of(process)
        shown = logs.redact if spec.registry_logins else str
        return Finished(
            status=status,
            output=shown(output.decode(errors="replace")),
            errors=shown(errors.decode(errors="replace")),
            seconds=time.monotonic() - started,
        )

    @contextlib.asynccontextmanager
    async def start(
        self, argv: Sequence[str], spec: SandboxSpec, *, stderr: int = asyncio.subprocess.PIPE
    ) -> AsyncIterator[asyncio.subprocess.Process]:
        """Start a program. On leaving the block, it and all that it started are gone."""
        async with contextlib.AsyncExitStack() as stack:
            # Not in the data folder: a socket's path is limited to about 100 bytes.
            scratch = stack.enter_context(scratch_folder())
            await stack.enter_async_context(serve_proxy(scratch / "proxy", spec.network, self._mirrors))
            forward = {port: str(scratch / str(port)) for port in spec.forward if self.isolated}
            for port, path in forward.items():
                await stack.enter_async_context(serve_forward(Path(path), port))
            services = [service.model_dump() for service in spec.services]
            limits = self.config.model_dump(include={"memory_mb", "processes"}) if self.isolated else None
            tmp = Path("/tmp") if self.isolated else scratch
            env = self._environment(spec, tmp, scratch)
            trust = self._java_trust(env, scratch)
            settings = self._settings(spec, env, trust)
            plan = {
                "scratch": str(scratch),
                "proxy": str(scratch / "proxy"),
                "forward": forward,
                "services": services,
                "limits": limits,
                "settings": list(settings.env),
                "files": settings.files,
                "folder": str(tmp / ".octo-code"),
                "home": str(self.home_of(spec)),
            }
            process = await asyncio.create_subprocess_exec(
                *(self._bubblewrap(spec, scratch, trust) if self.isolated else []),
                *(os.path.realpath(sys.executable), "-I", "-S", inside.__file__, *argv),
                cwd=spec.tree,
                env={**env, **settings.env, inside.PLAN: marshal.dumps(plan).hex()},
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=stderr,
                start_new_session=True,
            )
            try:
                yield process
            finally:
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
                await exit_of(process)

    def _settings(
        self, spec: SandboxSpec, env: Mapping[str, str], trust: Mapping[Path, Path]
    ) -> ToolSettings:
        """What package managers are told. The repo's own variables win, except over the proxy."""
        if spec.registry_logins:
            require_logins(self._registries, self._logins)
        logins = self._logins if spec.registry_logins else {}
        settings = registry_settings(self._registries, logins)
        has_maven_registry = any(each.kind == "maven" for each in self._registries)
        if has_maven_registry or (self.isolated and shutil.which("java", path=env["PATH"])):
            settings |= java_settings(self._registries, logins, spec.loopback_names)
        settings.env = {name: value for name, value in settings.env.items() if name not in spec.env}
        settings |= proxy_settings(spec.loopback_names)
        more = []
        if not self.isolated:
            more += [f"-Djavax.net.ssl.trustStore={store}" for store in trust.values()]
            # Java takes its home folder from the user's account, and not from HOME.
            more += [f"-Duser.home={spec.home}"] if has_maven_registry else []
        for name in ("MAVEN_OPTS", "GRADLE_OPTS"):
            settings.env[name] = " ".join([settings.env[name], *more, env.get(name, "")]).strip()
        return settings

    def _java_trust(self, env: Mapping[str, str], scratch: Path) -> dict[Path, Path]:
        """A file to use in place of Java's trust store, if that lacks any of the system's authorities."""
        store, bundle = java_store(env), self.toolchains.env.get("SSL_CERT_FILE")
        if not (store and bundle and (extended := extended_java_store(store, Path(bundle)))):
            return {}
        (scratch / "cacerts").write_bytes(extended)
        return {store: scratch / "cacerts"}

    @contextlib.contextmanager
    def _npm_environment(self) -> Iterator[Mapping[str, str]]:
        """Give the variables for the npm that fetches pnpm and Yarn: the host's, plus any mirror."""
        mirrors = [each for each in self._registries if each.kind == "npm" and each.is_mirror]
        settings = npm_settings(mirrors, self._logins)
        env = {**certificate_settings(os.environ), **os.environ, **settings.env}
        with tempfile.NamedTemporaryFile("w", prefix="octo-code-") as npmrc:
            npmrc.write(settings.files.get(".npmrc", ""))
            npmrc.flush()
            yield env | {"npm_config_userconfig": npmrc.name} if mirrors else env

    def _environment(self, spec: SandboxSpec, tmp: Path, scratch: Path) -> dict[str, str]:
        (scratch / "gitconfig").write_text(GIT_CONFIG)
        home = self.home_of(spec)
        path = [
            *(self.tree_of(spec) / folder for folder in spec.path),
            *spec.toolset.path,
            *(home / folder for folder in (".local/bin", "go/bin", ".cargo/bin")),
        ]
        return {
            **self.toolchains.env,
            **spec.toolset.env,
            "PATH": os.pathsep.join([*map(str, path), self.toolchains.env["PATH"]]),
            "HOME": str(home),
            "TMPDIR": str(tmp),
            "USER": "agent",
            "SHELL": "/bin/bash" if Path("/bin/bash").exists() else "/bin/sh",
            "GIT_CONFIG_SYSTEM": str(scratch / "gitconfig"),
            # Or `npm install --global` would write beside Node, which is read-only.
            "NPM_CONFIG_PREFIX": str(home / ".local"),
            "LANG": "C.UTF-8",
            "CI": "true",
            "NO_COLOR": "1",
            "NODE_USE_ENV_PROXY": "1",
            **spec.env,
        }

    def _bubblewrap(self, spec: SandboxSpec, scratch: Path, trust: Mapping[Path, Path]) -> list[str | Path]:
        args: list[str | Path] = [self._bwrap or likely_bubblewrap(self.tools), *ISOLATION.split()]
        for temporary in ("/tmp", "/var/tmp", "/dev/shm"):
            args += ["--size", str(self.config.memory_mb * 2**20), "--tmpfs", temporary]
        for folder in SYSTEM:
            link = folder.is_symlink()
            args += ["--symlink", folder.readlink(), folder] if link else ["--ro-bind-try", folder, folder]
        hosts = f"127.0.0.1 localhost sandbox {' '.join(spec.loopback_names)}\n::1 localhost\n"
        for name, text in {**ETC_FILES, "hosts": hosts}.items():
            (scratch / name).write_text(text)
            args += ["--ro-bind", scratch / name, f"/etc/{name}"]
        shown = [*self.toolchains.folders, *(path.expanduser() for path in self.config.read_only)]
        for folder in shown:
            args += ["--ro-bind-try", folder, folder]
        for path in self._private:
            if path.exists() and any(map(path.is_relative_to, (*SYSTEM, *shown))):
                args += ["--tmpfs", path] if path.is_dir() else ["--ro-bind", os.devnull, path]
        for path in (*spec.toolset.folders, *spec.readable, scratch, Path(inside.__file__)):
            args += ["--ro-bind", path, path]
        for store, extended in trust.items():
            args += ["--ro-bind", extended, store]
        for own, name, place in ((spec.home, "home", HOME), (spec.tree, "tree", TREE)):
            if place == TREE and not spec.writable:
                args += ["--ro-bind", own, place]
            elif spec.underlay:
                work = tempfile.mkdtemp(prefix="overlay-", dir=own.parent)
                args += ["--overlay-src", spec.underlay / name, "--overlay", own, work, place]
            else:
                args += ["--bind", own, place]
        if not spec.writable_git:
            args += ["--ro-bind-try", spec.tree / ".git", TREE / ".git"]
        return [*args, "--remount-ro", "/", "--chdir", TREE]


@contextlib.contextmanager
def empty_spec(readable: Sequence[Path] = ()) -> Iterator[SandboxSpec]:
    """A spec with no repo and no network, for checks."""
    with scratch_folder() as folder:
        yield SandboxSpec(folder, folder, Network([]), readable=readable)


async def exit_of(process: asyncio.subprocess.Process) -> int:
    """Wait for the process to exit. `process.wait()` also waits for pipes that a stray child may hold."""
    while process.returncode is None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(0.1):
                await process.wait()
    return process.returncode


async def _finish_reading(reading: Awaitable[object]) -> None:
    """Wait briefly for the rest of the output. A stray child may hold the pipes open for ever."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(2):
            await reading


async def keep_tail(stream: asyncio.StreamReader, kept: bytearray, size: int) -> None:
    while data := await stream.read(2**16):
        kept += data
        del kept[:-size]
