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

PAGE = "web/index.html"
CHECKOUT = """\
<!doctype html>
<html lang="en">
<title>Checkout</title>
<style>
  body { font: 20px sans-serif; margin: 80px auto; max-width: 420px; }
  button { background: #6b7280; border: 0; border-radius: 8px; color: white;
    font: inherit; padding: 12px 48px; }
</style>
<h1>Checkout</h1>
<p>Two notebooks, 10% off</p>
<p>Total: <b>$8.99</b></p>
<button>Pay</button>
</html>
"""
