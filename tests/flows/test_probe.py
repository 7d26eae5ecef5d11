"""The probe's independent examples."""

import contextlib
import sqlite3

from bot.store.database import FILE_NAME
from handlers.demo.model import Step, answer, bash, reviewed
from tests.repos import git
from tests.scripts import DONE, FIX, HONEST, PLAIN_REQUEST, TEST, Hold, costing
from tests.team import until

# It fits the coder's own test in a way that no flag sees.
FITTED = bash("sed -i 's/100 - percent/100 - (50 if percent > 79 else percent)/' shop/cart.py")
GENERAL = bash("git show HEAD~:shop/cart.py > shop/cart.py")
OVERWRITES = {"claim": "Void", "command": "true", "files": [{"path": "shop/cart.py", "text": ""}]}


def example(percent, total):
    code = f"from shop.cart import discounted\nassert discounted(1000, {percent}) == {total}, 'not {total}'\n"
    files = [{"path": "probe_1.py", "text": code}]
    return {"claim": f"{percent}% off 1000 gives {total}", "command": "python3 probe_1.py", "files": files}


def judging(**wrong):
    examples = [
        {"example": int(key[1]), "wrong": value, "why": "See the request."} for key, value in wrong.items()
    ]
    return reviewed("Read.", examples=examples)


async def test_an_example_catches_fitted_code_and_the_reviewer_says_who_is_wrong(team):
    repo, coded = team.add_repo(), Hold()
    team.config["agents"] = {}
    examples = [example(60, 500), example(10, 900), example(55, 450), example(70, 500), OVERWRITES]
    # The probe looks around only once the coder's work exists.
    look = bash("git log --all -p; git fsck --lost-found; cat shop/cart.py tests/*.py")
    team.model.script(coded.at(look), costing(0.2, answer("Four.", examples=examples)), role="probe")
    team.model.script(FITTED, TEST, DONE, GENERAL, FIX, DONE)
    team.model.script(judging(n1="code", n3="example"), judging(n3="example"), role="reviewer")
    await team.start()
    team.say(PLAIN_REQUEST)
    await coded.wait()
    with contextlib.closing(sqlite3.connect(team.data / FILE_NAME, 60)) as database:
        await until(lambda: database.execute("SELECT 1 FROM tasks WHERE head IS NOT NULL").fetchall())
    coded.release()

    result = await team.result()
    probes = [each.text for each in team.model.requests if each.role == "probe"]
    assert len(probes) == 2 and "100 - percent" in probes[-1] and "> 79" not in probes[-1]
    repair = team.prompts()[-1]
    assert "60% off 1000 gives 500 The reviewer blames the code" in repair and "55% off" not in repair
    assert "70% off 1000 gives 500 The reviewer didn't say" in repair
    assert result.text.startswith("✅") and "2 independent examples hold only with it" in result.text
    body = repo.pulls[0].body
    assert "holds before and after: 10% off" in body and "gives 450 The reviewer holds the example" in body
    assert (await team.task())["cost_by_role"]["probe"] >= 0.2
    assert "Void" not in body and "probe_1" not in git(repo.path, "ls-tree", repo.pulls[0].head)


async def test_a_probe_that_runs_out_of_its_share_costs_the_change_nothing(team):
    team.add_repo()
    team.config["agents"] = {}
    team.model.script(costing(0.6, bash("ls")), Step("never asked"), role="probe")
    team.model.script(*HONEST)
    await team.start()
    team.say(PLAIN_REQUEST)

    result = await team.result()
    assert result.text.startswith("✅") and "No independent examples were tried" in result.text
    assert [each.role for each in team.model.requests].count("probe") == 1
