"""A scripted model with no memory: each reply follows from the conversation alone, so any resume works."""

import re
from dataclasses import dataclass, field

from handlers.demo.model import Heard, ScriptedModel, Step, bash, reviewed
from tests.scripts import DONE, costing, plan

REPLY_USD = 0.01
STAGES = ("planner", "coder", "repair", "reviewer")
CART = "def discounted(amount, percent):\n    return amount * (100 - min(percent, {cap})) // 100\n"
TEST = """\
import unittest

from shop.cart import discounted


class Cap(unittest.TestCase):
    def test_cap(self):
        self.assertEqual(discounted(1000, 80), 500, "{label}")
"""
# What the gate says of a cap of 60.
COMPLAINT = "400 != 500"


@dataclass
class StatelessModel(ScriptedModel):
    key: str = "canary-model-key-0123456789"
    slips: bool = False  # the coder's first go is wrong, so the run needs a repair
    outage: Step | None = None
    # The stage of each reply that cost money, and whether it was its call's final answer.
    served: list[tuple[str, bool]] = field(default_factory=list)

    def _next_step(self, heard):
        if self.outage:
            return self.outage
        stage = "repair" if heard.role == "coder" and COMPLAINT in heard.text else heard.role
        step = self._choose(stage, heard)
        self.served.append((stage, step.tools[0][0] == "StructuredOutput"))
        return costing(REPLY_USD, step)

    def _choose(self, stage, heard):
        if stage == "planner":
            return plan()
        if stage == "reviewer":
            return reviewed("No objection.")
        cap = 60 if self.slips and stage == "coder" else 50
        if f"capped at {cap}" in _news(heard):
            return DONE
        # Each round's change differs, so that nothing can be reused from an earlier round's verdict.
        label = "".join(re.findall(r"round \d+", heard.text)[-1:])
        files = {"shop/cart.py": CART.format(cap=cap), "tests/test_cap.py": TEST.format(label=label)}
        writes = [f"printf %s '{text}' > {path}" for path, text in files.items()]
        return bash(" && ".join([*writes, f"echo capped at {cap}"]))


def _news(heard):
    """All that came after the model last spoke."""
    messages = heard.body["messages"]
    spoke = max((at for at, message in enumerate(messages) if message["role"] == "assistant"), default=-1)
    return Heard({"messages": messages[spoke + 1 :]}, {}).text
