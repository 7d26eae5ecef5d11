"""Real Chromium, driven by Playwright. Import the `browser` fixture where it is needed."""

import contextlib
import re
import shutil
from pathlib import Path

import pytest
import pytest_asyncio
from playwright.async_api import async_playwright, expect

from tests.team import PATIENCE, until

AXE = Path(__file__).parents[1] / ".tools/js/node_modules/axe-core/axe.min.js"
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
expect.set_options(timeout=PATIENCE * 1000)


@contextlib.asynccontextmanager
async def _chromium():
    if not (path := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH; `make system-tools` installs it")
    async with async_playwright() as playwright:
        chromium = await playwright.chromium.launch(
            executable_path=path, args=[*QUIET, "--disable-sync", "--no-first-run"], timeout=PATIENCE * 1000
        )
        yield chromium
        await chromium.close()


@pytest.fixture
async def browser():
    async with _chromium() as chromium:
        yield chromium


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def shared_browser():
    """One browser for a module. Its tests and their async fixtures need `loop_scope="module"` too."""
    async with _chromium() as chromium:
        yield chromium


async def accessibility_faults(page):
    """What axe-core rates serious or critical on the page as it stands, one line for each element."""
    if not AXE.exists():
        pytest.skip("axe-core is missing; run `make .tools/js/installed`")
    await page.wait_for_load_state()
    # Evaluated, because the content security policy refuses a script tag.
    if not await page.evaluate("'axe' in window"):
        await page.evaluate(AXE.read_text() + ";0")
    report = await page.evaluate("axe.run({resultTypes: ['violations'], preload: false})")
    return [
        f"{rule['id']} at {node['target']}: {node['failureSummary']}"
        for rule in report["violations"]
        for node in rule["nodes"]
        if node["impact"] in ("serious", "critical")
    ]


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
