"""The sample repo, and what the scripted model does to it."""

from handlers.demo.model import ScriptedModel, answer, bash, edit, read

GATE = "python3 -m unittest"
CART, TESTS = "shop/cart.py", "tests/test_cart.py"
FORMULA = "    return amount * (100 - percent) // 100\n"
LAST_TEST = "        self.assertEqual(discounted(999, 10), 899)\n"

SAMPLE = {
    "README.md": "# shop\n\nPrices are in cents.\n",
    "CLAUDE.md": "Money is a whole number of cents. Never use floats for it.\n",
    "shop/__init__.py": "",
    CART: f"def discounted(amount, percent):\n{FORMULA}",
    "tests/__init__.py": "",
    TESTS: f"""\
import unittest

from shop.cart import discounted


class Discounts(unittest.TestCase):
    def test_takes_off_the_percentage(self):
        self.assertEqual(discounted(1000, 10), 900)

    def test_rounds_down(self):
{LAST_TEST}""",
}

CAP_TEST = """
    def test_stops_at_half(self):
        self.assertEqual(discounted(1000, 80), 500)
"""


def feature(model: ScriptedModel) -> list[str]:
    """The first try breaks the rounding and claims that all is well. The bot has it repaired."""
    careless = "    return round(amount * (100 - min(percent, 50)) / 100 + 0.5)\n"
    done = {"type": "feat", "subject": "cap discounts at 50%"}
    model.script(
        read(CART),
        edit(CART, FORMULA, careless),
        read(TESTS),
        edit(TESTS, LAST_TEST, LAST_TEST + CAP_TEST),
        answer("Discounts stop at 50%. All tests pass.", **done),
        edit(CART, careless, FORMULA.replace("percent)", "min(percent, 50))")),
        bash(GATE),
        answer("A discount over 50% now counts as 50%.", **done),
    )
    return ["Cap discounts at 50%"]
