"""How the bot answers under load.

`ack_p95_ms`: 8 runs are active, each with an engine that makes a tool call every two seconds. Further
requests arrive in the group one at a time, 0.1 to 0.4 s after the last was acknowledged. Timed from the event
entering Octo's queue until Octo has the acknowledgement in the task's new thread. The 95th percentile.

`burst_lost`: 2,000 messages enter the queue at once, and every tenth enters twice. Each asks for the status
of a different task, so each reply names its message. The number that Octo got no reply to, or more than one.

`idle_cpu_percent`, `idle_rss_mb`: 1,000 runs wait for approval. The bot, started as `octo-code serve` with no
launcher, answers one `status` and is then left alone for 15 s. Its CPU time as a share of one core, and its
largest resident size, from /proc.

`history_ratio`: two bots, with 100 and with 100,000 past runs of one person in one group, take turns to
answer `status` and then to acknowledge a request. The ratio of the medians, for the worse of the two.
"""

import asyncio
import contextlib
import os
import random
import re
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from statistics import median, quantiles

from benchmarks.figures import Figure, spread
from benchmarks.seeding import seed_runs
from benchmarks.stage import is_quiet, open_team, query, within
from bot.store.tables import State
from handlers.demo.model import ScriptedModel, bash
from tests.scripts import PLAIN_REQUEST, Hold, costing
from tests.team import BIN, PATIENCE, until

ACTIVE = 8
FIRST_UNKNOWN_TASK = 10_000


async def acknowledgement(quick):
    working = replace(costing(0, bash("true")), before=lambda: asyncio.sleep(2))
    dice, delays = random.Random(0), []
    async with open_team(ScriptedModel(default_replies={"planner": working})) as team:
        team.add_repo()
        team.config["limits"] |= {"runs": ACTIVE, "runs_per_repo": ACTIVE}
        team.config["agents"] |= {"planner": {"turns": 1000}}
        await team.start()
        for number in range(ACTIVE):
            await _delay(team, f"{PLAIN_REQUEST}, round {number}", "👀")
        await until(
            lambda: len(query(team, "SELECT DISTINCT run_id FROM events WHERE kind='tool'")) == ACTIVE
        )
        for _ in range(20 if quick else 60):
            await asyncio.sleep(dice.uniform(0.1, 0.4))
            delays.append(await _delay(team, PLAIN_REQUEST, "👀"))
        assert not team.results, f"A run ended too early: {team.results[0].text}"
    return {"ack_p95_ms": Figure(quantiles(delays, n=20, method="inclusive")[-1], spread(delays, "ms"))}


async def burst(quick):
    numbers = range(FIRST_UNKNOWN_TASK, FIRST_UNKNOWN_TASK + (200 if quick else 2000))
    async with open_team(ScriptedModel()) as team:
        team.add_repo()
        await team.start()
        start = time.monotonic()
        events = [team.say(f"/status T{number}", uid=("u_ann", "u_bob")[number % 2]) for number in numbers]
        for event in events[::10]:
            team.octo.redeliver(event)
        await within(5 * PATIENCE, lambda: is_quiet(team), every=0.5)
        seconds = time.monotonic() - start
    replies = Counter(int(number) for each in team.octo.sent for number in re.findall(r"T(\d+)", each.text))
    lost, doubled = sum(not replies[each] for each in numbers), sum(replies[each] > 1 for each in numbers)
    told = f"{lost} lost and {doubled} doubled of {len(numbers)}, in {seconds:.0f} s"
    return {"burst_lost": Figure(lost + doubled, told)}


async def idle(quick):
    async with open_team(ScriptedModel()) as team:
        team.add_repo()
        seed_runs(team, 1000, State.WAITING)
        team.write_config()
        # A forked process doesn't count the shared pages that it has not touched.
        with team.log.open("w") as log:
            team.process = await asyncio.create_subprocess_exec(
                BIN / "octo-code", "serve", cwd=team.home, env=team.env, stdout=log, stderr=log
            )
        await _delay(team, "/status", "T1000")
        await asyncio.sleep(1)
        samples = [_usage(team.process.pid)]
        for _ in range(1 if quick else 3):
            await asyncio.sleep(5)
            samples.append(_usage(team.process.pid))
        assert query(team, "SELECT state, count(*) FROM runs GROUP BY state") == [(State.WAITING, 1000)]
    times, cpu, sizes = zip(*samples, strict=True)
    shares = [100 * (cpu[at] - cpu[at - 1]) / (times[at] - times[at - 1]) for at in range(1, len(samples))]
    return {
        "idle_cpu_percent": Figure(sum(shares) / len(shares), spread(shares, "%")),
        "idle_rss_mb": Figure(max(sizes), spread(sizes, "MB")),
    }


async def history(quick):
    sizes, teams, ratios, told = (100, 10_000 if quick else 100_000), {}, [], []
    async with contextlib.AsyncExitStack() as stack:
        for size in sizes:
            # The first request holds the only slot, so that the others cost no more than their intake.
            model = ScriptedModel(default_replies={"planner": Hold().at(bash("true"))})
            team = teams[size] = await stack.enter_async_context(open_team(model))
            team.add_repo()
            team.config["limits"]["runs"] = 1
            seed_runs(team, size, State.ENDED)
        for team in teams.values():
            await team.start()
        for name, text, reply in (("status", "/status", "T10"), ("intake", PLAIN_REQUEST, "👀")):
            for team in teams.values():
                await _delay(team, text, reply)
            if name == "intake":
                await until(lambda: all(team.model.requests for team in teams.values()))
            delays = {size: [] for size in sizes}
            for size in sizes * (7 if quick else 15):
                await asyncio.sleep(0.1)
                delays[size].append(await _delay(teams[size], text, reply))
            few, many = delays.values()
            ratios.append(median(many) / median(few))
            told.append(f"{name} {spread(many, 'ms')} against {spread(few, 'ms')}")
    return {"history_ratio": Figure(max(ratios), "; ".join([*told, f"{sizes[1]} runs"]))}


async def _delay(team, text, reply):
    """Milliseconds from saying this in the group until a new message that contains `reply`."""
    sent, start = team.octo.sent, time.monotonic()
    before = len(sent)
    team.say(text)
    await team.octo.until(lambda: any(reply in each.text for each in sent[before:]), PATIENCE)
    return (time.monotonic() - start) * 1000


def _usage(pid):
    """Now, CPU seconds with those of ended children, and resident megabytes."""
    stat = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    cpu = sum(map(int, stat[11:15])) / os.sysconf("SC_CLK_TCK")
    return time.monotonic(), cpu, int(stat[21]) * os.sysconf("SC_PAGE_SIZE") / 1e6
