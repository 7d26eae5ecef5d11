"""A change with no test: shown by a demonstration, or accepted by an approver."""

import itertools
import re
import shutil
from unittest import mock

import pytest

import prompts
from bot.change import untested
from bot.domain.demonstration import Demonstration
from bot.domain.problems import Stop
from bot.workspace.sandbox import Finished
from handlers.demo.model import answer, bash, dispatched, reviewed
from handlers.demo.sample import SAMPLE
from tests.repos import git
from tests.team import PATIENCE

LABEL = 'import time\n\nprint(time.time_ns(), "Total")\n'
RENAME = bash("sed -i s/Total/Sum/ shop/receipt.py")


def offering(command, **more):
    return answer("The label is Sum.", demonstration={"kind": "output", "command": command}, **more)


async def test_a_demonstration_counts_once_it_differs_and_the_reviewer_agrees(team):
    repo = team.add_repo(files=SAMPLE | {"shop/receipt.py": LABEL})
    receipt = offering("python3 shop/receipt.py")
    team.model.script(RENAME, offering("date +%N"), receipt)
    team.model.script(reviewed("It shows it.", shows_request=True), role="reviewer")
    await team.start()
    team.say("add a clearer label to the receipt in shop")

    result = await team.result()
    assert "prints the same before and after" in team.prompts()[-1]
    assert result.text.startswith("✅") and "Shown, not proven" in result.text and "-… Total" in result.text
    assert "**shown**" in repo.pulls[0].body and "-… Total" in repo.pulls[0].body and not repo.pulls[0].draft
    assert (await team.task())["verdict"] == "shown"

    team.model.script(RENAME, *[offering("python3 shop/receipt.py", type="fix")] * 4)
    team.say("fix the wrong label on the receipt in shop")
    assert "No test fails without this change" in (await team.result(2)).text


async def test_a_change_that_needs_no_test_is_a_draft_at_once_and_an_approver_accepts_it(team):
    repo = team.add_repo(files=SAMPLE | {"shop/receipt.py": LABEL})
    team.model.script(dispatched("describe_request", no_test=True), role="dispatcher")
    team.model.script(RENAME, answer("The label is Sum."))
    await team.start()
    team.say("fix the label on the receipt in shop, no test needed", "u_eve")
    result = await team.result()
    assert "not proven, so it is a draft" in result.text and len(team.prompts()) == 2 and repo.pulls[0].draft

    team.say("accept", "u_eve", result.channel_id)
    await team.hear("takes an approver")
    team.say("merge", channel=result.channel_id)
    await team.hear("has not passed my checks")
    team.say("accept", channel=result.channel_id)
    await team.hear("Ann accepted")
    assert not repo.pulls[0].draft and "without a test" in repo.comments(1)[-1]
    team.say("merge", channel=result.channel_id)
    assert "is merged" in (await team.result(2)).text


# The time stands for noise, and only a click brings the label into view.
PAGE = """\
import time
from http.server import *

class Page(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        clock = f"<!doctype html><pre>{time.time():.6f}</pre>"
        self.wfile.write(f"{clock}<details><summary>More</summary>Total</details>".encode())

HTTPServer(("127.0.0.1", 8123), Page).serve_forever()
"""


async def test_a_page_is_shown_before_and_after_in_the_thread_the_pull_request_and_to_the_reviewer(team):
    if not shutil.which("chromium"):
        pytest.skip("chromium is not on PATH; `make system-tools` installs it")
    repo = team.add_repo(files=SAMPLE | {"shop/receipt.py": PAGE})
    page = {"kind": "page", "command": "python3 shop/receipt.py", "url": "http://localhost:8123/"}
    opened = page | {"steps": [{"action": "click", "target": "text=More"}]}
    team.model.script(
        RENAME, answer("It is Sum.", demonstration=page), answer("It is Sum.", demonstration=opened)
    )
    team.model.script(reviewed("It shows it.", shows_request=True), role="reviewer")
    await team.start()
    team.say("add a clearer label to the receipt in shop")

    result = await team.result()
    assert "looks the same before and after" in team.prompts()[-1] and "Shown, not proven" in result.text
    await team.octo.wait_for(
        lambda each: each.payload.get("caption") == "T1 after the change", timeout=PATIENCE
    )
    posted = dict(each.file for each in team.octo.sent if each.payload["type"] == 2)
    assert list(posted) == ["T1-before.png", "T1-after.png"] and len(set(posted.values())) == 2
    review = next(each for each in team.model.requests if each.role == "reviewer")
    assert str(review.body).count("image/png") == 2
    (commit,) = re.findall(r"/acme/shop/raw/(\w+)/after\.png", repo.pulls[0].body)
    assert git(repo.path, "cat-file", "-s", f"{commit}:after.png") == str(len(posted["T1-after.png"]))


async def test_a_speed_up_counts_only_if_its_slowest_run_beats_the_fastest_old_one(monkeypatch):
    seconds = {
        "old": itertools.cycle([2.0, 1.0]),
        "faster": itertools.cycle([0.9]),
        "mixed": itertools.cycle([0.5, 1.5]),
    }

    async def try_command(run, command, commit):
        return Finished(status=0, output="", seconds=next(seconds[commit]))

    monkeypatch.setattr(untested, "try_command", try_command)
    run, offered = mock.Mock(base="old"), Demonstration(kind="timing", command="sort big")
    shown = await untested.demonstrate(run, offered, "faster")
    assert "1.00 to 2.00 s before, and 0.90 to 0.90 s after (5 runs" in prompts.say(
        "untested.shown", "en", shown=shown
    )
    with pytest.raises(Stop, match="not clearly faster"):
        await untested.demonstrate(run, offered, "mixed")
