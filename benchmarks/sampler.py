"""Prints the stretches of time in which a process has no child, until its own input is closed.

It is a process of its own, so that it doesn't hold up the stand-in servers that the bot waits for.
"""

import contextlib
import os
import select
import sys
import time

SAMPLE_SECONDS = 0.002


def children(pid):
    found = []
    with contextlib.suppress(OSError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            with contextlib.suppress(OSError), open(f"/proc/{pid}/task/{thread}/children", "rb", 0) as file:
                found += map(int, file.read().split())
    return found


def sample(pid):
    """List the stretches that ended with a sample in which the process had no child."""
    stretches, last = [], time.monotonic()
    while not select.select([sys.stdin], [], [], SAMPLE_SECONDS)[0]:
        alone, now = not children(pid), time.monotonic()
        if alone:
            stretches.append((last, now))
        last = now
    return stretches


if __name__ == "__main__":
    print("ready", flush=True)
    for since, to in sample(int(sys.argv[1])):
        print(since, to)
