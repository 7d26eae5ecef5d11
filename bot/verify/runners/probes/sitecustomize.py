"""Python imports this at start-up, because the gate has its folder on PYTHONPATH."""

import sys

if sys.version_info >= (3, 7):  # noqa: UP036
    __import__("octo_probes.python_start").python_start.start()
