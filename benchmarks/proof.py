"""What a proof costs.

`proof_ratio`: the CPU time of `octo-code verify` with the base known, as a multiple of one plain run of the
suite. The suite is 240 pytest tests in 12 files, which compute for about 60 s in all. The change edits two
source files, one with a new function, and adds two tests and edits an old one. CPU time is that of the whole
machine, since a sandbox's processes are nobody's children. So it wants a quiet one.
"""

import os
import subprocess
import time
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.stage import open_team
from handlers.demo.model import ScriptedModel
from tests.repos import commit, git, make_repo

GATE = "python3 -m pytest -q"
FILES, TESTS_A_FILE = 12, 20
CART = "def discounted(amount, percent):\n    return amount * (100 - {}) // 100\n"
TAX = "def gross(net):\n    return net * 120 // 100\n"
TEST = """
def test_{number}():
    sum(each * each for each in range({steps}))
    assert cart.discounted(1000, {number}) == {total}
"""
ADDED = """
def test_cap():
    assert cart.discounted(1000, 90) == 500


def test_share():
    assert tax.share(120) == 20
"""


async def proof_ratio(quick):
    seconds = 6 if quick else 60
    steps = round(seconds / FILES / TESTS_A_FILE * _steps_a_second())
    tests = "from shop import cart, tax\n\n" + "\n".join(
        TEST.format(number=number, steps=steps, total=1000 - 10 * number) for number in range(TESTS_A_FILE)
    )
    old = tests + "\n\ndef test_large():\n    assert cart.discounted(1000, 80) == 200\n"
    base = {f"tests/test_{number}.py": tests for number in range(1, FILES)} | {"tests/test_0.py": old}
    base |= {"shop/cart.py": CART.format("percent"), "shop/tax.py": TAX, "shop/__init__.py": ""}
    change = {
        "shop/cart.py": CART.format("min(percent, 50)"),
        "shop/tax.py": TAX + "\n\ndef share(price):\n    return price * 20 // 120\n",
        "tests/test_0.py": old.replace("80) == 200", "80) == 500") + "\n" + ADDED,
    }
    async with open_team(ScriptedModel()) as team:
        repo = make_repo(team.folder / "shop", base)
        git(repo, "switch", "-qc", "change")
        commit(repo, change, "Cap discounts")
        verify = ("verify", "--repo", repo, "--base", "main", "--head", "change", "--gate", GATE, "--json")
        await team.cli(*verify)
        start = _cpu_seconds()
        result = (await team.cli(*verify)).json
        proof, start = _cpu_seconds() - start, _cpu_seconds()
        subprocess.run(GATE, shell=True, cwd=repo, env=team.env, check=True, capture_output=True)
        suite = _cpu_seconds() - start
    assert result["accepted"] and result["executed"], result
    return {"proof_ratio": Figure(proof / suite, f"proof {proof:.1f} s, suite {suite:.1f} s")}


def _steps_a_second():
    start = time.process_time()
    sum(each * each for each in range(10**7))
    return 1.05 * 10**7 / (time.process_time() - start)


def _cpu_seconds():
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    return (user + nice + system) / os.sysconf("SC_CLK_TCK")
