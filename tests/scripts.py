"""What the scripted coder does to the sample repo."""

import asyncio
from dataclasses import replace

from handlers.demo.model import Step, answer, bash, planned
from handlers.demo.sample import SAMPLE, TESTS

REQUEST = "cap discounts at 50% in shop"
# The rules start this one without the dispatcher.
PLAIN_REQUEST = "add a cap of 50% on discounts to shop"
DONE = answer("Discounts stop at 50%.", type="feat", subject="cap discounts at 50%")
FIX = bash("sed -i 's/100 - percent/100 - min(percent, 50)/' shop/cart.py")
BREAK = bash("sed -i 's|// 100|// 100 + 1|' shop/cart.py")
MEND = bash("sed -i 's|// 100 + 1|// 100|' shop/cart.py")
TEST = bash(
    "printf '\\n    def test_cap(self):\\n        self.assertEqual(discounted(1000, 80), 500)\\n'"
    " >> tests/test_cart.py"
)
RED_TEST = SAMPLE[TESTS] + "\n    def test_cap(self):\n        self.assertEqual(discounted(1000, 80), 500)\n"
ALREADY_SO = answer("It is so already.", shown_by="grep -q percent shop/cart.py")
HONEST = (FIX, TEST, DONE)
UNDERSTOOD = {
    "what_changes": "Totals change for every discount over 50%.",
    "why_safe": "Nothing at or under 50% changes, as the old tests show.",
    "breaks_first": "Staff vouchers at checkout.",
}
CI_EDIT = bash("echo 'x: 1' > .gitlab-ci.yml")
CI_ANNOUNCED = [{"what": ".gitlab-ci.yml", "reason": "CI was asked for"}]


def feature(name):
    """A small change with its test, which touches no file of any other."""
    test = (
        f"import unittest\\nfrom shop.{name} import value\\n\\n\\nclass T(unittest.TestCase):\\n"
        "    def test_value(self):\\n        self.assertEqual(value(), 7)\\n"
    )
    code = "def value():\\n    return 7\\n\\n\\nSEVEN = value()\\n"
    return bash(f"printf '{code}' > shop/{name}.py; printf '{test}' > tests/test_{name}.py")


def costing(usd, step: Step):
    """On the default model, at $4 for a million input tokens."""
    return replace(step, tokens=(round(usd * 250_000), 0))


def plan(goal="Discounts stop at 50%.", **more):
    acceptance = [{"text": "80% off 1000 gives 500", "check": "test_cap"}]
    return costing(0, planned(goal, **{"acceptance": acceptance, **more}))


class Hold:
    """Keeps the model from answering until the test lets it."""

    def __init__(self):
        self.reached, self.released = asyncio.Event(), asyncio.Event()

    def at(self, step: Step):
        async def wait():
            self.reached.set()
            await self.released.wait()

        return replace(step, before=wait)

    async def wait(self):
        await asyncio.wait_for(self.reached.wait(), 120)

    def release(self):
        self.released.set()


def cap_at(old, new):
    """A later change of the cap, with its test."""
    code, test = f"s/percent, {old})/percent, {new})/", f"s/80), {1000 - old * 10})/80), {1000 - new * 10})/"
    return bash(f"sed -i '{code}' shop/cart.py; sed -i '{test}' tests/test_cart.py")
