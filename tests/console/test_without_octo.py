"""The real bot with no Octo: `serve` from the console alone, and the demo's console."""

import asyncio
import contextlib
import re
import signal

import httpx

from handlers.demo.model import ModelRequest
from handlers.demo.replies import DEFAULT_REPLIES
from tests.launcher import launch
from tests.loops.shapes import drawn, text
from tests.team import PATIENCE, until

TELL = drawn(
    "start>tell tell>end",
    tell={"kind": "action", "action": "notify", "arguments": {"text": text("Ping {{inputs.text}} & all")}},
)


def fields(html):
    return dict(re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', html))


class Visitor:
    def __init__(self, client):
        self.client = client

    async def page(self, path, *words):
        """The page, once it has all these words."""
        for _ in range(PATIENCE * 2):
            html = (await self.client.get(path)).text
            if all(each in html for each in words):
                return html
            await asyncio.sleep(0.5)
        raise AssertionError(f"{path} never had {words}:\n{html}")

    async def post(self, path, **form):
        response = await self.client.post(path, data=form)
        assert response.status_code == 200, response.text
        return response.text

    async def loops(self, operation, **payload):
        response = await self.client.post(f"api/loops/{operation}", json=payload)
        assert response.status_code == 200, response.text


@contextlib.asynccontextmanager
async def visiting(url, link):
    options = {"follow_redirects": True, "trust_env": False, "timeout": PATIENCE}
    async with httpx.AsyncClient(base_url=f"{url}/console/", **options) as client:
        visitor = Visitor(client)
        html = await visitor.post("sign-in", **fields(await visitor.page(link.strip().split("/console/")[1])))
        client.headers["X-CSRF-Token"] = fields(html)["csrf_token"]
        yield visitor


async def test_serve_works_from_the_console_alone_and_its_messages_are_notices(team):
    team.add_repo()
    team.add_repo("vault", access={"users": ["u_ann"]})
    team.config["access"] = {"operators": ["u_ann"], "users": ["u_eve"]}
    del team.env["OCTO_BOT_TOKEN"]
    team.write_config()
    assert "OCTO_BOT_TOKEN" in (ran := await team.cli("serve")).err and ran.status

    del team.config["octo"]
    team.write_config()
    team.process = await launch(["serve"], team.home, team.env, out=team.log, err=team.log)
    url = f"http://127.0.0.1:{(await until(lambda: team.logged('listening')))[0]['port']}"
    assert "access.users" in (await team.cli("console", "--user", "u_joe")).err
    links = [(await team.cli("console", *more)).out for more in (["--user", "u_eve", "--name", "Eve"], [])]
    async with visiting(url, links[0]) as eve, visiting(url, links[1]) as operator:
        assert "vault" not in await eve.page("repos", "Eve", "shop")
        await eve.loops("create", slug="tell", definition=TELL)
        await eve.loops("run", slug="tell", inputs="you")
        html = await eve.page("tasks", "Ping you &amp; all", "is done")
        seen = re.findall(r'name="notice" value="(\d+)"', html)
        assert len(seen) == 2

        assert "Ping" not in await operator.post("notices", notice=seen)
        assert "Ping" in await eve.page("tasks")
        assert "Ping" not in await eve.post("notices", notice=seen)
    assert await team.stop() == 0 and not team.octo.sent


async def test_the_demos_console_needs_no_account_and_its_tasks_and_loops_are_real(team):
    demo = await team.spawn("demo", "--console")
    try:
        link = await until(lambda: re.search(r"(http://\S+)/console/\S+\n", demo.out.read_text()), "a link")
        async with visiting(link[1], link[0]) as guest:
            await guest.page("tasks", "The model is a script", "Cap discounts at 50%")
            # One by one, so that each of the runs has the whole patience.
            for need in ("Review the change", "Answer a question", "Read the plan", "Approve or reject"):
                await guest.page("tasks", need)
            await guest.page("tasks", "Gap in the request", "Settle the gap")
            unknown = {"once": "1", "repo": "shop", "text": "Add a wish list"}
            refused = await guest.client.post("tasks", data=unknown)
            assert refused.status_code == 400 and "Nothing was started" in refused.text
            await guest.page("repos", "Prepared", "python3 -m unittest", "Passes")
            await guest.page("loops", "Release notes", "Bug triage")
            html = await guest.page("tasks/T1", "Proven", "shop/shipping.py", 'value="merge"')
            assert f'href="{link[1]}/console/tasks/T1?pull=1#diff"' in html and "2 files, and" in html
            shown = fields(html.partition('value="merge"')[0])
            await guest.post("tasks/T1", command="merge", once=shown["once"], shown=shown["shown"])
            await guest.page("tasks?status=merged", "free shipping")
            assert "Merging.</span>" in await guest.page("tasks/T1")
    finally:
        demo.send_signal(signal.SIGINT)
        status = await demo.wait()
    assert status == 0 and not team.model.requests and not team.data.exists()


def test_the_demos_coder_gets_past_its_gap_with_the_hint_that_the_bot_advises():
    def reply(*asks):
        messages = [{"role": "user", "content": f"<request>\n{each}\n</request>"} for each in asks]
        return DEFAULT_REPLIES["coder"](ModelRequest({"messages": messages}, {})).tools[0][1]

    request = "Round totals up, and change no test"
    assert reply(request)["decision"] == "hole"
    assert "def test_rounds_up" in reply(request, "test_rounds_down may change")["command"]
