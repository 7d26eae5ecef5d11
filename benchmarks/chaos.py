"""Seeded fault trials against the real bot, engine, sandbox and git.

A series is five trials on one new bot: a request that needs a repair, a follow-up to its pull request, the
merge of that, a request that waits for approval, and three requests at once. Series take turns on SQLite with
one worker, and on PostgreSQL with two. Each trial has one fault, and the faults take turns:

- SIGKILL at a step boundary, just before or just after DBOS records the step.
- SIGKILL at a random moment: once, twice, or with the disk wiped. SIGTERM at a random moment.
- From a random moment, an outage of Octo, the forge or the model that lasts until the bot has run into it
  and for up to two seconds more. Or a limit on file size for up to two seconds, which stands for a full disk.
- On PostgreSQL also a worker that is frozen until the other has taken over, and dropped connections.

A random moment is a random step and a random share of the time that it took in a rehearsal with no fault.
Where an outage of the forge, the model or the disk ends a run as FailedBlocked, the trial asks again. A
worker that a full disk ends is started again. `benchmarks/promises.py` has what must hold afterwards.

A series' seed fixes its faults, steps and shares. The scheduling of processes still varies.
SIGTERM or Ctrl-C ends the trials, and prints the totals so far.
"""

import argparse
import asyncio
import contextlib
import itertools
import json
import random
import signal
import sys
import time

from benchmarks import tripwire
from benchmarks.faults import BOUNDARIES, FAULTS, ONLY_ON_POSTGRES
from benchmarks.scenarios import SCENARIOS
from benchmarks.stage import run_quietly, show
from benchmarks.trial import INTAKE, Trial, run_series
from tests.servers.postgres import new_database, postgres

DATABASES = ("SQLite", "PostgreSQL")


def plan_series(seed, rehearsal):
    """`rehearsal` has the seconds of each step, by scenario."""
    turn, on_postgres = divmod(seed, 2)
    faults = [fault for fault in FAULTS if on_postgres or fault not in ONLY_ON_POSTGRES]
    dice, trials = random.Random(f"series {seed}"), []
    for number, scenario in enumerate(SCENARIOS):
        fault = faults[(turn + 7 * number) % len(faults)]
        steps = [step for step in rehearsal[scenario] if step != INTAKE or fault not in BOUNDARIES]
        step = dice.choice(steps)
        delay = 0 if fault in BOUNDARIES else dice.random() * rehearsal[scenario][step]
        trials.append(Trial(scenario, fault, step, delay, dice.getrandbits(32)))
    return trials


async def rehearse():
    done = [each async for each in run_series([Trial(scenario) for scenario in SCENARIOS])]
    trial, found = done[-1]
    if found.violations:
        sys.exit(f"{found.log}\nThe {trial.scenario} fails with no fault. Fix that first: {found.violations}")
    return {trial.scenario: found.seconds for trial, found in done}


async def run_trials(options, server, done):
    """Run the series, and add each trial to `done` as it ends."""
    rehearsal, started = await rehearse(), time.monotonic()
    seeds, left = itertools.count(options.seed), options.trials

    async def work():
        nonlocal left
        while left > 0:
            seed = next(seeds)
            trials, database = plan_series(seed, rehearsal)[:left], DATABASES[seed % 2]
            left -= len(trials)
            url = new_database(server, f"series_{seed}") if seed % 2 else None
            async with contextlib.aclosing(run_series(trials, url)) as series:
                async for trial, found in series:
                    done.append((database, trial, found))
                    what = (
                        f"{database}, {trial.scenario}: {trial.fault} at {trial.step} + {trial.delay:.2f} s"
                    )
                    show(f"{len(done)}/{options.trials} after {time.monotonic() - started:.0f} s. {what}")
                    for violation in found.violations:
                        show(f"  VIOLATION: {violation}\n  again: --trials {len(SCENARIOS)} --seed {seed}")
                    if found.violations and options.logs:
                        show(found.log)

    await asyncio.gather(*(work() for _ in range(options.jobs)))


async def run_until_stopped(options, server):
    """Gives the number of violations."""
    done = []
    trials = asyncio.create_task(run_trials(options, server, done))
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, lambda: trials.cancelling() or trials.cancel())
    try:
        with contextlib.suppress(asyncio.CancelledError):
            await trials
    finally:
        violations = show_totals(done)
    return violations


def show_totals(done):
    row = "{:<20}{:>8}{:>9}{:>7}{:>12}".format
    show(row("", "trials", "retries", "exits", "violations"))
    for name in (*DATABASES, *SCENARIOS, *FAULTS):
        own = [found for database, trial, found in done if name in (database, trial.scenario, trial.fault)]
        if counts := [(found.retries, found.exits, len(found.violations)) for found in own]:
            show(row(name, len(own), *map(sum, zip(*counts, strict=True))))
    violations = sum(len(found.violations) for *_, found in done)
    show(json.dumps({"trials": len(done), "violations": violations}))
    return violations


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--trials", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0, help="of the first series; the others count up")
    parser.add_argument("--jobs", type=int, default=4, help="series at a time")
    parser.add_argument("--logs", action="store_true", help="print the bot's log after a violation")
    options = parser.parse_args()
    if min(options.trials, options.jobs) < 1:
        parser.error("give at least 1 for --trials and --jobs")
    with tripwire.installed(), postgres() as server:
        sys.exit(bool(run_quietly(run_until_stopped(options, server))))


if __name__ == "__main__":
    main()
