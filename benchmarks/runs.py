"""How long a run takes.

`vs_bare`: a one-line fix with its test in the sample repo, with pytest as the gate. The bot is timed from the
message to its result, with its default checks. The bare script fetches, adds a worktree, makes the same
dispatcher, planner, coder, probe and reviewer calls with the same command line and replies, with the probe
beside the coder too, but with short prompts and no sandbox. It runs the gate once, commits and pushes.
After one warm-up each, the two take turns. Every round has a new change on the same base commit. The figure
is the median of the ratios of 15 pairs.

`own_share`: for the same request, the time between message and result in which the bot has no child process,
sampled from /proc every 2 ms, as a share of the bare script's time right afterwards. It has 7 pairs of its
own, since sampling costs time. The median.

`warm_start_seconds`: a repo of 20,000 files whose set-up makes 300 MB in 3,000 files. A first request fills
the cache. Later ones are too small for a planner, so their first engine is the coder, who needs the whole
worktree. Timed from the message until the model hears the coder, so with the engine's start-up. The median.
"""

import asyncio
import sys
import time
from asyncio.subprocess import PIPE
from operator import truediv
from statistics import median

from benchmarks import sampler
from benchmarks.bare import BareScript
from benchmarks.figures import Figure, spread
from benchmarks.model import StatelessModel
from benchmarks.sampler import children
from benchmarks.stage import is_quiet, open_team
from handlers.demo.model import ScriptedModel, answer
from handlers.demo.sample import SAMPLE
from tests.dispatcher import as_usual
from tests.scripts import PLAIN_REQUEST
from tests.team import until

GATE = "python3 -m pytest -q"
PAIRS, SAMPLED_PAIRS = 15, 7


async def against_bare(quick):
    bot, bare, own, shares = [], [], [], []
    async with open_team(StatelessModel()) as team:
        script = BareScript(team, team.add_repo(gates=[GATE]), GATE)
        await script.clone()
        await team.start()
        for number in range(1 + (3 if quick else PAIRS)):
            start, end = await _ask(team, number)
            bot.append(end - start)
            by_bot = _take_calls(team.model)
            bare.append(await _bare_seconds(script, number))
            by_script = _take_calls(team.model)
            assert by_bot == by_script, f"Make the bare script call as the bot does: {by_script}, {by_bot}"
        for _ in range(2 if quick else SAMPLED_PAIRS):
            own.append(await _own_seconds(team, number := len(team.results)))
            shares.append(own[-1] / await _bare_seconds(script, number))
    bot, bare = bot[1:], bare[1:]
    return {
        "vs_bare": Figure(median(map(truediv, bot, bare)), f"bot {spread(bot)}, bare {spread(bare)}"),
        "own_share": Figure(median(shares), spread(own)),
    }


async def _bare_seconds(script, number):
    start = time.monotonic()
    await script.carry_out(f"{PLAIN_REQUEST}, round {number}")
    return time.monotonic() - start


def _take_calls(model):
    """List the roles that have called the model since the last time."""
    roles = sorted(request.role for request in model.requests)
    model.requests.clear()
    return roles


async def _own_seconds(team, number):
    argv = [sys.executable, sampler.__file__, str(team.process.pid)]
    sampling = await asyncio.create_subprocess_exec(*argv, stdin=PIPE, stdout=PIPE)
    await sampling.stdout.readline()
    try:
        start, end = await _ask(team, number)
    finally:
        sampling.stdin.close()
        printed, _ = await sampling.communicate()
    stretches = (map(float, line.split()) for line in printed.splitlines())
    return sum(max(0, min(to, end) - max(since, start)) for since, to in stretches)


async def warm_start(quick):
    count, megabytes = (2_000, 30) if quick else (20_000, 300)
    files = {
        f"data/{number // 100}/{number}.txt": f"{number}\n" * 100 for number in range(count - len(SAMPLE))
    }
    setup = f"mkdir deps && head -c {megabytes}000000 /dev/urandom | split -b 100000 -a 4 - deps/"
    model = ScriptedModel(default_replies={"coder": answer("There is no typo."), "dispatcher": as_usual})
    seconds = []
    async with open_team(model) as team:
        team.add_repo(files=SAMPLE | files, setup=setup)
        await team.start()
        for number in range(1, 4 if quick else 5):
            model.requests.clear()
            start = time.monotonic()
            team.say("fix the typo in README.md in shop")
            await until(lambda number=number: team.engine_calls or len(team.results) >= number)
            seconds.append(time.monotonic() - start)
            assert team.engine_calls and team.engine_calls[0].role == "coder", team.octo.sent[-1].text
            await team.result(number)
            await until(lambda: is_quiet(team))
    told = f"{spread(seconds[1:])}; {count} files, {megabytes} MB; cold {seconds[0]:.1f} s"
    return {"warm_start_seconds": Figure(median(seconds[1:]), told)}


async def _ask(team, number):
    """When the message was sent and when its result came."""
    start = time.monotonic()
    team.say(f"{PLAIN_REQUEST}, round {number}")
    result = await team.result(number + 1)
    end = time.monotonic()
    assert result.text.startswith("✅") and "without the change" in result.text, f"No proof: {result.text}"
    await until(lambda: is_quiet(team) and not children(team.process.pid))
    return start, end
