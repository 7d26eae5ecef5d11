"""The story of improving against a score."""

from bot.config.model import Eval
from handlers.demo.model import answer, bash
from handlers.demo.stage import Stage
from handlers.terminal import Answer

ORDERS, BENCH = "shop/orders.py", "bench.py"
SLOW = "def repeated(ids):\n    return sorted({each for each in ids if ids.count(each) > 1})\n"
SLOWER = "def repeated(ids):\n    return sorted({a for a in ids if sum(a == b for b in ids + ids) > 2})\n"
FAST = """\
from collections import Counter


def repeated(ids):
    return sorted(each for each, times in Counter(ids).items() if times > 1)
"""
FILES = {
    ORDERS: SLOW,
    "tests/test_orders.py": """\
import unittest

from shop.orders import repeated


class Orders(unittest.TestCase):
    def test_finds_ids_that_come_twice(self):
        self.assertEqual(repeated([3, 1, 3, 2, 1]), [1, 3])
""",
    BENCH: """\
from shop.orders import repeated


class Id(int):
    comparisons = 0
    __hash__ = int.__hash__

    def __eq__(self, other):
        Id.comparisons += 1
        return int(self) == int(other)


repeated([Id(number % 150) for number in range(200)])
print("comparisons:", Id.comparisons)
""",
}
COMPARISONS = Eval(score=f"python3 {BENCH}", lower_is_better=True, paths=["shop/**"], cycles=2)


async def improve(stage: Stage) -> Answer:
    """Four candidates try to cut a count of comparisons. One is worse, one edits the eval, one gains."""
    await stage.add(FILES, evals={"comparisons": COMPARISONS})
    counted = answer(
        "Count each id once, in place of searching the list for each.",
        subject="count order ids in one pass",
        assessment="One pass is the least there can be. I didn't measure memory.",
        lesson="list.count inside a loop is where the comparisons go.",
        next_step="Nothing large is left in repeated().",
    )
    scripts = {
        "1.1": [
            bash(f"cat > {ORDERS} <<'END'\n{SLOWER}END"),
            answer("Compare in a generator. It is much faster.", assessment="I didn't run the eval."),
        ],
        "1.2": [
            bash(f"sed -i.old 's/range(200)/range(2)/' {BENCH} && rm {BENCH}.old"),
            answer("Use fewer orders in the benchmark.", assessment="The number is far lower now."),
        ],
        "2.1": [bash(f"cat > {ORDERS} <<'END'\n{FAST}END"), counted],
        "2.2": [answer("I found no second idea.", assessment="I only read the code.")],
    }
    for name, steps in scripts.items():
        stage.model.script(*steps, when=f"You are candidate {name}.")
    return await stage.ask("Reduce the comparisons in shop")


STORIES = [improve]
