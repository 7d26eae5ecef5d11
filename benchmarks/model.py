"""A scripted model with no memory: each reply follows from the conversation alone, so any resume works."""

import re
from dataclasses import dataclass, field

from handlers.demo.model import ModelRequest, ScriptedModel, Step, answer, bash, reviewed
from tests.dispatcher import as_usual
from tests.scripts import DONE, costing, plan

REPLY_USD = 0.01
STAGES = ("planner", "coder", "repair", "reviewer")
CART = "def discounted(amount, percent):\n    return amount * (100 - min(percent, 50)) // 100\n"
TEST = """\
import unittest

from shop.cart import discounted


class Cap(unittest.TestCase):
    def test_cap(self):
        self.assertEqual(discounted(1000, 80), 500, "{label}")
"""
EXAMPLE = {
    "claim": "60% off 200 gives 100.",
    "command": "python3 -c 'from shop.cart import *; assert discounted(200, 60) == 100'",
}


@dataclass
class StatelessModel(ScriptedModel):
    key: str = "canary-model-key-0123456789"
    outage: Step | None = None
    # The stage of each reply that cost money, and whether it was its call's final answer.
    served: list[tuple[str, bool]] = field(default_factory=list)

    def _next_step(self, request):
        if self.outage:
            return self.outage
        if request.role == "dispatcher":
            return as_usual(request)
        step = self.choose(stage := self.stage_of(request), request)
        self.served.append((stage, step.tools[0][0] == "StructuredOutput"))
        return costing(REPLY_USD, step)

    def stage_of(self, request):
        return request.role

    def choose(self, stage, request):
        if stage == "planner":
            return plan()
        if stage == "probe":
            return answer("One more input.", examples=[EXAMPLE])
        if stage == "reviewer":
            return reviewed("No objection.")
        if "capped at 50" in news_of(request):
            return DONE
        # Each round's change differs, so that nothing can be reused from an earlier round's verdict.
        label = "".join(re.findall(r"round \d+", request.text)[-1:])
        files = {"shop/cart.py": CART, "tests/test_cap.py": TEST.format(label=label)}
        writes = [f"printf %s '{text}' > {path}" for path, text in files.items()]
        return bash(" && ".join([*writes, "echo capped at 50"]))


def news_of(request):
    """All that came after the model last spoke."""
    messages = request.body["messages"]
    spoke = max((at for at, message in enumerate(messages) if message["role"] == "assistant"), default=-1)
    return ModelRequest({"messages": messages[spoke + 1 :]}, {}).text
