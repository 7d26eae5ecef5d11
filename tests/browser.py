"""Real Chromium, driven by Playwright. Import the `browser` fixture where it is needed."""

import re
import shutil

import pytest
from playwright.async_api import async_playwright

from tests.team import PATIENCE, until

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture
async def browser():
    if not (path := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH; `make system-tools` installs it")
    async with async_playwright() as playwright:
        chromium = await playwright.chromium.launch(
            executable_path=path, args=[*QUIET, "--disable-sync", "--no-first-run"], timeout=PATIENCE * 1000
        )
        yield chromium
        await chromium.close()


async def sign_in_link(team, uid="u_ann", channel=None):
    """Asked for by DM, unless a channel is given. The bot's port is a random one, which its config lacks."""

    def links():
        return re.findall(r"/console/sign-in\?token=[\w-]+", "\n".join(each.text for each in team.octo.sent))

    before = len(links())
    if channel:
        team.say("console", uid, channel)
    else:
        team.dm("console", uid)
    return team.url + (await until(lambda: links()[before:], "a sign-in link"))[0]


async def sign_in(team, page, uid="u_ann", channel=None):
    page.set_default_timeout(PATIENCE * 1000)
    await page.goto(await sign_in_link(team, uid, channel))
    await page.get_by_role("button", name="Sign in").click()
    await page.get_by_role("button", name="Sign out").wait_for()
