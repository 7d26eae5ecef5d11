"""The tests' launcher with DBOS's step call wrapped, so that the bot itself needs no hook.

Each step that begins leaves an empty file, such as `code-1`, in the folder `TRIPWIRE_STEPS`.
`TRIPWIRE_KILL=code-1:before` sends SIGKILL when that step has done its work but DBOS has not yet recorded
it, and `code-1:after` as soon as DBOS has.
"""

import atexit
import functools
import os
import signal
import socket
import subprocess
import sys
from collections import Counter
from pathlib import Path
from unittest import mock

from tests import launcher


def installed():
    """Within this block, bots start with the wrapper."""
    return mock.patch.object(launcher, "_parent", _parent)


@functools.cache
def _parent():
    ours, theirs = socket.socketpair()
    with theirs:
        argv, root = [sys.executable, "-m", __spec__.name], Path(__file__).parents[1]
        parent = subprocess.Popen(argv, cwd=root, stdin=theirs, env={"LANG": "C.UTF-8"})
    atexit.register(lambda: (ours.close(), parent.wait()))
    return ours


def _wrap(run_step):
    counts = Counter()

    def reach(point):
        if os.environ.get("TRIPWIRE_KILL") == point:
            os.kill(os.getpid(), signal.SIGKILL)

    async def wrapped(options, function, *args, **kwargs):
        counts[options["name"]] += 1
        step = f"{options['name']}-{counts[options['name']]}"

        async def watched(*args, **kwargs):
            if folder := os.environ.get("TRIPWIRE_STEPS"):
                Path(folder, step).touch()
            value = await function(*args, **kwargs)
            reach(f"{step}:before")
            return value

        value = await run_step(options, watched, *args, **kwargs)
        reach(f"{step}:after")
        return value

    return wrapped


if __name__ == "__main__":
    from dbos import DBOS

    DBOS.run_step_async = _wrap(DBOS.run_step_async)
    launcher._serve()
