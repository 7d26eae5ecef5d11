"""Speed figures of the real bot, engine, sandbox and git, with stand-ins for Octo, GitHub and the model.

Each measurement's own file states its method. Measurements run one after another, each on a
new bot. Only the burst, which counts and doesn't time, goes on beside the idle bot. Use a quiet machine.
"""

import argparse
import asyncio
import json

from benchmarks import console, load, proof, runs, stalls
from benchmarks.figures import TARGETS
from benchmarks.stage import run_quietly, show

# Those of one batch run at the same time.
BATCHES = [
    {runs.against_bare: ["vs_bare", "own_share"]},
    {proof.proof_ratio: ["proof_ratio"]},
    {load.acknowledgement: ["ack_p95_ms"]},
    {runs.warm_start: ["warm_start_seconds"]},
    {load.burst: ["burst_lost"], load.idle: ["idle_cpu_percent", "idle_rss_mb"]},
    {load.history: ["history_ratio"]},
    {console.pages: ["console_p95_ms"]},
    {stalls.stall: ["stall_ms"]},
]
ROW = "{:<20}{:>9}{:>9}  {:<8}{}".format


async def measure(keys, quick):
    values = {}
    show(ROW("figure", "value", "target", "", "median (least to most)"))
    for batch in BATCHES:
        wanted = [measurement(quick) for measurement, gives in batch.items() if set(gives) & set(keys)]
        for figures in await asyncio.gather(*wanted):
            for key, figure in figures.items():
                values[key] = round(figure.value, 2)
                verdict = "met" if figure.value <= TARGETS[key] else "MISSED"
                show(ROW(key, values[key], f"≤ {TARGETS[key]}", verdict, figure.spread))
    return {key: values[key] for key in TARGETS if key in keys}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=TARGETS, metavar="KEY", help=", ".join(TARGETS))
    parser.add_argument("--quick", action="store_true", help="fewer rounds and a tenth of the large sizes")
    options = parser.parse_args()
    show(json.dumps(run_quietly(measure(options.only or list(TARGETS), options.quick))))


if __name__ == "__main__":
    main()
