"""Usage: wrap.py PROBE ARGS. Starts a probe that wraps a program, on an interpreter with no site."""

import os
import sys

if __name__ == "__main__":
    sys.path.insert(0, __file__.rsplit(os.sep, 2)[0])
    status = __import__(f"octo_probes.{sys.argv[1]}", fromlist=["main"]).main(sys.argv[2:])
    sys.exit(status if status >= 0 else 128 - status)
