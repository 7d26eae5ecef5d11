"""The first process in the sandbox: opens the ways out, starts the services, runs the command.

It runs on a bare interpreter (`-I -S`) and before every command, so it imports little.
"""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time

SERVICE_FAILED = 125
OVER_LIMIT = 137
SERVICE_SECONDS = 60
WATCH_SECONDS = 0.25


def relay(port: int, path: str) -> int:
    """Pass connections to a loopback port on to a unix socket of the bot."""
    listener = socket.create_server(("127.0.0.1", port))

    def pump(source: socket.socket, sink: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(2**16):
                sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_WR)

    def accept() -> None:
        while True:
            client, _ = listener.accept()
            bot = socket.socket(socket.AF_UNIX)
            bot.connect(path)
            for ends in ((client, bot), (bot, client)):
                threading.Thread(target=pump, args=ends, daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    return int(listener.getsockname()[1])


def start_service(run: str, ready: str | None) -> None:
    log = os.open(os.path.expandvars(f"$TMPDIR/service-{time.monotonic_ns()}.log"), os.O_RDWR | os.O_CREAT)
    service = subprocess.Popen(run, shell=True, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    deadline = time.monotonic() + SERVICE_SECONDS
    while ready and subprocess.call(ready, shell=True, stdin=subprocess.DEVNULL, stdout=log, stderr=log):
        if service.poll() or time.monotonic() > deadline:
            said = os.pread(log, 2000, 0).decode(errors="replace")
            print(f"The service `{run}` did not become ready:\n{said}", file=sys.stderr)
            sys.exit(SERVICE_FAILED)
        time.sleep(0.1)


def watch(limits: dict[str, int]) -> None:
    """End everything here once it holds too much. An rlimit counts one process, and none of root's."""
    while True:
        time.sleep(WATCH_SECONDS)
        pids, pages = [name for name in os.listdir("/proc") if name.isdigit()], 0  # noqa: PTH208
        for pid in pids:
            with contextlib.suppress(OSError), open(f"/proc/{pid}/statm") as statm:  # noqa: PTH123
                _, resident, shared, *_ = statm.read().split()
                pages += int(resident) - int(shared)
        used = {"processes": len(pids), "memory_mb": pages * os.sysconf("SC_PAGE_SIZE") // 2**20}
        for name in (name for name, limit in limits.items() if used[name] > limit):
            print(
                f"\nocto-code: ended, over the limit of {limits[name]} in `sandbox.{name}`",
                file=sys.stderr,
                flush=True,
            )
            os._exit(OVER_LIMIT)


def die_with(parent: int) -> None:
    """What bubblewrap does for us where there is a sandbox."""
    while os.getppid() == parent:
        time.sleep(WATCH_SECONDS)
    os.killpg(0, signal.SIGTERM)


def main() -> int:
    plan = json.loads(sys.argv[1])
    proxy = f"http://127.0.0.1:{relay(0, plan['proxy'])}"
    for name, value in {
        "http_proxy": proxy,
        "https_proxy": proxy,
        "no_proxy": "localhost,127.0.0.1,::1",
    }.items():
        os.environ[name] = os.environ[name.upper()] = value
    for port, path in plan["forward"].items():
        relay(int(port), path)
    if plan["limits"]:
        threading.Thread(target=watch, args=[plan["limits"]], daemon=True).start()
    else:
        threading.Thread(target=die_with, args=[os.getppid()], daemon=True).start()
    for service in plan["services"]:
        start_service(service["run"], service["ready"])
    status = subprocess.call(sys.argv[2:])
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main())
