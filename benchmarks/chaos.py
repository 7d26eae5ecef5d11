"""Seeded fault trials against the real bot, engine, sandbox and git.

Each trial starts a new bot, sends one request and injects one fault. The faults take turns:

- SIGKILL at a step boundary, for every step in turn, just before and just after DBOS records the step.
- SIGKILL at a random moment: once, twice, or with the runs' folders wiped. SIGTERM at a random moment.
- From a random moment, an outage of Octo, the forge or the model that lasts until the bot has run into it
  and for up to two seconds more. Or a limit on file size for up to two seconds, which stands for a full disk.

A random moment is a random step and a random share of the time that it took in a rehearsal with no fault.
The boundary trials and a quarter of the others need a repair. Where an outage of the forge, the model or the
disk ends a run as FailedBlocked, the trial says `retry`. A bot that a full disk ends is started again.

Afterwards there must be one pull request with the change, one thread, one result for each run, and no
process or worktree left. No engine call whose reply was stored may be paid for again, and the model may be
asked again only for the call that the fault cut short. The ledger must match what the model served, less at
most one reply for each signal at a random moment.

A seed fixes the fault, the step and the share. The scheduling of processes still varies.
"""

import argparse
import asyncio
import json
import random
import sys

from benchmarks import tripwire
from benchmarks.faults import BOUNDARIES, FAULTS
from benchmarks.stage import run_quietly, show
from benchmarks.trial import INTAKE, Trial, run_trial


def plan_trial(seed, rehearsals):
    """`rehearsals` has the seconds of each step, without and with a repair."""
    turn, kind = divmod(seed, len(FAULTS))
    fault, dice = list(FAULTS)[kind], random.Random(f"moment {seed}")
    if fault in BOUNDARIES:
        steps = [step for step in rehearsals[True] if step != INTAKE]
        return Trial(seed, fault, steps[turn % len(steps)], slips=True)
    slips = dice.random() < 0.25
    step, seconds = dice.choice(list(rehearsals[slips].items()))
    return Trial(seed, fault, step, dice.random() * seconds, slips)


async def rehearse(slips):
    found = await run_trial(Trial(0, None, slips=slips))
    if found.violations:
        sys.exit(f"{found.log}\nA request fails even with no fault. Fix that first: {found.violations}")
    return found.seconds


async def run_trials(seeds, jobs, show_log):
    rehearsals = {slips: await rehearse(slips) for slips in (False, True)}
    slots = asyncio.Semaphore(jobs)

    async def run(trial):
        async with slots:
            found = await run_trial(trial)
        for violation in found.violations:
            where = f"{trial.fault} at {trial.step} + {trial.delay:.2f} s"
            show(f"{where}: {violation}\n  again: --trials 1 --seed {trial.seed}")
        if found.violations and show_log:
            show(found.log)
        return trial, found

    return await asyncio.gather(*(run(plan_trial(seed, rehearsals)) for seed in seeds))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0, help="of the first trial; the others count up")
    parser.add_argument("--jobs", type=int, default=2, help="trials at a time")
    options = parser.parse_args()
    if min(options.trials, options.jobs) < 1:
        parser.error("give at least 1 for --trials and --jobs")
    seeds = range(options.seed, options.seed + options.trials)
    with tripwire.installed():
        done = run_quietly(run_trials(seeds, options.jobs, show_log=options.trials == 1))
    row = "{:<20}{:>8}{:>9}{:>7}{:>12}".format
    show(row("fault", "trials", "retries", "exits", "violations"))
    for fault in FAULTS:
        if own := [
            (found.retries, found.exits, len(found.violations)) for t, found in done if t.fault == fault
        ]:
            show(row(fault, len(own), *map(sum, zip(*own, strict=True))))
    violations = sum(len(found.violations) for _, found in done)
    show(json.dumps({"trials": len(done), "violations": violations}))
    sys.exit(bool(violations))


if __name__ == "__main__":
    main()
