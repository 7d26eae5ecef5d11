"""Whether one person's large input holds up another.

`stall_ms`: the bot works on each input below, from the request to its result. Meanwhile a bystander asks for
`cost` by DM, 0.1 s after each answer. The figure is the slowest of those answers over all inputs.
"""

import asyncio
import time

from benchmarks.figures import Figure
from benchmarks.stage import open_team
from handlers.demo.model import ScriptedModel, bash, reviewed
from handlers.demo.sample import CART, SAMPLE, TESTS
from tests.scripts import DONE, FIX, PLAIN_REQUEST, TEST, plan


def inputs(scale):
    """By name: more text for the repo's files, what the coder does besides the fix, and the request."""

    def many(line, count):
        return "".join(line.format(n=n, next=n + 1) for n in range(int(count * scale)))

    return {
        "10,000 functions": (
            {CART: many("def f{n}(a):\n    return a + {n}\n", 10_000)},
            "true",
            PLAIN_REQUEST,
        ),
        "5,000 tests": (
            {TESTS: many("    def test_{n}(self):\n        assert {n} < {next}\n", 5000)},
            "true",
            PLAIN_REQUEST,
        ),
        "a chain of 3,000 calls": (
            {"app.js": "q" + many("\n  .f{n}({n})", 3000)},
            "echo '.end()' >> app.js",
            PLAIN_REQUEST,
        ),
        "a minified file": (
            {"app.js": many("function f{n}(a){{return a+{n}}};", 10_000)},
            "echo 'f1(2)' >> app.js",
            PLAIN_REQUEST,
        ),
        "a 45 MB binary": ({}, f"head -c {int(45e6 * scale)} /dev/urandom > model.bin", PLAIN_REQUEST),
        "40,000 spaces": ({}, "true", f"{PLAIN_REQUEST}, tier{' ' * 40_000}."),
    }


async def stall(quick):
    slowest = {}
    for name, (more, command, request) in inputs(0.1 if quick else 1).items():
        async with open_team(
            ScriptedModel(default_replies={"planner": plan(), "reviewer": reviewed("No objection.")})
        ) as team:
            team.add_repo(files=SAMPLE | {path: SAMPLE.get(path, "") + text for path, text in more.items()})
            team.model.script(FIX, TEST, bash(command), DONE)
            await team.start()
            await team.settle()
            team.say(request, uid="u_eve")
            slowest[name] = 0
            while not team.results:
                count, asked = len(team.octo.sent), time.monotonic()
                team.dm("/cost")
                while not any("may spend" in each.text for each in team.octo.sent[count:]):
                    await asyncio.sleep(0.005)
                slowest[name] = max(slowest[name], round(1000 * (time.monotonic() - asked)))
                await asyncio.sleep(0.1)
            assert team.results[0].text.startswith("✅"), team.results[0].text
    return {
        "stall_ms": Figure(max(slowest.values()), "; ".join(f"{name}: {ms}" for name, ms in slowest.items()))
    }
