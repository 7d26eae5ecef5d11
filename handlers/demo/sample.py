"""The demo's sample repo."""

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

ONBOARDED = {
    **SAMPLE,
    ".octospec/manifest.yaml": f"schema_version: 1\ninherits: octo-spec@2.0.0\nverify:\n  gate: [{GATE}]\n",
    ".octospec/rules/_index.yaml": "rules: []\n",
}
