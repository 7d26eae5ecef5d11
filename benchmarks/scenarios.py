"""What people ask of the bot in a series of trials, and the model that answers it."""

import re
from dataclasses import dataclass, field

from benchmarks.model import StatelessModel, news_of
from handlers.demo.model import answer, bash, reviewed
from tests.scripts import DONE, UNDERSTOOD, plan


@dataclass(frozen=True)
class Scenario:
    messages: tuple[str, ...]
    parts: dict[int, tuple[int, ...]]  # by task, the parts that its pull request holds afterwards
    in_thread: bool = False  # of the first task
    merges: bool = False


def _ask(part):
    return f"add a module for part {part} to shop"


# In this order, on one bot. The first request needs a repair.
SCENARIOS = {
    "request": Scenario((_ask(1),), {1: (1,)}),
    "follow-up": Scenario(("also add a module for part 2",), {1: (1, 2)}, in_thread=True),
    "merge": Scenario(("merge T1",), {1: (1, 2)}, merges=True),
    "approval": Scenario((f"P0: {_ask(3)}",), {2: (3,)}),
    "several": Scenario((_ask(4), _ask(5), _ask(6)), {3: (4,), 4: (5,), 5: (6,)}),
}
CODE = "def value():\n    return {value}\n\n\nVALUE = value()\n"
TEST = """\
import unittest

from shop.part{part} import value


class Part(unittest.TestCase):
    def test_part{part}(self):
        self.assertEqual(value(), {part})
"""
WRONG = 99


@dataclass
class PartsModel(StatelessModel):
    parts: list[int] = field(default_factory=list)  # that each of `served` was for

    def stage_of(self, request):
        is_repair = request.role == "coder" and _part_of(request) == 1 and f"{WRONG} != 1" in request.text
        return "repair" if is_repair else request.role

    def choose(self, stage, request):
        self.parts.append(part := _part_of(request))
        if stage == "planner":
            acceptance = [{"text": f"It gives {part}", "check": f"test_part{part}"}]
            return plan(f"A module for part {part}.", acceptance=acceptance, comprehension=UNDERSTOOD)
        if stage == "probe":
            example = {"claim": f"It gives {part}.", "command": f"python3 -c 'import shop.part{part}'"}
            return answer("One example.", examples=[example])
        if stage == "reviewer":
            return reviewed("No objection.")
        value = WRONG if (stage, part) == ("coder", 1) else part
        if f"wrote {value}" in news_of(request):
            return DONE
        files = {
            f"shop/part{part}.py": CODE.format(value=value),
            f"tests/test_part{part}.py": TEST.format(part=part),
        }
        writes = [f"printf %s '{text}' > {path}" for path, text in files.items()]
        return bash(" && ".join([*writes, f"echo wrote {value}"]))


def _part_of(request):
    """The latest that was asked for. A prompt may also quote earlier requests."""
    return max(map(int, re.findall(r"module for part (\d+)", request.text)))
