"""The first process in the sandbox: opens the ways out, starts the services, runs the command.

It runs on a bare interpreter (`-I -S`) before every command. Importing `json`, `pathlib`, `socket`,
`threading` and `subprocess` would more than double its time, so it uses the low-level modules instead.
"""

import _socket
import _thread
import fcntl
import itertools
import marshal
import os
import sys
import time

# A variable and not an argument, which every user of the machine could read.
PLAN = "OCTO_CODE_PLAN"
# Stands for the proxy's port, which is known only here.
PROXY_PORT = "@OCTO_CODE_PROXY_PORT@"
SERVICE_FAILED = 125
OVER_LIMIT = 137
SERVICE_SECONDS = 60
WATCH_SECONDS = 0.25
SIGPIPE, SIGTERM, SIGXFSZ = 13, 15, 25


def relay(port: int, path: str) -> int:
    """Pass connections to a loopback port on to a unix socket of the bot."""
    listener = _socket.socket()
    listener.setsockopt(_socket.SOL_SOCKET, _socket.SO_REUSEADDR, 1)
    listener.bind(("127.0.0.1", port))
    listener.listen()

    def accept() -> None:
        while True:
            client = _socket.socket(fileno=listener._accept()[0])  # type: ignore[attr-defined]
            bot = _socket.socket(_socket.AF_UNIX)
            bot.connect(path)
            for ends in ((client, bot), (bot, client)):
                _thread.start_new_thread(pump, ends)

    _thread.start_new_thread(accept, ())
    return int(listener.getsockname()[1])


def pump(source: _socket.socket, sink: _socket.socket) -> None:
    from contextlib import suppress

    with suppress(OSError):
        while data := source.recv(2**16):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(_socket.SHUT_WR)


class Service:
    def __init__(self, run: str, ready: str | None) -> None:
        import subprocess

        self.run, self.ready, self.deadline = run, ready, time.monotonic() + SERVICE_SECONDS
        name = os.path.expandvars(f"$TMPDIR/service-{time.monotonic_ns()}.log")
        self.log = os.open(name, os.O_RDWR | os.O_CREAT)
        self.answer = os.open(f"{name}.ready", os.O_RDWR | os.O_CREAT | os.O_APPEND)
        self.process = subprocess.Popen(
            run, shell=True, stdin=subprocess.DEVNULL, stdout=self.log, stderr=self.log
        )

    def wait(self) -> None:
        while self.ready and not self.answers(self.ready):
            if self.process.poll() or time.monotonic() > self.deadline:
                said = (tail(self.log) + tail(self.answer)).decode(errors="replace")
                print(f"The service `{self.run}` did not become ready:\n{said}", file=sys.stderr)
                sys.exit(SERVICE_FAILED)
            time.sleep(0.05)

    def answers(self, ready: str) -> bool:
        import subprocess

        os.ftruncate(self.answer, 0)
        return not subprocess.call(
            ready, shell=True, stdin=subprocess.DEVNULL, stdout=self.answer, stderr=self.answer
        )


def tail(file: int) -> bytes:
    return os.pread(file, 2000, max(0, os.fstat(file).st_size - 2000))


def start_services(services: list[dict[str, str]]) -> None:
    """Start each service once the one before is ready. Neighbours marked `parallel` start together."""
    for parallel, neighbours in itertools.groupby(services, lambda each: each["parallel"]):
        started = (Service(each["run"], each["ready"]) for each in neighbours)
        for service in list(started) if parallel else started:
            service.wait()


def link_settings(files: dict[str, str], folder: str, home: str) -> None:
    """Link short-lived settings files into the home folder, which is cached and must not hold them."""
    for name, text in files.items():
        file, link = f"{folder}/{name}", f"{home}/{name}"
        os.makedirs(os.path.dirname(file), exist_ok=True)
        with open(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as settings:
            settings.write(text.encode())
        try:
            os.makedirs(os.path.dirname(link), exist_ok=True)
            if os.path.islink(link) and not os.path.exists(link):
                os.unlink(link)
            os.symlink(file, link)
        except OSError:
            continue  # A file that set-up put there stays.


def watch(limits: dict[str, int]) -> None:
    """End everything here once it holds too much. An rlimit counts one process, and none of root's."""
    while True:
        time.sleep(WATCH_SECONDS)
        pids, pages = [name for name in os.listdir("/proc") if name.isdigit()], 0
        for pid in pids:
            try:
                with open(f"/proc/{pid}/statm", "rb") as statm:
                    _, resident, shared, *_ = statm.read().split()
            except OSError:
                continue  # It has just ended.
            pages += int(resident) - int(shared)
        used = {"processes": len(pids), "memory_mb": pages * os.sysconf("SC_PAGE_SIZE") // 2**20}
        for name in (name for name, limit in limits.items() if used[name] > limit):
            print(
                f"\nocto-code: ended, over the limit of {limits[name]} in `sandbox.{name}`",
                file=sys.stderr,
                flush=True,
            )
            os._exit(OVER_LIMIT)


def end_with(scratch: str) -> None:
    """End the command once the bot has given up this folder's lock, or has died.

    Bubblewrap does so too, but not if the bot's signal or death comes while it is starting.
    """
    try:
        fcntl.flock(os.open(scratch, os.O_RDONLY), fcntl.LOCK_SH)
    finally:
        os.killpg(0, SIGTERM)


def main() -> int:
    plan = marshal.loads(bytes.fromhex(os.environ.pop(PLAN)))
    port = str(relay(0, plan["proxy"]))
    for name in plan["settings"]:
        os.environ[name] = os.environ[name].replace(PROXY_PORT, port)
    if files := {name: text.replace(PROXY_PORT, port) for name, text in plan["files"].items()}:
        link_settings(files, plan["folder"], plan["home"])
    for port, path in plan["forward"].items():
        relay(int(port), path)
    if plan["limits"]:
        _thread.start_new_thread(watch, (plan["limits"],))
    _thread.start_new_thread(end_with, (plan["scratch"],))
    start_services(plan["services"])
    # Python ignores these two signals, and the command would inherit that.
    command = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, setsigdef=(SIGPIPE, SIGXFSZ))
    status = os.waitstatus_to_exitcode(os.waitpid(command, 0)[1])
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    os._exit(main())
