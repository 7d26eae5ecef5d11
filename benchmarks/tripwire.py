"""The tests' launcher with DBOS's step call wrapped, so that the bot itself needs no hook.

Each step of a run that begins leaves a link to its process id, such as `code-1`, in the folder
`TRIPWIRE_STEPS`. A link can be made on a full disk too.
"""

import atexit
import contextlib
import functools
import itertools
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path
from unittest import mock

from dbos import DBOS

from tests import launcher

FOLDER = "TRIPWIRE_STEPS"


def arm(folder, step, side):
    """Have SIGKILL sent when the step has done its work, "before" or "after" DBOS has recorded it."""
    (folder / f"kill-{side}-{step}").touch()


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
    def begin(folder, name):
        steps = (folder / f"{name}-{count}" for count in itertools.count(1))
        while True:
            with contextlib.suppress(FileExistsError):
                (step := next(steps)).symlink_to(str(os.getpid()))
                return step.name

    def reach(wire):
        with contextlib.suppress(FileNotFoundError):
            wire.unlink()
            os.kill(os.getpid(), signal.SIGKILL)

    async def wrapped(options, function, *args):
        if FOLDER not in os.environ or not DBOS.workflow_id.startswith("run-"):
            return await run_step(options, function, *args)
        folder, step = Path(os.environ[FOLDER]), None

        async def watched():
            nonlocal step
            step = begin(folder, options["name"])
            value = await function(*args)
            reach(folder / f"kill-before-{step}")
            return value

        value = await run_step(options, watched)
        reach(folder / f"kill-after-{step}")
        return value

    return wrapped


if __name__ == "__main__":
    DBOS.run_step_async = _wrap(DBOS.run_step_async)
    launcher._serve()
