"""Starts `octo-code` as a real process, forked from one that has done the imports.

The imports take two seconds, and the tests start it hundreds of times.
"""

import asyncio
import atexit
import contextlib
import functools
import json
import os
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path


class Process:
    def __init__(self, pid, streams, out, err):
        self.pid, self.out, self.err, self.returncode = pid, out, err, None
        self._ended = asyncio.create_task(self._reap(*streams))

    async def _reap(self, reader, writer):
        with contextlib.closing(writer):
            self.returncode = int(await reader.readline())

    def send_signal(self, number):
        with contextlib.suppress(ProcessLookupError):
            os.kill(self.pid, number)

    async def wait(self):
        await asyncio.shield(self._ended)
        return self.returncode


async def launch(args, cwd, env, *, out, err, stdin=os.devnull):
    ours, theirs = socket.socketpair()
    order = {"args": args, "cwd": cwd, "env": env, "streams": [stdin, out, err]}
    with theirs:
        socket.send_fds(_parent(), [b"."], [theirs.fileno()])
    for path in (out, err):
        path.touch()
    reader, writer = await asyncio.open_connection(sock=ours)
    writer.write(json.dumps(order, default=str).encode() + b"\n")
    return Process(int(await reader.readline()), (reader, writer), out, err)


@functools.cache
def _parent():
    ours, theirs = socket.socketpair()
    with theirs:
        # With an empty environment, so that nothing of this machine's is inherited.
        argv = [sys.executable, "-P", __file__, *(["--warm"] if "pytest" in sys.modules else [])]
        parent = subprocess.Popen(argv, stdin=theirs, env={"LANG": "C.UTF-8"})
    atexit.register(lambda: (ours.close(), parent.wait()))
    return ours


def _serve():
    import gc

    import alembic.command  # noqa: F401

    import handlers.cli
    import handlers.service
    import handlers.terminal
    from bot.agents.prices import load_price_list
    from handlers.features import provided

    load_price_list()
    for module in ("cli", "chat", "console", "webhook"):
        provided(module, "")
    if "--warm" in sys.argv:
        _warm_up()
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    orders = socket.socket(fileno=os.dup(0))
    while descriptors := socket.recv_fds(orders, 1, 1)[1]:
        if not os.fork():
            orders.close()
            _supervise(socket.socket(fileno=descriptors[0]), handlers.cli.main)
        os.close(descriptors[0])


def _warm_up():
    """Do once what each bot would do on first use. Benchmarks go without, since they measure that too."""
    import alembic.config  # noqa: F401
    import anyio._backends._asyncio  # noqa: F401
    import httpcore  # noqa: F401

    import prompts
    from bot.app.operations import operations
    from bot.change.tiers import tier_of_diff
    from bot.verify import paths
    from bot.workspace.certificates import certificate_settings, extended_java_store, java_store

    operations()
    tier_of_diff({"a.py": 1}, None)
    for check in (paths.is_ci, paths.is_test, paths.is_docs, paths.is_tooling, paths.is_lock_file):
        check("a.txt")
    for name in prompts._jinja.list_templates(extensions=["j2"]):
        prompts._jinja.get_template(name)
    for topic in ("results", "stages"):
        for name in prompts.catalogue(topic):
            prompts._chat_text(f"{topic}.{name}", "en")
    if (store := java_store({"PATH": os.defpath})) and (
        bundle := certificate_settings({}).get("SSL_CERT_FILE")
    ):
        extended_java_store(store, Path(bundle))
    _start_from_a_migrated_database()


def _start_from_a_migrated_database():
    from dbos import DBOS

    from bot.runtime import worker
    from bot.store.database import FILE_NAME, Database

    with tempfile.TemporaryDirectory() as folder:
        (db := Database(Path(folder))).close()
        DBOS.migrate(db.url)
        with contextlib.closing(sqlite3.connect(db.path)) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        empty = db.path.read_bytes()

    def open_database(data, url=None, **options):
        # Only `serve`, which no test starts twice at the same moment.
        if options.get("serving") and not (url or (data / FILE_NAME).exists()):
            data.mkdir(mode=0o700, parents=True, exist_ok=True)
            (data / FILE_NAME).write_bytes(empty)
        return Database(data, url, **options)

    worker.Database = open_database


def _supervise(line, main):
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    order = json.loads(line.makefile().readline())
    if pid := os.fork():
        with contextlib.suppress(OSError):
            line.sendall(b"%d\n" % pid)
            line.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        os._exit(0)
    line.close()
    for number, path in enumerate(order["streams"]):
        with Path(path).open("ab" if number else "rb") as file:
            os.dup2(file.fileno(), number)
    os.chdir(order["cwd"])
    os.environ.clear()
    os.environ.update(order["env"])
    tempfile.tempdir = None  # found again, by the new environment
    sys.argv, status = ["octo-code", *order["args"]], 1
    try:
        main()
    except SystemExit as leaving:
        status = leaving.code or 0
    except BaseException:
        traceback.print_exc()
    sys.stdout.flush()
    os._exit(status)


if __name__ == "__main__":
    _serve()
