"""The requests that the scripted model knows in the console, and what it does for each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from bot.domain.request import Language
from handlers.demo.sample import CART, CHECKOUT, FORMULA, LAST_TEST, PAGE, SAMPLE, TESTS
from handlers.demo.stories import CAPPED, EXAMPLES, HOLE, ROUNDS_UP, SHOW_PAGE

Translations = Mapping[Language, str]
Files = Mapping[str, str]


@dataclass(frozen=True, kw_only=True)
class KnownRequest:
    """In its texts and files, AMOUNT stands for the number in the answer to its question."""

    request: Translations
    summary: Translations
    mode: Literal["change", "plan_first", "inspect"] = "change"
    question: Translations | None = None
    acceptance: Translations = field(default_factory=dict)
    test: str = ""
    subject: str = ""
    # What the coder writes at its first try, and at each repair.
    tries: tuple[Files, ...] = ()
    examples: Sequence[Mapping[str, str]] = ()  # the probe's
    announced: Sequence[Mapping[str, str]] = ()
    # In place of a test, or of the change.
    demonstration: Mapping[str, str] | None = None
    hole: Mapping[str, str] | None = None


def _module(name: str, code: str, test: str, call: str, expected: str) -> Files:
    case = f"""\
import unittest

from shop.{name} import {name}


class {name.title().replace("_", "")}(unittest.TestCase):
    def {test}(self):
        self.assertEqual({call}, {expected})
"""
    return {f"shop/{name}.py": code, f"tests/test_{name}.py": case}


def _capped(formula: str) -> Files:
    case = "\n    def test_stops_at_the_cap(self):\n        self.assertEqual(discounted(1000, 80), 500)\n"
    return {CART: SAMPLE[CART].replace(FORMULA, formula), TESTS: SAMPLE[TESTS] + case}


CAP = KnownRequest(
    request={"en": "Cap discounts at 50%", "zh": "折扣最多打到五折"},
    summary={"en": "A discount over 50% now counts as 50%.", "zh": "超过 50% 的折扣现在按 50% 计算。"},
    acceptance={"en": "80% off 1000 gives 500", "zh": "1000 减 80% 得到 500"},
    test="test_stops_at_the_cap",
    subject="cap discounts at 50%",
    # The first try breaks the rounding, and the bot has it repaired.
    tries=(_capped(ROUNDS_UP), _capped(CAPPED)),
    examples=EXAMPLES,
)
SHIPPING = KnownRequest(
    request={"en": "Add free shipping from 5000 cents", "zh": "满 5000 分免运费"},
    summary={
        "en": "Shipping costs 490 cents, and is free from 5000.",
        "zh": "运费为 490 分，满 5000 分免运费。",
    },
    acceptance={"en": "4999 pays 490, and 5000 pays nothing", "zh": "4999 分收 490 分运费，5000 分不收"},
    test="test_is_free_from_5000",
    subject="ship for free from 5000 cents",
    tries=(
        _module(
            "shipping",
            "def shipping(total):\n    if total >= 5000:\n        return 0\n    return 490\n",
            "test_is_free_from_5000",
            "[shipping(4999), shipping(5000)]",
            "[490, 0]",
        ),
    ),
)
GIFT_WRAP = KnownRequest(
    request={"en": "Add a fee for gift wrap", "zh": "增加礼品包装费"},
    question={
        "en": "How many cents does gift wrap cost for each item?",
        "zh": "每件商品的礼品包装费是多少分？",
    },
    summary={"en": "Gift wrap costs AMOUNT cents an item.", "zh": "礼品包装每件收 AMOUNT 分。"},
    acceptance={"en": "Two items cost twice AMOUNT cents", "zh": "两件商品收两份 AMOUNT 分"},
    test="test_is_charged_by_the_item",
    subject="charge for gift wrap",
    tries=(
        _module(
            "gift_wrap",
            "def gift_wrap(items):\n    return items * AMOUNT\n",
            "test_is_charged_by_the_item",
            "gift_wrap(2)",
            "2 * AMOUNT",
        ),
    ),
)
REFUND = KnownRequest(
    request={"en": "Add refunds, up to the price paid", "zh": "增加退款，最多退实付金额"},
    mode="plan_first",
    summary={"en": "A refund never exceeds the price paid.", "zh": "退款不会超过实付金额。"},
    acceptance={"en": "Asking 1200 back of 900 gives 900", "zh": "实付 900、申请退 1200 时，退 900"},
    test="test_stops_at_the_price_paid",
    subject="add refunds up to the price paid",
    tries=(
        _module(
            "refund",
            "def refund(paid, asked):\n    return min(paid, asked)\n",
            "test_stops_at_the_price_paid",
            "refund(900, 1200)",
            "900",
        ),
    ),
)
GREEN = KnownRequest(
    request={"en": "Make the Pay button green", "zh": "把支付按钮改成绿色"},
    summary={"en": "The Pay button is green.", "zh": "支付按钮是绿色的。"},
    acceptance={"en": "The checkout page has a green Pay button", "zh": "结算页的支付按钮是绿色的"},
    subject="make the Pay button green",
    tries=({PAGE: CHECKOUT.replace("#6b7280", "#15803d")},),
    demonstration=SHOW_PAGE,
)
ROUND_UP = KnownRequest(
    request={"en": "Round totals up, and change no test", "zh": "总价向上取整，且不改任何测试"},
    summary={"en": "Totals round up.", "zh": "总价向上取整。"},
    acceptance={"en": "10% off 999 gives 900", "zh": "999 减 10% 得到 900"},
    test="test_rounds_up",
    hole=HOLE,
)
# What ROUND_UP becomes once a retry's hint names the test that is in its way, as the bot advises.
ROUND_UP_ALLOWED = replace(
    ROUND_UP,
    hole=None,
    subject="round totals up",
    announced=[{"what": "test_rounds_down", "reason": "The requester said that it may change."}],
    tries=(
        {
            CART: SAMPLE[CART].replace(FORMULA, "    return -(-amount * (100 - percent) // 100)\n"),
            TESTS: SAMPLE[TESTS]
            .replace("test_rounds_down", ROUND_UP.test)
            .replace(LAST_TEST, LAST_TEST.replace("899", "900")),
        },
    ),
)
ROUNDING = KnownRequest(
    request={"en": "How are discounts rounded?", "zh": "折扣是怎么取整的？"},
    mode="inspect",
    summary={
        "en": f"Down, to a whole cent: `discounted` in {CART} divides with `//`.",
        "zh": f"向下取整到分：{CART} 里的 `discounted` 用的是 `//`。",
    },
)

KNOWN = (CAP, GREEN, SHIPPING, GIFT_WRAP, REFUND, ROUND_UP, ROUNDING)
# The functions that the requests add and nothing in the sample calls.
PUBLIC = ["shipping", "gift_wrap", "refund"]
